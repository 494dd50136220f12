#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The capacity model: a mix costs the sum of its parts. Check that against measured mixes."""

from typing import Any

import measure
from measure import Table, Targets, World, scene, stray

PACKETS = 24000
# Cookies, probes, strays and shed SYNs in each round of the flood; and honest connections.
MIXES = [(1, 0, 1, 0, 0), (1, 1, 0, 0, 100), (1, 0, 0, 9, 300), (0, 1, 3, 4, 50), (3, 2, 1, 2, 500)]
NAMES = "cookie", "probe", "stray", "shed SYN", "honest connection"


def prepare(w: World) -> list[list[Any]]:
    """Samples of each kind, with their services already under attack."""
    w.backend()
    w.serve()
    measure.answer_all(w)
    w.server.set(shed=2)
    # Too many lengths for a signature to be learned
    varied = [w.syn(data=bytes(2 * n)) for n in range(12)]
    kinds = [varied, [syn.but(dst=w.f.backend) for syn in varied], [stray(w)], [w.syn(options=b"")]]
    for samples in kinds:
        w.flood(*samples, count=6000)
    return kinds


def elapsed(w: World, kinds: list[list[Any]], mix: tuple[int, ...]) -> float:
    """Instructions for the flood and the clients together, less the cost of starting them."""

    def once(packets: int, clients: int) -> int:
        w.flood(*kinds[3], count=60000)  # renews the signature
        start = measure.busy_ns()
        flood = w.start_flood(*samples, count=packets, rate=0)
        assert w.served(clients, at_once=1) == clients
        flood.wait()
        return measure.busy_ns() - start

    shares = zip(kinds, mix, strict=False)
    samples = [kind[n % len(kind)] for kind, share in shares for n in range(12 * share)]
    return once(1 + PACKETS * bool(samples), 1 + mix[4]) - once(1, 1)


def main() -> None:
    with scene() as w:
        kinds = prepare(w)
        units = [tuple(int(i == n) for i in range(5)) for n in range(4)]
        costs = [elapsed(w, kinds, unit) / PACKETS for unit in units]
        costs.append(elapsed(w, kinds, (0, 0, 0, 0, 500)) / 500)
        table = Table("The model's parts, sender included", "instructions")
        for name, cost in zip(NAMES, costs, strict=True):
            table.row(name, cost)

        table = Table("cookie:probe:stray:shed + connections", "predicted M", "measured M", "error")
        errors = []
        for mix in MIXES:
            flood = sum(share * cost for share, cost in zip(mix[:4], costs, strict=False))
            predicted = PACKETS * flood / sum(mix[:4]) + mix[4] * costs[4]
            measured = elapsed(w, kinds, mix)
            errors.append(100 * abs(predicted / measured - 1))
            name = ":".join(map(str, mix[:4])) + f" + {mix[4]}"
            table.row(name, f"{predicted / 1e6:.1f}", f"{measured / 1e6:.1f}", f"{errors[-1]:.1f}%")
    Targets().at_most("Largest error of the capacity model", max(errors), 10, "%")


main()
