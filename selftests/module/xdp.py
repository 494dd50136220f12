#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
# kernels: xdp newest debug
# guest: --pair
"""The XDP front end itself. The other files that name "xdp" check that results stay the same."""

import json
import os
import select
import socket
import time
from pathlib import Path

from lib import module, pair, scenes
from lib.cases import both, case, main
from lib.harness import SLOW, contains, defer, eq, ge, lt, true, wait_for
from lib.packets import ACK, RST, SYN
from lib.service import SERVICE, THIS, install, install_another_build
from lib.world import (
    EVERY_OPTION,
    HELPERS,
    NOBODY_MAC,
    PROXY_OPTIONS,
    SERVER_MAC,
    V4,
    World,
    echoes,
    for_both,
)

COUNT = 1000
IP_MINTTL = 21


def defend(w):
    w.server.set(mode="always", shed=0, reply_limit=0)


def burst(w, *samples, **options):
    """How the counters move, once the first few packets have been traced."""
    w.flood(*samples, count=50, rate=500, **options)
    before = w.server.stats()
    w.flood(*samples, count=COUNT, **options)
    return w.server.stats() - before


def mostly(count):
    """A periodic trace needs the hook."""
    ge(count, COUNT * 0.95)


def listed(w, link="wan0"):
    return json.loads(w.server.ctl("xdp", "list", link, "--json").stdout)[0]


def unaddress(w):
    for ns in w.server, w.outside:
        ns.ip("link set wan0 down\naddr flush dev wan0")


@both
def answers_and_drops_and_counts_once(w):
    w.serve()
    defend(w)
    wire = w.wire()
    moved = burst(w)
    eq((moved["syn_seen"], moved["challenge_cookie"], moved["xdp_dropped"]), (COUNT, COUNT, 0))
    mostly(moved["xdp_answered"])
    eq(sum(p.valid for p in wire.receive()), COUNT + 50)

    moved = burst(w, w.syn(flags=ACK, options=b""))
    eq((moved["stray_dropped"], moved["xdp_dropped"]), (COUNT, COUNT))
    eq(w.served(20, options=EVERY_OPTION), 20)
    eq(w.server.stats()["cookie_accepted"], 20)


@both
def a_policy_drops_without_a_flood(w):
    w.serve()
    w.server.ctl("policy", "load", "-", input="""drop port 81
        drop port 82 filter "len > 1"\n""")  # fmt: skip
    for port, early in (81, COUNT), (82, 0):
        moved = burst(w, w.syn(dport=port))
        eq((moved["drop_policy"], moved["xdp_dropped"]), (COUNT, early))
    rules = json.loads(w.server.ctl("policy", "show", "--json").stdout)["rules"]
    eq([rule["hits"] for rule in rules], [COUNT + 50] * 2)
    w.server.set(mode="observe")
    eq(burst(w, w.syn(dport=81))["xdp_dropped"], 0)
    eq(w.served(5), 5)


@both
def a_filter_may_spare_what_a_later_rule_drops(w):
    w.serve()
    w.server.ctl("policy", "load", "-", input='pass proto tcp filter "len > 1"\ndrop proto tcp\n')
    moved = burst(w, w.syn(dport=81), w.syn(flags=ACK, options=b""))
    eq((moved["pass_policy"], moved["policy_dropped"], moved["xdp_dropped"]), (COUNT / 2, 0, 0))
    eq(w.served(5), 5)


@case
def a_listener_with_a_minimum_ttl_is_left_to_the_hook():
    w = World()
    w.listen(options=[(socket.IPPROTO_IP, IP_MINTTL, 200)])
    defend(w)
    moved = burst(w, w.syn(ttl=199), w.syn(ttl=200))
    eq((moved["drop_listener"], moved["challenge_cookie"]), (COUNT / 2, COUNT / 2))
    eq((moved["xdp_dropped"], moved["xdp_answered"]), (0, 0))


