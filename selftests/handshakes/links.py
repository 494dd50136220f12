#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
# kernels: 6.12 6.1
"""Real links: each SYN is counted once, and its reply leaves as the stack's would."""

import socket
import subprocess

from lib import scenes
from lib.cases import both, case, field, main
from lib.harness import defer, eq, ge, lt, true
from lib.netns import Netns
from lib.packets import ACK, SYN
from lib.world import EVERY_OPTION, NOBODY_MAC, SERVER_MAC, V4, World, echoes, for_both, tcp_info

STRICT = """table inet f {
    chain in { type filter hook input priority 0; meta l4proto != tcp accept
        ct state established accept; tcp flags syn ct state new accept; drop; }
    chain out { type filter hook output priority 0; meta l4proto tcp ct state != established drop; }
}"""


def defend(w):
    w.server.set(mode="always", shed=0)
    if not w.on:
        w.server.sysctl("ipv4/tcp_syncookies", 2)


def strict(w):
    w.server.nft(STRICT)
    w.server.sysctl("netfilter/nf_conntrack_tcp_loose", 0)


def one_reply_each(w, link, **flood):
    before, sent = w.server.stats(), w.server.packets(link)[1]
    w.flood(count=500, **flood)
    replies = w.server.packets(link)[1] - sent
    true(500 <= replies < 515, f"{replies} replies on {link}")
    eq((w.server.stats() - before)["syn_seen"], 500 * w.on)


def second_link(w, table, vrf=""):
    """Another way out, which becomes the default in a routing table."""
    w.server.ip(
        f"link add wan1 up type veth peer wan1 netns {w.outside.name}\n"
        + (f"link set wan1 master {vrf}\n" if vrf else "")
        + for_both("addr add {f.router}/{f.length} dev wan1")
        + "\n"
        + for_both("neigh add {f.backend} lladdr {mac} dev wan1", mac=NOBODY_MAC)
    )
    w.outside.ip("link set wan1 up")
    w.server.ip(for_both("route replace {any} via {f.backend} dev wan1 table {t}", t=table))


def unaddress(w):
    for ns in w.server, w.outside:
        ns.ip("link set wan0 down\naddr flush dev wan0")


@field
def vlan_on_a_bond_in_a_vrf(w):
    unaddress(w)
    w.server.ip(f"""link add bond address {SERVER_MAC} type bond mode active-backup
        link set wan0 master bond
        link set bond up
        link add red up type vrf table 10
        link add link bond name tagged up master red type vlan id 7""")
    w.outside.ip("link set wan0 up\nlink add link wan0 name tagged up type vlan id 7")
    w.address(w.server, "tagged", w.outside, "tagged", "table 10")
    strict(w)
    w.server.nft("flush chain inet f out")  # a VRF's first pass is untracked
    w.serve(options=[(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"red")])
    defend(w)
    one_reply_each(w, "tagged", vlan=7)
    second_link(w, 10, "red")
    one_reply_each(w, "wan1", vlan=7)
    eq(w.served(20, options=EVERY_OPTION), 20)
    eq(w.server.stats()["cookie_accepted"], 20 * w.on)


def bridge(w):
    w.server.run("modprobe", "br_netfilter")
    unaddress(w)
    w.server.ip(f"link add br0 address {SERVER_MAC} up type bridge\nlink set wan0 master br0 up")
    w.outside.ip("link set wan0 up")


@field
def host_on_a_bridge(w):
    bridge(w)
    w.address(w.server, "br0", w.outside, "wan0")
    strict(w)
    w.serve()
    defend(w)
    one_reply_each(w, "wan0")
    eq(w.served(20, options=EVERY_OPTION), 20)
    eq(w.server.stats()["cookie_accepted"], 20 * w.on)
    w.server.nft("""table bridge b { chain in { type filter hook input priority 0
        tcp flags syn drop; }; }""")
    eq(w.served(2, seconds=0.5), 0)


def bridge_rule_holds(add_rule):
    def test(w):
        bridge(w)
        w.address(w.server, "br0", w.outside, "wan0")
        w.serve()
        w.server.set(mode="always")
        eq(w.served(), 1)
        add_rule(w)
        eq(w.served(2, seconds=0.5), 0)

    test.__name__ = f"bridge_rule_holds_{add_rule.__name__}"
    field(test)


