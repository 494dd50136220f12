#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
# kernels: 6.12 xdp
"""A gateway that answers for a server, on the inbound path only."""

import ipaddress
import json
import re
import socket
import subprocess
import time
from collections import Counter
from functools import partial
from pathlib import Path

from lib.cases import both, case, main
from lib.harness import SLOW, eq, ge, lt, true, wait_for
from lib.netns import stop
from lib.packets import ACK, RST, SYN
from lib.scenes import Fleet, one_way
from lib.world import EVERY_OPTION, World, echoes, reload, tcp_info


def scene(w, **listener):
    server = one_way(w)
    w.serve(ns=server, **listener)
    feed = w.protect(server)
    return server, feed


@both
def clients_get_the_servers_options(w):
    server = one_way(w)
    choices = [[], [(socket.SOL_SOCKET, socket.SO_RCVBUF, 70000)]]
    choices.append([(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1000)])
    listeners = [w.listen(80 + n, server, options=options) for n, options in enumerate(choices)]
    w.protect(server)
    direct = [tcp_info(w.connect(80 + n, to=w.f.backend)) for n in range(3)]
    w.server.set(mode="always")
    for n, listener in enumerate(listeners):
        listener.accept()[0].close()
        eq(tcp_info(w.connect(80 + n, to=w.f.backend)), direct[n])
        with listener.accept()[0] as peer:
            eq(tcp_info(peer).rcv_wscale, direct[n].snd_wscale)
    eq((w.server.stats()["challenge_cookie"], server.stats()["cookie_accepted"]), (3, 3))
    eq(w.wire().ask(w.syn(dst=w.f.backend, dport=99)), None)


@both
def gateways_own_listener_has_no_say(w):
    """It has the same port. The detector looks at it while SYNs are unfinished, but too few."""
    server = one_way(w)
    listener = w.listen(ns=server, options=[(socket.SOL_SOCKET, socket.SO_RCVBUF, 70000)])
    w.listen()
    w.protect(server)
    direct = w.agree(listener, to=w.f.backend)
    w.server.set(mode="always", interval_ms=60000)
    w.flood(w.syn(dst=w.f.backend), count=100)
    eq({w.agree(listener, to=w.f.backend) for _ in range(20)}, {direct})
    eq(server.stats()["cookie_accepted"], 20)


@both
def a_removed_servers_cookies_still_meet_the_rules(w):
    server = w.backend()
    w.listen(ns=server)
    feed = w.protect(server)
    w.server.set(mode="always")
    wire = w.wire()
    sources = w.f.nobody, w.f.forged
    acks = [wire.ask(w.syn(src=source, dst=w.f.backend), 2).answer() for source in sources]
    w.server.nft(f"""table inet f {{ chain c {{ type filter hook forward priority 0
        {w.f.nft} saddr {w.f.nobody} tcp flags syn drop; }}; }}""")
    stop(feed)
    w.server.ctl("gateway", "remove", w.f.backend)
    eq(w.server.status()["gateways"], "0")
    wire.send(*acks)
    eq((server.snmp()["SyncookiesRecv"], w.server.stats()["cookie_refused"]), (1, 1))


@case
def many_addresses_are_listed_once_each():
    """The list takes several netlink messages. One that is removed with a cookie out can return."""
    w = World()
    server = w.backend()
    w.listen(ns=server)
    server.set(mode="auto", behind_gateway=1)
    w.server.set(mode="always")
    addresses = [str(ipaddress.ip_address(w.f.backend) + n) for n in range(2000)]

    def feed(addresses):
        w.server.ctl("gateway", "import", *addresses, input=server.ctl("secrets").stdout)

    def check(addresses):
        entries = json.loads(w.server.ctl("gateway", "list", "--json").stdout)
        eq(Counter(entry["address"] for entry in entries), Counter(addresses))
        eq(w.server.status()["gateways"], str(len(addresses)))

    feed(addresses)
    check(addresses)
    for _ in range(2):
        feed(addresses[:1])
        check(addresses)
        true(w.wire().ask(w.syn(dst=w.f.backend), 2))
        w.server.ctl("gateway", "remove", w.f.backend)
        check(addresses[1:])
    eq(w.server.stats()["challenge_cookie"], 2)