def send_as_one_batch(w, wire, frames):
    """The driver gets a thread, which cannot run until all have arrived."""

    def thread(on):
        command = f"echo {on} >/sys/class/net/wan0/threaded"
        w.server.run("ip", "netns", "exec", w.server.name, "sh", "-c", command)

    thread(1)
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
    drain, wire.drain = wire.drain, lambda: None
    wire.send(*frames)
    until = time.monotonic() + 0.03
    while time.monotonic() < until:
        pass
    os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    wire.drain = drain
    drain()
    thread(0)


@both
def what_follows_a_cookie_is_no_stray(w):
    """The driver sees the whole batch before the hook sees its first."""
    listener, wire = w.listen(), w.wire()
    defend(w)
    burst(w)
    w.outside.nft("""table inet deaf { chain in { type filter hook input priority 0
        tcp sport 80 drop; }; }""")  # fmt: skip
    # A few strays would pass anyway.
    w.attack(w.syn(flags=ACK, options=b""))
    for n in range(3):
        ack = wire.ask(w.syn(src=w.stranger(), sport=5000 + n), 2).answer()
        frames = [ack] + [ack.but(seq=ack.seq + 100 * i, data=bytes(100)) for i in range(8)]
        send_as_one_batch(w, wire, frames)
        with listener.accept()[0] as sock:
            sock.settimeout(2)
            eq(len(sock.recv(1000, socket.MSG_WAITALL | socket.MSG_DONTWAIT)), 800)


@both
def a_syn_does_not_vouch_for_a_cookie_in_its_batch(w):
    """The output rules refuse this client, which holds a cookie from before."""
    listener, wire = w.listen(), w.wire()
    defend(w)
    ack = wire.ask(w.syn(src=w.f.nobody), 2).answer()
    w.server.nft("""table inet f { chain out { type filter hook output priority 0
        tcp flags & (syn | ack) == syn | ack drop; }; }""")  # fmt: skip
    w.server.set(mode="off")
    syn = ack.but(flags=SYN, seq=ack.seq - 1, options=b"")
    send_as_one_batch(w, wire, [syn, ack.but(flags=RST), ack])
    eq(select.select([listener], [], [], 0.2)[0], [])
    eq(w.server.stats()["cookie_refused"], 1)


@both
def a_reply_leaves_where_its_route_does(w):
    w.listen()
    defend(w)
    w.server.ip(f"link add wan1 up type veth peer wan1 netns {w.outside.name}")
    w.outside.ip("link set wan1 up")
    hop = "198.18.5.1" if w.f is V4 else "fe80::1"
    w.server.ip(f"""neigh add {hop} lladdr {NOBODY_MAC} dev wan1
        route replace {"0.0.0.0/0" if w.f is V4 else "::/0"} via {hop} dev wan1 onlink""")
    before = w.outside.packets("wan1")[0]
    moved = burst(w)
    eq((moved["challenge_cookie"], moved["xdp_answered"]), (COUNT, 0))
    ge(w.outside.packets("wan1")[0] - before, COUNT)


@both
def vlan_on_a_bond(w):
    unaddress(w)
    defer(w.server.ip, "link del bond")
    w.server.ip(f"""link add bond address {SERVER_MAC} type bond mode active-backup
        link set wan0 master bond
        link set bond up
        link add link bond name tagged up type vlan id 7""")
    w.outside.ip("link set wan0 up\nlink add link wan0 name tagged up type vlan id 7")
    defer(w.outside.ip, "link del tagged")
    w.server.drain = w.outside.drain = pair.Marker(w.server, w.outside, SERVER_MAC, "bond")
    w.address(w.server, "tagged", w.outside, "tagged")
    w.serve()
    defend(w)
    before = w.outside.packets("tagged")[0]
    mostly(burst(w, vlan=7)["xdp_answered"])
    wait_for(lambda: w.outside.packets("tagged")[0] - before >= COUNT, "the tagged replies")
    eq(burst(w, vlan=8)["syn_seen"], 0)
    eq(w.served(20, options=EVERY_OPTION), 20)


