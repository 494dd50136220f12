# SPDX-License-Identifier: GPL-2.0
"""Floods that aim for one of the module's exceptions."""

from collections.abc import Callable
from dataclasses import dataclass, field

from .harness import SLOW
from .packets import LINUX_OPTIONS


@dataclass
class Kind:
    samples: list
    counters: tuple  # one that it must move at a listener, and one behind a router
    options: dict = field(default_factory=dict)
    prepare: Callable = lambda: None


def exceptions(w, port):
    syn = w.syn(dport=port)
    regular = w.f.client(9000)

    def open_half():
        mode = w.server.sysctl("syndef/mode") if w.on else ""
        w.server.set(mode="off")
        w.flood(syn, fixed=1, count=1)
        w.server.set(mode=mode)

    return {
        "each SYN twice": Kind(
            [syn], ("challenge_cookie", "pass_retransmit"), {"lag": 400 // SLOW}
        ),
        "fragments": Kind(syn.but(data=bytes(24)).fragments(48), ("pass_fragment",) * 2),
        "IP options": Kind([syn.but(extended=True)], ("syn_unusual",) * 2),
        "SYNs with data": Kind([syn.but(data=bytes(200))], ("syn_unusual",) * 2),
        "broken options": Kind([syn.but(options=LINUX_OPTIONS + b"\2\77")], ("malformed",) * 2),
        "MD5 option": Kind(
            [syn.but(options=b"\23\22" + bytes(16))], ("drop_signature", "pass_signed")
        ),
        "forged known address": Kind(
            [syn.but(src=regular)],
            ("known_spent",) * 2,
            {"source_bits": 0},
            lambda: w.visit(port=port, source=regular),
        ),
        "existing request": Kind(
            [syn], ("pass_existing", "challenge_probe"), {"fixed": 1}, open_half
        ),
        "sprayed over ports": Kind(
            [syn.but(dport=1)], ("challenge_retransmit",) * 2, {"ports": 65000}
        ),
    }
