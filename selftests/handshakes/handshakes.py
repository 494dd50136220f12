#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
# kernels: 6.12
# guest: --icount
"""A handshake that began with a challenge ends as a direct one would."""

import ipaddress
import select
import socket
import struct
import threading
import time

from lib import crowds, scenes
from lib.cases import both, case, field, main
from lib.harness import SLOW, between, contains, eq, ge, lt, true, wait_for
from lib.packets import ACK, LINUX_OPTIONS, RST, SYN, mss, wscale
from lib.scenes import attack_until
from lib.world import V4, World, echoes, round_trips, tcp_info

DEAF = "table inet deaf { chain in { type filter hook input priority 0; tcp dport 80 drop; }; }"


def proxied(w, scene=scenes.container, **listener):
    """The flood has gone, so that the clients are all that there is. The defence stays."""
    place = scene(w)
    place.listener = w.listen(ns=place.ns, **listener)
    w.server.set(hold_ms=600000)
    attack_until(w, place).stop()
    return place


@both
def a_segment_that_overtakes_the_ack_draws_no_reset(w):
    listener, wire = w.listen(), w.wire()
    w.server.set(mode="always")
    kinds = LINUX_OPTIONS, mss(1460), mss(1460) + wscale(7)
    for n, (options, filtered) in enumerate((o, f) for o in kinds for f in (1, 0)):
        w.server.set(filter_strays=filtered)
        w.server.ctl("known", "flush")
        ack = wire.ask(w.syn(src=w.f.nobody, sport=2000 + n, options=options)).answer()
        first, second = ack.but(data=b"a" * 1000), ack.but(seq=ack.seq + 1000, data=b"b")
        eq([p for p in wire.exchange(second) if p.flags & RST], [], n)
        wire.send(first, second)
        with listener.accept()[0] as peer:
            eq(peer.recv(1001, socket.MSG_WAITALL), first.data + second.data)


def reordering_resets_nobody(name, scene):
    def test(w):
        place = scene(w)
        w.serve_on(getattr(place, "listener", None) or w.listen(), place.ns)
        if place.ns is w.server:
            w.attack(rate=1500)
        netem = "netem", "delay", "20ms", "reorder", "5%", "limit", 100000
        w.outside.run("tc", "qdisc", "replace", "dev", "wan0", "root", *netem)
        w.outside.ip("link set wan0 gso_max_segs 1")
        socks = crowds.arrive(w, 300, to=place.address)
        for sock in socks:
            sock.settimeout(10)
            sock.sendall(bytes(8000))
        eq(sum(map(whole_echo, socks)), 300)

    test.__name__ = f"reordering_resets_nobody_{name}"
    both(test)


def whole_echo(sock):
    try:
        with sock.makefile("rb") as stream:
            return len(stream.read(8000)) == 8000
    except OSError:
        return False


reordering_resets_nobody("with_a_cookie", scenes.local)
reordering_resets_nobody("behind_the_proxy", lambda w: proxied(w, scenes.routed_with_conntrack))


@both
def a_server_that_is_deaf_for_a_while_loses_nobody(w):
    place = proxied(w)
    place.ns.nft(DEAF)
    count = 4000 // SLOW**2  # they have to arrive before the proxy finds the server silent
    socks = crowds.arrive(w, count)
    time.sleep(1)
    place.ns.nft("flush ruleset")
    eq(crowds.greet(place.listener, socks), count)
    ge(w.server.stats()["proxy_connected"], 0.975 * count)


@both
def a_burst_is_spread_out_for_a_small_backlog(w):
    """A SYN that the server drops would cost its client a second, and count twice in the rules."""
    place = proxied(w)
    place.ns.nft("""table inet t { chain c { type filter hook input priority 0
        tcp flags syn limit rate over 25000/second burst 300 packets counter; }; }""")
    netem = "netem", "slot", "500ms", "500ms", "limit", 100000
    w.outside.run("tc", "qdisc", "replace", "dev", "wan0", "root", *netem)
    crowds.arrive(w, 800)
    wait_for(lambda: w.server.stats()["proxy_connected"] == 800, "the crowd")
    contains("counter packets 0 ", place.ns.nft("list ruleset"))


@field
def the_wait_for_a_rule_is_not_taken_for_a_round_trip(w):
    """The server would wait three times as long before it repeats a lost segment."""
    listener = w.listen()
    w.server.set(mode="always")
    w.flood(count=200, rate=1000)
    w.server.nft(DEAF.replace("drop", "tcp flags syn drop"))
    crowds.arrive(w, 1)
    time.sleep(2.5)
    w.server.nft("flush ruleset")
    with listener.accept()[0] as peer:
        lt(round_trips(peer)[0], 0.4)
    eq(w.server.stats()["cookie_accepted"], w.on)