@both
def what_comes_before_the_hook_is_not_skipped(w):
    """A rule that refuses only SYNs would never see this client again."""
    w.serve()
    defend(w)
    mostly(burst(w)["xdp_answered"])
    w.server.nft("""table netdev early { chain in { type filter hook ingress device wan0 priority 0
        tcp flags syn drop; }; }""")  # fmt: skip
    eq((listed(w)["obstacle"], burst(w)["syn_seen"], w.served(3, seconds=1)), ("filters", 0, 0))
    w.server.nft("delete table netdev early")

    w.server.run("tc", "qdisc", "add", "dev", "wan0", "clsact")
    defer(w.server.run, "tc", "qdisc", "del", "dev", "wan0", "clsact")
    mostly(burst(w)["xdp_answered"])
    w.server.run(*"tc filter add dev wan0 ingress matchall action pass".split())
    moved = burst(w)
    eq((moved["challenge_cookie"], moved["xdp_answered"]), (COUNT, 0))
    contains("tc filters", w.server.ctl("xdp", "list").stdout)


@both
def what_output_rules_do_to_replies_is_done_to_its_own(w):
    w.listen()
    defend(w)
    w.server.set(imbalance_threshold=10, hold_ms=60000)  # only the fast path skips the rules
    w.server.nft("""table inet out { chain out { type filter hook output priority 0
        ip ttl set 9; ip6 hoplimit set 9; }; }""")  # fmt: skip
    eq((listed(w)["answers"], w.wire().ask(w.syn(), 2).ttl), (True, 9))
    wire = w.wire()
    answered = burst(w)["xdp_answered"]
    if SLOW == 1:  # a debug kernel cannot send fast enough for the fast path
        ge(answered, COUNT / 2)
    eq({p.ttl for p in wire.receive()}, {9})
    eq(burst(w, w.syn(flags=ACK, options=b""))["xdp_dropped"], COUNT)


@both
def frames_that_are_not_ours_are_left(w):
    w.listen()
    defend(w)
    w.server.ip("link set wan0 promisc on")
    defer(w.server.ip, "link set wan0 promisc off")
    mostly(burst(w)["xdp_answered"])
    before = w.server.stats()
    w.flood(count=100, mac=NOBODY_MAC)
    eq((w.server.stats() - before)["syn_seen"], 0)
    whole = bytes(w.syn())
    moved = burst(w, whole[:-1], whole[:30], whole[:5], fixed=1)
    eq(moved["syn_seen"] + moved["xdp_dropped"], 0)
    moved = burst(w, w.syn(valid=False))
    eq((moved["drop_checksum"], moved["xdp_answered"]), (COUNT, 0))
    # Ethernet pads short frames.
    mostly(burst(w, bytes(w.syn(options=b"")) + bytes(6))["xdp_answered"])


@both
def a_router_answers_for_its_hosts(w):
    w.serve(ns=scenes.routed_with_conntrack(w).ns)
    defend(w)
    syn = w.syn(dst=w.f.backend)
    wait_for(lambda: burst(w, syn)["challenge_proxy"] == COUNT, "the proxy", 20)
    mostly(burst(w, syn)["xdp_answered"])
    eq(w.served(20, to=w.f.backend, options=PROXY_OPTIONS), 20)
    moved = burst(w, syn.but(flags=ACK, options=b""))
    mostly(moved["xdp_dropped"])


@case
def shares_a_link():
    w = World()
    w.serve()
    defend(w)
    w.server.run("xdp-filter", "load", "wan0")
    defer(w.server.run, "xdp-filter", "unload", "wan0")
    w.server.run("xdp-filter", "port", 81)
    eq((listed(w)["state"], listed(w)["other_programs"]), ("attached", "xdpfilt_alw_all"))
    mostly(burst(w)["xdp_answered"])
    eq(burst(w, w.syn(dport=81))["syn_seen"], 0)
    w.server.ctl("xdp", "detach", "wan0")
    eq((listed(w)["state"], listed(w)["other_programs"]), ("detached", "xdpfilt_alw_all"))
    eq((burst(w)["xdp_answered"], burst(w, w.syn(dport=81))["syn_seen"]), (0, 0))


@case
def detach_sees_the_module_released():
    """It waits for that, and gives up after 20 s if it holds the program itself."""
    w = World()
    true(not module.unused())
    w.server.run("timeout", 15, module.CTL, "xdp", "detach", "wan0")
    true(module.unused())


