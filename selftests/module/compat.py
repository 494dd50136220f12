#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
# kernels: 6.12 6.1 6.1-old minimal
"""What the module does in another way from one kernel to the next, or must do without."""

import json
import os
import struct
from pathlib import Path

from lib import module, pair
from lib.cases import both, case, main
from lib.harness import HAS_IPV6, contains, defer, eq, lt, true, wait_for
from lib.packets import ACK, SYN
from lib.world import EVERY_OPTION, FAMILIES, V4, V6, World


def findings(ns):
    return " ".join(f["text"] for f in json.loads(ns.ctl("--json", "check", check=False).stdout))


@both
def a_flood_is_met_and_the_firewall_obeyed(w):
    w.serve()
    w.attack()
    eq(w.served(20, options=EVERY_OPTION), 20)
    eq((w.server.status()["state"], w.service()["challenge"]), ("mitigating", "cookie"))
    lt(w.server.stats()["syn_passed"], 4096 + 100)  # what the queue holds

    w.server.set(shed=0)
    wire = w.wire()
    synack = wire.ask(w.syn(src=w.f.nobody), 5)
    eq(synack.flags, SYN | ACK)
    before = w.server.snmp()["SyncookiesRecv"]
    w.server.nft(f"""table {w.f.nft} f {{ chain in {{
        type filter hook input priority 0; tcp flags syn drop; }}; }}""")
    wire.send(synack.answer())
    wait_for(lambda: w.server.stats()["cookie_refused"], "the refusal")
    eq(w.server.snmp()["SyncookiesRecv"], before)


@case
def secrets_list_each_listener_once_or_say_why_not():
    w = World()
    if os.environ["SYNDEF_KERNEL"] == "minimal":
        contains("built without CONFIG_KALLSYMS_ALL", w.server.ctl("secrets", check=False).stderr)
        return
    ports = range(1000, 1100)
    for port in ports:
        w.listen(port)
    rows = [line.split() for line in w.server.ctl("secrets").stdout.splitlines()]
    listed = sorted(int(row[2]) for row in rows if row[:1] == ["listener"])
    eq(listed, sorted([*ports] * len(FAMILIES)))


@case
def idle_services_make_room_for_others():
    """An entry is free again after an RCU grace period."""
    w = World()
    w.server.set(mode="always", reply_limit=0)
    wire = w.wire()

    def listed(port):
        wire.send(w.syn(dport=port))
        return any(row["port"] == str(port) for row in w.server.table("services"))

    wire.send(*(w.syn(dport=port) for port in range(1000, 2000)))
    true(not listed(999), "the table is full")
    wait_for(lambda: listed(999), "a free entry", 60)


@case
def check_names_what_the_kernel_lacks():
    config = Path(os.environ["SYNDEF_KDIR"], ".config").read_text()
    Path("/boot").mkdir(exist_ok=True)
    Path("/boot/config-" + os.uname().release).write_text(config)
    said = findings(World().server)
    lacking = [o for o in ("IPV6", "NF_CONNTRACK", "KALLSYMS_ALL") if f"CONFIG_{o}=" not in config]
    eq(len(lacking), 0 if HAS_IPV6 else 3)
    eq(said.count(" lacks CONFIG_"), len(lacking))
    for option in lacking:
        contains(f"lacks CONFIG_{option}, so ", said)
    withheld = Path("/sys/module/syndef/parameters/kernel_lacks").read_text().splitlines()
    for line in withheld:
        contains(line, said)
    eq("has every feature" in said, not lacking and not withheld)


@case
def check_repeats_what_the_module_does_without():
    lines = "does not export one, so this is lost", "does not export two, so that is"
    Path("/run/lacks").write_text("".join(line + "\n" for line in lines))
    w, parameter = World(), "/sys/module/syndef/parameters/kernel_lacks"
    w.server.run("mount", "--bind", "/run/lacks", parameter)
    defer(w.server.run, "umount", parameter)
    for line in lines:
        contains(f"Linux {os.uname().release} {line}.", findings(w.server))


@case
def an_ipv6_address_can_be_asked_about():
    w = World()
    w.listen()
    w.server.set(mode="always")
    w.server.ctl("known", "add", V6.outside)
    done = w.server.ctl("--json", "explain", V6.server, 80, check=False)
    contains("challenge_cookie" if HAS_IPV6 else "IPv6 is disabled", done.stdout + done.stderr)


@case
def cookies_that_the_kernel_refuses_are_not_sent():
    """To a module with another table of segment sizes, this kernel has changed its own."""
    image = Path(os.environ["SYNDEF_KO"]).read_bytes()
    sizes = struct.pack("4H", 536, 1300, 1440, 1460)
    true(sizes in image)
    others = struct.pack("4H", 536, 1300, 1440, 1480)
    Path("/run/other.ko").write_bytes(image.replace(sizes, others))
    module.ensure(False)
    log = module.Log()
    module.load(path="/run/other.ko")
    defer(module.ensure, False)
    eq(len(log.lines("does not accept our IPv4 cookies")), 1)

    w = World(V4)
    w.serve()
    w.server.set(mode="always")
    eq(w.server.status()["state"], "degraded")
    contains("does not accept syndef's cookies", findings(w.server))
    eq(w.served(10, options=EVERY_OPTION), 10)
    eq((w.service()["challenge"], w.server.stats()["challenge_cookie"]), ("probe", 0))
    for w.f in FAMILIES[1:]:
        eq(w.served(10, options=EVERY_OPTION), 10)
        eq(w.server.stats()["cookie_accepted"], 10)


@case
def says_whether_there_is_an_xdp_front_end():
    w = World()
    w.serve()
    available = w.server.status()["xdp"] == "available"
    kernel = os.environ["SYNDEF_KERNEL"]
    true(kernel == "host" or available == (kernel in ("6.12", "newest", "rt", "debug")))
    if available:
        pair.mount_bpf()
        pair.attach(w.server)
    else:
        done = w.server.ctl("xdp", "attach", "wan0", check=False)
        eq(done.returncode, 1)
        contains(w.server.status()["xdp"] + "; the netfilter hook still protects it", done.stderr)
    w.server.set(mode="always")
    eq(w.served(5), 5)
    w.flood(w.syn(flags=ACK, options=b""), count=100)
    eq(w.server.stats()["xdp_dropped"] >= 90, available)


main()