def in_legacy_ebtables(w):
    """Before Linux 5.13 its hooks look like br_netfilter's. It cannot match flags itself."""
    w.server.nft("""table inet t { chain pre { type filter hook prerouting priority 0
        tcp flags syn meta mark set 7; }; }""")
    w.server.run("ebtables-legacy", "-A", "INPUT", "--mark", 7, "-j", "DROP")
    # On those kernels its module gives every namespace the table, and so every bridge probes.
    defer(w.server.run, "sh", "-c", "ebtables-legacy -F; rmmod ebtable_filter", check=False)


# Debian's newest kernel is built without it.
if subprocess.run(["modprobe", "-qn", "ebtables"], check=False).returncode == 0:
    bridge_rule_holds(in_legacy_ebtables)


@bridge_rule_holds
def after_br_netfilter(w):
    w.server.nft("""table bridge b { chain pre { type filter hook prerouting priority 100
        tcp flags syn drop; }; }""")


@both
def bridge_without_an_address(w):
    bridge(w)
    host = Netns()
    w.server.ip(f"""link set br0 address 02:00:00:00:00:b0
        link set wan0 address 02:00:00:00:00:b1
        link add lan0 up master br0 type veth peer lan0 address {SERVER_MAC} netns {host.name}""")
    host.ip("link set lo up\nlink set lan0 up")
    w.address(host, "lan0", w.outside, "wan0")
    w.serve(ns=host)
    sock = w.connect()
    defend(w)
    one_reply_each(w, "wan0")
    lt(host.snmp()["InSegs"], 5)
    eq(w.served(20, options=EVERY_OPTION), 20)
    true(echoes(sock))
    eq(w.server.stats()["probe_answered"], 20)

    # A second bridge in the way, as hypervisors add for a guest's firewall
    w.server.ip("""link add br2 up type bridge
        link add near up master br0 type veth peer far
        link set far up master br2
        link set lan0 master br2""")
    w.server.set(mode="auto")
    w.settle(w.outside, w.f.server)
    before = w.server.stats()
    eq(w.served(20), 20)
    eq([(w.server.stats() - before)[name] for name in ("syn_seen", "handshakes")], [20, 20])


def mark_connections(w):
    """The clients come in at wan0, but the main table routes them by another uplink."""
    scenes.add_second_uplink(w)
    w.server.nft("""table inet uplinks {
        chain pre { type filter hook prerouting priority mangle
            iifname wan0 ct mark set 7; iifname != wan0 meta mark set ct mark; }
        chain out { type route hook output priority mangle; meta mark set ct mark; }; }""")


def replies_follow_the_connection_mark(scene):
    def test(w):
        place = scene(w)
        w.serve(ns=place.ns)
        mark_connections(w)
        w.attack(rate=2500)
        visits = w.visit(10)
        eq([(v.errno, v.microseconds < 900000) for v in visits], [(0, True)] * 10)
        eq(w.server.stats()["pass_retransmit"], 0)

    test.__name__ = f"replies_follow_the_connection_mark_if_{scene.__name__}"
    field(test)


replies_follow_the_connection_mark(scenes.local)
replies_follow_the_connection_mark(scenes.container)


@case
def each_of_many_services_keeps_its_mark():
    w = World()
    listeners = {port: w.listen(port) for port in range(1000, 1080)}
    mark_connections(w)
    for mode in "auto", "always":
        w.server.set(mode=mode)
        for port in listeners:
            w.connect(port)
    stats = w.server.stats()
    eq((stats["pass_retransmit"], stats["cookie_accepted"]), (0, len(listeners)))


@field
def the_mss_is_chosen_before_the_output_rules_mark_the_reply(w):
    listener = w.listen(backlog=256)
    scenes.add_second_uplink(w)
    w.server.ip("link set wan1 mtu 1400")
    w.server.nft("""table inet uplinks {
        chain out { type route hook output priority mangle; meta mark set 7; }; }""")
    w.attack(rate=2500)
    eq(w.agree(listener).snd_mss + 12, 1360 if w.f is V4 else 1340)
    eq(w.server.stats()["cookie_accepted"], w.on)