@case
def says_why_it_cannot_attach():
    w = World()
    w.server.ctl("xdp", "detach", "wan0")
    advice = " ".join(w.server.run("ip", "netns", "exec", w.server.name, module.CTL, "check",
                                   check=False).stdout.split())  # fmt: skip
    contains("syndefctl xdp attach wan0", advice)

    def refused(words, *links):
        done = w.server.ctl("xdp", "attach", *links, check=False)
        eq((done.returncode, listed(w)["state"]), (1, "detached"))
        contains(words, done.stderr)

    w.server.ip("link add br0 type bridge\nlink add one numtxqueues 1 type veth peer numtxqueues 2")
    refused("not less than peer tx queues", "one")
    refused("no link 'wna0'", "wan0", "wna0")
    refused("no native XDP mode; the netfilter hook still protects it", "br0")
    other = next(Path("/usr/lib").glob("*/bpf/xdp-dispatcher.o"))
    w.server.ip(f"link set wan0 xdpgeneric obj {other.with_name('xdpfilt_alw_eth.o')} sec xdp")
    defer(w.server.ip, "link set wan0 xdpgeneric off")
    refused("not attached through libxdp", "wan0")


def xdp_findings(w):
    findings = json.loads(w.server.ctl("--json", "check", check=False).stdout)
    return " ".join(f"{f['level']}: {f['text']}" for f in findings if f["topic"] == "xdp")


@case
def suggests_what_a_driver_may_want():
    """This veth refuses for its peer's sake. ENA and gve would for the settings that it has."""
    w = World()
    w.server.ip("""link add one mtu 9001 numrxqueues 8 numtxqueues 8 type veth peer numtxqueues 9
        link add three numtxqueues 1 type veth peer numtxqueues 2""")  # fmt: skip
    said = w.server.ctl("xdp", "attach", "one", check=False).stderr
    contains("ethtool -L one rx 4 tx 4", said)
    contains("MTU of 9001: ip link set one mtu 1500", said)
    said = w.server.ctl("xdp", "attach", "three", check=False).stderr
    contains("kernel's log", said)
    true("ethtool" not in said and "ip link" not in said, said)


@case
def says_so_if_frames_do_not_reach_it():
    """On Hyper-V they can come in at a VF that has not taken the program."""
    w = World()
    w.server.run("xdp-filter", "load", "wan0")
    defer(w.server.run, "xdp-filter", "unload", "wan0")
    w.server.run("xdp-filter", "port", 81)
    w.flood(count=200)
    link = listed(w)
    eq((link["answers"], link["shortfall"], link["frames_split"]), (True, None, 0))
    ge(min(link["frames_seen"], link["frames_received"]), 200)
    w.flood(w.syn(dport=81), count=400)
    eq(listed(w)["answers"], False)
    contains("warning: wan0 has the XDP front end. Only 2", xdp_findings(w))
    w.server.ctl("xdp", "attach", "wan0")
    eq(listed(w)["answers"], True)


@case
def says_so_if_the_driver_splits_frames():
    w = World()
    w.server.ip("link add one up mtu 9000 type veth peer two mtu 9000\nlink set two up")
    w.server.ctl("xdp", "attach", "one")
    w.server.ip(f"link set two xdpdrv obj {HELPERS}/split.bpf.o sec xdp.frags")
    sock = w.server.socket(socket.AF_PACKET, socket.SOCK_RAW)

    def after_long_frames(count, sender):
        for _ in range(count):
            sock.sendto(bytes(8000), (sender, 0))
        return listed(w, "one")

    link = after_long_frames(10, "two")
    eq((link["answers"], link["frames_split"]), (True, 0))
    link = after_long_frames(50, "one")
    eq((link["answers"], link["frames_split"]), (False, 50))
    contains("one rx_striding_rq off", link["shortfall"])


@case
def says_so_if_a_port_is_hindered():
    w = World()
    w.server.ip("""link add bond type bond mode active-backup
        link add one type veth peer two
        link set one master bond
        link set two up
        link set bond up""")  # fmt: skip
    w.server.ctl("xdp", "attach", "bond")
    eq(listed(w, "bond")["answers"], True)
    w.server.nft("""table netdev early { chain in { type filter hook ingress device one priority 0
        tcp flags syn drop; }; }""")  # fmt: skip
    eq(listed(w, "bond")["answers"], False)
    contains("bond has the XDP front end. Its frames come in at one. The", xdp_findings(w))