@both
def floods_stay_at_the_gateway(w):
    server, _ = scene(w)
    old = w.connect(to=w.f.backend)
    syn = w.syn(dst=w.f.backend, options=b"")
    mixed = syn, syn.but(flags=ACK), syn.but(flags=RST), syn.but(flags=ACK, data=bytes(40))
    w.attack(*mixed).stop()
    before = server.snmp()["InSegs"]
    sent = w.flood(*mixed, count=8000).sent
    lt(server.snmp()["InSegs"] - before, sent // 1000)
    w.start_flood(*mixed, rate=2000)
    eq(w.served(100, to=w.f.backend, options=EVERY_OPTION), 100)
    true(echoes(old, bytes(100000)))
    w.serve(ns=w.outside)
    true(echoes(w.connect(to=w.stranger(), ns=server)))


@both
def forged_and_expired_cookies(w):
    """The server's clock is moved for the gateway, and not for the server."""
    server, feed = scene(w)
    w.server.set(mode="always", filter_strays=0)
    stop(feed)
    wire = w.wire()

    def accepted(minutes, nudge=0):
        w.server.ctl("gateway", "import", w.f.backend, input=shifted(lines, minutes))
        w.server.ctl("known", "flush")
        synack = wire.ask(w.syn(dst=w.f.backend, sport=next(w.seeds) + 2000))
        eq((synack.flags, synack.ack), (SYN | ACK, 1001))
        before = server.snmp()["SyncookiesRecv"]
        wire.send(synack.answer(ack=synack.seq + 1 + nudge))
        return server.snmp()["SyncookiesRecv"] - before

    wait_for(lambda: 1 < second_of_minute() < 50, "the middle of a minute", 60)
    lines = server.ctl("secrets").stdout
    eq([accepted(0), accepted(-1), accepted(-2), accepted(1), accepted(0, 9)], [1, 1, 0, 0, 0])


def second_of_minute():
    jiffies, _, hz = map(int, Path("/proc/tcp_secrets").read_text().split()[:3])
    return jiffies / hz % 60


def shifted(record, minutes):
    """A feed record with its cookie clock moved, its age renewed, and its FNV-1a mended."""
    first, clocks, *rest, _ = record.splitlines()
    _, _, cookie, tcp = clocks.split()
    clocks = f"clocks {time.time_ns() // 10**6} {int(cookie) + 60000 * minutes} {tcp}"
    text, check = "\n".join([first, clocks, *rest, ""]), 0x811C9DC5
    for byte in text.encode():
        check = (check ^ byte) * 0x01000193 % 2**32
    return f"{text}end {check:08x}\n"


@both
def both_firewalls_still_decide(w):
    server, _ = scene(w)
    w.server.set(mode="always")
    rule = "table inet f {{ chain c {{ type filter hook {} priority 0; tcp flags syn drop; }}; }}"
    for ns, hook in (server, "input"), (w.server, "forward"):
        ns.nft(rule.format(hook))
        eq(w.served(3, to=w.f.backend, seconds=1), 0)
        ge(ns.stats()["cookie_refused"], 3)
        ns.nft("flush ruleset")
    eq((server.snmp()["PassiveOpens"], w.served(3, to=w.f.backend)), (0, 3))

    # A known client's SYN passes us, but not the rule; its cookie must not slip in after it.
    wire, syn = w.wire(), w.syn(dst=w.f.backend)
    ack, old = wire.ask(syn).answer(), w.connect(to=w.f.backend)
    w.server.nft(rule.format("forward"))
    w.server.ctl("known", "add", syn.src)
    wire.send(syn, ack)
    eq(server.snmp()["PassiveOpens"], 4)
    # An echo keeps both directions level, so that every segment looks like the cookie.
    true(all(echoes(old) for _ in range(5)))


@both
def stateful_gateway_falls_back_to_probes(w):
    server = w.backend()
    w.serve(ns=server)
    w.protect(server)
    w.server.nft("""table inet f { chain c { type filter hook forward priority 0
        meta l4proto tcp ct state invalid drop; }; }""")
    w.server.sysctl("netfilter/nf_conntrack_tcp_loose", 0)
    w.server.set(mode="always")
    w.visit(to=w.f.backend)
    eq((w.served(10, to=w.f.backend), w.server.status()["state"]), (10, "degraded"))


@case
def stale_feed_means_probes():
    w = World()
    _, feed = scene(w)
    w.server.set(mode="always")
    stop(feed)
    wait_for(lambda: w.server.status()["state"] == "degraded", "the keys to go stale", 15)
    true("stale" in w.server.status()["reason"])
    eq(w.served(10, to=w.f.backend, options=EVERY_OPTION), 10)
    eq((w.server.stats()["challenge_cookie"], w.server.stats()["probe_answered"]), (0, 10))


@both
def full_flow_table_cuts_nobody(w):
    reload("gateway_flows=4")
    scene(w)
    w.server.set(mode="always")
    socks = [w.connect(to=w.f.backend) for _ in range(20)]
    true(all(echoes(sock, bytes(5000)) for sock in socks))
    eq(w.server.stats()["stray_dropped"], 0)


@both
def idle_connection_from_before_the_gateway(w):
    server = one_way(w)
    w.serve(ns=server)
    w.server.set(mode="off")
    sock = w.connect(to=w.f.backend)
    w.protect(server)
    w.server.set(mode="always")
    true(echoes(sock))
    eq(w.server.stats()["flow_admitted"], 1)


@both
def transfer_survives_changes_to_the_fleet(w):
    """Gateways are added, fail and are removed in mid-flood, under iperf3."""
    fleet = Fleet(w, 2)
    w.listen(ns=fleet.server)
    fleet.server.start("iperf3", "-s", stdout=subprocess.DEVNULL)
    wait_for(lambda: ":1451 " in fleet.server.proc("tcp6"), "iperf3")
    fleet.protect()
    for gateway in fleet.gateways:
        gateway.set(mode="always")
    w.outside.sysctl("ipv6/ip_nonlocal_bind", 1)
    argv = "iperf3", "-c", w.f.backend, "-B", w.stranger(), "-P", 4, "-l", "1K", "-t", 600
    client = w.outside.start(*argv, "-b", 500_000 // SLOW**2, stdout=subprocess.DEVNULL)
    wait_for(lambda: fleet.server.snmp()["CurrEstab"] == 5, "the streams")

    def received():
        """The bytes that each connection has delivered, by its peer."""
        text = fleet.server.run("ss", "-tniHO").stdout
        return Counter({p: int(n) for p, n in re.findall(r":5201 +(\S+).*received:(\d+)", text)})

    def moving(since):
        return sum(grown > 12_000 // SLOW for grown in (received() - since).values()) == 4

    syn = w.syn(dst=w.f.backend, options=b"")
    w.start_flood(syn, syn.but(flags=ACK), rate=1000 // SLOW**2)
    for members in [0], [0, 1], [1], [0], []:
        fleet.steer(members)
        if members == [0] and fleet.gateways[1].stats()["syn_seen"]:
            fleet.gateways[1].ip("link set out down")
        wait_for(partial(moving, received()), f"every stream to go on through {members}")
    eq((client.poll(), fleet.server.snmp()["EstabResets"]), (None, 0))
    for gateway in fleet.gateways:
        ge(gateway.stats()["flow_admitted"], 4)


main()