@case
def a_stalled_service_leaves_room_for_another():
    w = World()
    place = proxied(w)
    w.server.nft(f"""table inet nat {{ chain pre {{
        tcp dport 81 dnat ip to {w.f.backend}; }}; }}""")
    w.serve(81, place.ns)
    w.server.set(mode="always")
    w.flood(w.syn(dport=81), count=200, rate=1000)
    eq(w.service(81)["challenge"], "proxy")
    place.ns.nft(DEAF)
    socks = crowds.arrive(w, 1500 // SLOW)
    time.sleep(0.5)
    for sock in socks:
        sock.setblocking(True)
        sock.send(bytes(14000))
    before = w.outside.snmp()["RetransSegs"]
    for _ in range(20):
        started = time.monotonic()
        true(echoes(w.connect(81), bytes(5000)))
        lt(time.monotonic() - started, 0.15 * SLOW, w.outside.snmp()["RetransSegs"] - before)


@case
def a_burst_for_some_services_takes_no_turn_from_the_others():
    """So many that some quiet ones share a counter with a busy one."""
    w = World()
    place, wire = scenes.routed_with_conntrack(w), w.wire()
    listeners = {port: w.listen(port, place.ns) for port in range(1000, 1060)}
    ports = list(listeners)
    busy, quiet = ports[:12], ports[12:]
    w.server.set(mode="always", reply_limit=0)

    def acks(ports, each):
        first = ipaddress.ip_address(w.f.forged)
        sources = [str(first + n) for n in range(each)]
        wire.send(*(w.syn(src=s, dst=place.address, dport=port) for port in ports for s in sources))
        return [p.answer() for p in wire.receive() if p.flags == SYN | ACK]

    acks(ports, 10)
    burst, others = acks(busy, 200), acks(quiet, 1)
    wire.send(*burst, *others)
    eq(len(select.select([listeners[port] for port in quiet], [], [], 0)[0]), len(quiet))


@case
def a_refused_host_is_told_when_it_has_had_its_share():
    w = World()
    listener, wire = w.listen(), w.wire()
    w.server.set(mode="always", reply_limit=0, known_passes=1)
    syns = [w.syn(src=w.f.nobody, sport=2000 + n) for n in range(4000)]
    wire.send(*syns)
    acks = [synack.answer() for synack in wire.receive()]
    w.server.nft("table inet f { chain in { type filter hook input priority 0\n"
                 "tcp flags syn drop; }; }")  # fmt: skip
    wire.send(*acks)
    resets = sum(p.flags == RST for p in wire.receive())
    between(1000, resets, 1500)
    eq(w.server.stats()["hold_overflows"], resets)

    # So many that some of them share a counter with that host.
    socks = crowds.arrive(w, 2000)
    eq(w.server.stats()["hold_overflows"], resets)
    w.server.nft("flush ruleset")
    eq(crowds.greet(listener, socks), 2000)


@case
def passive_ftp_works_behind_nat():
    """The helper makes the server's reply shorter, and shifts all that follows."""
    w = World(V4)
    for name in "nf_conntrack_ftp", "nf_nat_ftp":
        w.server.run("modprobe", name)
    w.server.nft("""table inet ftp { ct helper ftp { type "ftp" protocol tcp; }
        chain pre { type filter hook prerouting priority 0; tcp dport 80 ct helper set "ftp"; }
        chain on { type filter hook forward priority 0; ct state invalid drop; }; }""")
    place = scenes.container(w)
    listener = w.listen(ns=place.ns)
    w.attack(rate=1500)
    time.sleep(1)
    reply = f"227 Entering Passive Mode (0{w.f.backend.replace('.', ',')},100,100).\r\n".encode()
    for _ in range(20):
        sock = w.connect(seconds=1)
        with listener.accept()[0] as peer:
            peer.settimeout(1)
            for line in b"220 ready\r\n", reply, b"226 done\r\n":
                peer.send(line)
                eq(sock.recv(99)[:4], line[:4])
                eq((sock.send(b"NOOP\r\n"), peer.recv(99)), (6, b"NOOP\r\n"))
    eq(w.server.snmp()["RetransSegs"] + w.outside.snmp()["TCPLostRetransmit"], 0)


@case
def queries_do_not_use_up_a_clients_allowance():
    """The server answers one source only. Its first SYN is all that there is to borrow from."""
    w = World()
    place, friend = scenes.routed_with_conntrack(w), w.stranger()
    w.serve(ns=place.ns)
    place.ns.nft(f"""table inet f {{ chain in {{ type filter hook input priority 0
        tcp flags != syn accept; ip saddr {friend} counter accept; drop; }}; }}""")
    w.server.set(mode="always")
    eq(w.served(source=friend, to=place.address), 1)
    w.start_flood(w.syn(dst=place.address), rate=1500)
    eq(w.served(5, source=friend, to=place.address, at_once=1, rate=1), 5)
    between(6, int(place.ns.nft("list ruleset").split("packets ")[1].split()[0]), 7)


@both
def our_own_cookies_keep_the_common_sizes(w):
    """With NAT about, a listener's clients get them too."""
    place = scenes.container(w)
    listeners = w.listen(ns=place.ns), w.listen(81)
    for ns, link in (w.outside, "wan0"), (w.server, "wan0"), (w.server, "lan0"), (place.ns, "lan0"):
        ns.ip(f"link set {link} mtu 9000")
    w.server.set(mode="always")
    w.flood(count=200, rate=1000)
    sizes = (1240, 1380, 1452, 1460, 8960) if w.f is V4 else (1220, 1360, 1432, 1440, 8940)
    for listener, stamps in zip(listeners, (0, 12), strict=True):
        for size in sizes:
            options = [(socket.IPPROTO_TCP, socket.TCP_MAXSEG, size)]
            w.connect(listener.getsockname()[1], options=options)
            with listener.accept()[0] as peer:
                eq(tcp_info(peer).snd_mss + stamps, size)
    stats = w.server.stats()
    eq((stats["proxy_connected"], stats["cookie_accepted"]), (5, 5))


def download_seconds(w, place, size):
    """For a new client. Also return the least round trip that the server has measured."""
    began, sock = time.monotonic(), w.connect(to=place.address)
    with place.listener.accept()[0] as peer, sock.makefile("rb") as stream:
        sender = threading.Thread(target=peer.sendall, args=[bytes(size)])
        sender.start()
        eq(len(stream.read(size)), size)
        sender.join()
        return time.monotonic() - began, round_trips(peer)[1]


def bbr_measures_the_real_path(scene):
    def test(w):
        """It would keep the proxy's round trip as the path's, and send too little at a time."""
        w.server.run("modprobe", "tcp_bbr")
        place, bbr = scene(w), (socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"bbr")
        place.listener = w.listen(place.port, place.ns, backlog=256, options=[bbr])
        w.delay(50)
        direct, _ = download_seconds(w, place, 4 << 20)
        w.server.set(hold_ms=600000)
        flood = w.attack(w.syn(dst=place.address), rate=1800)
        time.sleep(1)  # for the proxy's queries
        flood.stop()
        seconds, round_trip = download_seconds(w, place, 4 << 20)
        ge(round_trip, 0.05)
        lt(seconds, 1.5 * direct)
        eq(w.server.stats()["probe_answered"], w.on)

    test.__name__ = f"bbr_measures_the_real_path_if_{scene.__name__}"
    field(test)


bbr_measures_the_real_path(scenes.container)
bbr_measures_the_real_path(scenes.redirected)


def attributes(message):
    """The types of a ctnetlink message's attributes."""
    at = 20
    while at < len(message):
        length, kind = struct.unpack_from("HH", message, at)
        yield kind & 0x3FFF
        at += (length + 3) & ~3


@both
def a_standby_router_hears_of_the_shift(w):
    """conntrackd listens to these events, and copies CTA_SEQ_ADJ_REPLY from them."""
    place = proxied(w, scenes.routed_with_conntrack)
    w.server.run("modprobe", "nf_conntrack_netlink")
    events = w.server.socket(socket.AF_NETLINK, socket.SOCK_RAW, 12)
    events.bind((0, 2))  # NFNLGRP_CONNTRACK_UPDATE
    w.connect(to=place.address)
    wait_for(lambda: w.server.stats()["proxy_connected"], "the server")
    kinds = set()
    while select.select([events], [], [], 0.2)[0]:
        kinds.update(attributes(events.recv(4096)))
    true(16 in kinds, kinds)


@field
def timestamps_never_jump(w):
    """With NAT about, a listener's clients get cookies of our own, and a container's the proxy."""
    place = scenes.container(w)
    w.serve(ns=place.ns)
    w.serve(81)
    w.server.set(mode="always")
    w.flood(count=200, rate=1000)
    wire = w.wire(only_to=w.f.nobody)
    for port, sport in (80, 1), (81, 2), (81, 3):
        if w.on:
            w.server.ctl("known", "flush")
        synack = wire.ask(w.syn(src=w.f.nobody, sport=sport, dport=port))
        echo = next(p for p in wire.exchange(synack.answer(data=b"hi")) if p.data)
        first, later = (p.option(8) and int.from_bytes(p.option(8)[:4]) for p in (synack, echo))
        if w.on and port == 80:
            eq((first, later), (None, None))
        else:
            lt((later - first) % 2**32, 1000)
        wire.send(synack.answer(flags=RST, seq=echo.ack))
    stats = w.server.stats()
    eq((stats["proxy_connected"], stats["cookie_accepted"]), (w.on, 2 * w.on))


main()