@case
def the_file_is_checked_and_late_links_are_followed():
    w, config = World(initial=True), Path("/etc/syndef/xdp")
    defer(w.server.ip, for_both("route flush {any}") + "\naddr flush dev wan0")
    defer(Path("/run/syndef-xdp").unlink)
    config.parent.mkdir(exist_ok=True)
    defer(config.unlink)

    def apply(text, error):
        config.write_bytes(text)
        done = w.server.ctl("xdp", "apply", check=False)
        eq((done.returncode, listed(w)["state"]), (1, "attached"))
        contains(f"{config}:{error}", done.stderr)

    apply(b"wan0\nlate\n", "2: there is no link 'late'")
    contains(f"warning: {config}:2 names 'late', but there is no such link", xdp_findings(w))
    # None of these takes wan0 out.
    apply(b"late a-name-of-16-char", "1: 'a-name-of-16-char' is longer")
    apply(b"\nwan0:1", "2: 'wan0:1' is not a link's name")
    apply("wan0".encode("utf-16"), "1: this is not plain text")
    contains("problem: The list of links cannot be applied", xdp_findings(w))

    follower = w.server.start(module.CTL, "xdp", "follow", stdout=-1)
    for _ in range(2):
        w.server.ip("""link add early type veth peer other
            link set early name late
            link set late up""")  # fmt: skip
        wait_for(lambda: listed(w, "late")["state"] == "attached", "the new link's front end", 20)
        eq(follower.stdout.readline(), "Attached the front end to late.\n")
        w.server.ip("link del late")

    # The deleted links' programs hold the module until they are released. That of wan0 stays.
    users = Path("/sys/module/syndef/refcnt")
    eq(users.read_text(), "3\n")
    w.server.ctl("xdp", "release")
    eq((users.read_text(), listed(w)["state"]), ("1\n", "attached"))

    # The follower holds no program, and does not undo what was done by hand.
    w.server.ctl("xdp", "detach", "wan0")
    w.server.ip("link set wan0 alias changed")
    wait_for(module.unused, "the module's release", 20)
    config.write_text("wan0")
    contains("names wan0, but the front end is not attached", xdp_findings(w))
    eq(follower.poll(), None)


def service(w, verb):
    done = w.server.run(SERVICE, verb, check=False)
    eq(done.returncode, 0, done.stderr)
    return done.stdout


@case
def life_with_the_service():
    w, config = World(initial=True), Path("/etc/syndef/xdp")
    w.server.ctl("xdp", "detach", "wan0")
    defer(w.server.ip, for_both("route flush {any}"))
    install(THIS.read_bytes())
    config.parent.mkdir(exist_ok=True)
    config.write_bytes("\ufeff# Uplinks\r\n\r\n wan0, # the only one\r\n".encode())
    w.serve()
    service(w, "start")
    eq(listed(w)["state"], "attached")
    contains("in use", w.server.run("rmmod", "syndef", check=False).stderr)

    # An upgrade in mid-flood. The link never loses its program.
    w.attack(rate=3000)
    sock = w.connect()
    install_another_build()
    monitor = w.server.start("ip", "-o", "monitor", "link", stdout=-1)
    contains("changing over", service(w, "reload"))
    monitor.terminate()
    changes = monitor.communicate()[0].splitlines()
    true(changes and all("xdp" in line for line in changes), changes)
    wait_for(lambda: w.server.stats()["xdp_answered"], "the new module's front end")
    true(echoes(sock))
    eq(w.served(20), 20)
    lt(w.server.stats()["pass_idle"], 3000)

    config.write_text("")
    service(w, "reload")
    eq(listed(w)["state"], "detached")
    module.ensure(False)
    module.load("mode=off")
    w.server.ip("link add gone type veth peer name too")
    w.server.ctl("xdp", "attach", "wan0", "gone")
    w.server.ip("link del gone")
    service(w, "stop")
    true(not module.loaded())
    module.load()


main()