@field
def return_routes(w):
    w.serve()
    strict(w)
    defend(w)
    second_link(w, 20)
    w.server.ip(for_both("route add {f.clients} via {f.outside} dev wan0 table 20"))
    w.server.run("ip", "-" + w.f.name[-1], "rule", "add", "from", w.f.server, "table", 20)
    one_reply_each(w, "wan1")
    eq(w.served(10, options=EVERY_OPTION), 10)

    w.server.nft("""flush ruleset
        table inet m { chain out { type route hook output priority mangle
        tcp sport 80 meta mark set 5; }; }""")
    w.server.run("ip", "-" + w.f.name[-1], "rule", "del", "table", 20)
    w.server.run("ip", "-" + w.f.name[-1], "rule", "add", "fwmark", 5, "table", 20)
    one_reply_each(w, "wan1")


@field
def other_link_multipath_and_rp_filter(w):
    w.serve()
    defend(w)
    second_link(w, "main")
    one_reply_each(w, "wan1")
    if w.f is V4:
        w.server.sysctl("ipv4/conf/wan0/rp_filter", 1)
        before = w.server.packets("wan1")[1]
        w.flood(count=200)
        lt(w.server.packets("wan1")[1] - before, 10)
        eq(w.server.stats()["drop_martian"], 200 * w.on)
        w.server.sysctl("ipv4/conf/wan0/rp_filter", 0)
    hops = "nexthop via {f.nobody} dev wan0 nexthop via {f.backend} dev wan1"
    # New kernels prefer the hop whose link has the reply's source, so this is on neither.
    address = "198.18.2.1" if w.f is V4 else "2001:db8:2::1"
    w.server.ip(f"addr add {address} dev lo\n" + for_both("route replace {any} " + hops))
    before = [w.server.packets(link)[1] for link in ("wan0", "wan1")]
    w.flood(w.syn(dst=address), count=600)
    for link, old in zip(("wan0", "wan1"), before, strict=True):
        ge(w.server.packets(link)[1] - old, 200)


@field
def small_mtu_gro_and_tcpdump(w):
    w.server.ip("link set wan0 mtu 1280")
    w.server.run("ethtool", "-K", "wan0", "gro", "on")
    w.outside.run("ethtool", "-K", "wan0", "tso", "off")
    w.serve()
    strict(w)
    defend(w)
    # On some kernels the module asks the listener for its options, with ECE and then RST.
    others = "(tcp[13] & 0x44 == 0) or (ip6 proto 6 and ip6[53] & 0x44 == 0)"
    argv = "tcpdump", "-Z", "root", "-nlp", "-c", 200, "-i", "wan0", others
    tcpdump = w.server.start(*argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    while "listening" not in tcpdump.stderr.readline():
        true(tcpdump.poll() is None)
    w.flood(count=100)
    seen = tcpdump.communicate()[0]
    eq((seen.count("Flags [S],"), seen.count("Flags [S.],")), (100, 100))
    sock = w.connect()
    eq(tcp_info(sock).snd_mss, 1280 - 32 - (20 if w.f is V4 else 40))
    true(echoes(sock, bytes(100000)))


@field
def unresolved_neighbour(w):
    w.serve()
    defend(w)
    w.server.ip("neigh flush dev wan0")
    reply = w.wire().ask(w.syn(src=w.stranger()), seconds=2)
    eq(reply.flags, SYN | ACK)


@field
def ipsec(w):
    client = w.stranger()
    sa = "proto esp spi 1 mode transport aead rfc4106(gcm(aes)) 0x" + "5a" * 20 + " 128"
    for ns, me, peer in (w.server, w.f.server, client), (w.outside, client, w.f.server):
        ns.ip(f"""xfrm state add src {me} dst {peer} {sa}
            xfrm state add src {peer} dst {me} {sa}
            xfrm policy add src {me} dst {peer} dir out tmpl proto esp mode transport
            xfrm policy add src {peer} dst {me} dir in tmpl proto esp mode transport""")
    w.serve()
    w.server.nft("""table inet f { chain in { type filter hook input priority 0
        tcp flags syn meta ipsec missing drop; }; }""")
    defend(w)
    wire = w.wire()
    eq(w.served(source=client, options=EVERY_OPTION), 1)
    eq((list(wire.receive()), w.server.stats()["cookie_accepted"]), ([], int(w.on)))


main()
