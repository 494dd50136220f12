#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""What a policy costs, against the same rules as a list in nftables and in iptables.

RULES names ClassBench files, separated by spaces; the default is rulegen's two styles.
This half runs on the host, where making the inputs is quick. policy_guest.py measures.
"""

import json
import os
import struct
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import rulegen
from rulegen import ALL_PORTS, ICMP, TCP, Packet, Rule

TOP = Path(__file__).resolve().parents[2]
OUT = TOP / "build/bench/policy"
CTL = TOP / "tools/syndefctl/syndefctl"
SIZES = 64, 512, 4096, 10000
COMPARED = 4096
PACKETS = 2000
PREFIXES = 1_000_000
FLAG_NAMES = "FIN", "SYN", "RST", "PSH", "ACK", "URG"

sys.path.insert(0, str(TOP / "selftests"))

from lib import packets  # noqa: E402


def build_path_counter() -> None:
    """From syndefctl's own objects."""
    objects = TOP / "build/syndefctl"
    compiler = *objects.glob("base/*.o"), *objects.glob("policy/*.o")
    inputs = "tools/bench/policy_path.c", *compiler, objects / "kmod/lib/packet.o"
    flags = "-O2", "-Wall", "-Werror", "-D_GNU_SOURCE", "-Ikmod", "-Itools/syndefctl"
    command = "cc", *flags, "-o", OUT / "path", *inputs, "-lpcap", "-ljson-c"
    subprocess.run(list(map(str, command)), cwd=TOP, check=True)


def wire_bytes(packet: Packet) -> bytes:
    """Other protocols borrow TCP's header, whose first bytes serve as ports or as a type."""
    ends = str(packet.src), str(packet.dst), packet.sport, packet.dport
    ip = bytearray(bytes(packets.Packet(*ends, packet.flags, options=packets.LINUX_OPTIONS)))
    ip[9:12] = packet.proto, 0, 0
    ip[10:12] = struct.pack("!H", packets.checksum(bytes(ip[:20])))
    if packet.proto == ICMP:
        ip[20] = packet.flags
    return bytes(ip)


def write_capture(path: Path, traffic: Iterable[bytes]) -> None:
    header = struct.pack("IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 101)  # raw IP
    records = (struct.pack("4I", 0, 0, len(ip), len(ip)) + ip for ip in traffic)
    path.write_bytes(header + b"".join(records))


def port_matches(rule: Rule) -> list[tuple[str, int, int]]:
    both = ("sport", rule.sports), ("dport", rule.dports)
    return [(name, *ports) for name, ports in both if ports != ALL_PORTS]


def nft_rule(rule: Rule) -> str:
    """With no match that is always true, as a person would write it."""
    ends = ("saddr", rule.src), ("daddr", rule.dst)
    words = [f"ip {name} {network}" for name, network in ends if network.prefixlen]
    if rule.proto:
        words.append(f"meta l4proto {rule.proto}")
    for name, low, high in port_matches(rule):
        words.append(f"th {name} {low}" + (f"-{high}" if high > low else ""))
    if rule.flags_mask:
        offset = 104 if rule.proto == TCP else 0
        words.append(f"@th,{offset},8 & {rule.flags_mask} == {rule.flags}")
    return " ".join([*words, "drop"])


def iptables_rule(rule: Rule) -> str:
    def names(flags: int) -> str:
        return ",".join(name for bit, name in enumerate(FLAG_NAMES) if flags >> bit & 1) or "NONE"

    words = [f"-A PREROUTING -s {rule.src} -d {rule.dst} -p {rule.proto}"]
    words += [f"--{name} {low}:{high}" for name, low, high in port_matches(rule)]
    if rule.flags_mask and rule.proto == TCP:
        words.append(f"--tcp-flags {names(rule.flags_mask)} {names(rule.flags)}")
    elif rule.flags_mask:
        words.append(f"--icmp-type {rule.flags}")
    return " ".join([*words, "-j DROP"])


def prepare_rules(stem: Path, rules: Sequence[Rule], compared: bool) -> dict[str, Any]:
    """Every action is "protect", so that a match changes nothing that comes after it."""
    policy = stem.with_suffix(".policy")
    with policy.open("w") as out:
        command = [str(CTL), "policy", "import", "--action", "protect", "-"]
        text = "".join(f"{rule}\n" for rule in rules)
        subprocess.run(command, input=text, text=True, stdout=out, check=True)

    drawn = rulegen.packets(rules, 4 * PACKETS)
    syns = [packet for packet in drawn if packet.is_syn][:PACKETS]
    traffic = [wire_bytes(packet) for packet in drawn[:PACKETS]]
    write_capture(stem.with_suffix(".syns"), map(wire_bytes, syns))
    write_capture(stem.with_suffix(".drawn"), traffic)
    if compared:
        stem.with_suffix(".nft").write_text("\n".join(map(nft_rule, rules)))
        stem.with_suffix(".iptables").write_text("\n".join(map(iptables_rule, rules)))

    framed = b"".join(struct.pack("!H", len(ip)) + ip for ip in traffic)
    tree, listed = map(float, subprocess.check_output([OUT / "path", policy], input=framed).split())
    return {"stem": str(stem), "compared": compared, "tree_path": tree, "list_path": listed}


def prepare_blocklist(stem: Path, v6: bool) -> dict[str, Any]:
    """SYNs from listed addresses, which take the whole search and are then counted."""
    prefixes = list(rulegen.blocklist(PREFIXES, v6))
    stem.with_suffix(".txt").write_text("\n".join(prefixes))
    stem.with_suffix(".policy").write_text(f"protect from @{stem.name}.txt\n")
    server = "2001:db8::1" if v6 else "198.18.0.1"
    sources = (prefix.partition("/")[0] for prefix in prefixes[:PACKETS])
    syns = (packets.Packet(src, server, options=packets.LINUX_OPTIONS) for src in sources)
    write_capture(stem.with_suffix(".syns"), map(bytes, syns))
    return {"stem": str(stem), "name": f"{PREFIXES:,} IPv{6 if v6 else 4} prefixes"}


def rule_sets() -> list[tuple[str, list[Rule]]]:
    if paths := os.environ.get("RULES", "").split():
        return [(Path(path).stem, rulegen.read_rules(path)) for path in paths]
    return [(f"generated {style}", rulegen.rules(style, max(SIZES))) for style in rulegen.STYLES]


def main() -> None:
    try:
        sets = rule_sets()
    except (OSError, ValueError) as error:
        sys.exit(f"RULES: {error}")
    OUT.mkdir(parents=True, exist_ok=True)
    build_path_counter()
    jobs = []
    for number, (name, rules) in enumerate(sets):
        counts = sorted({min(size, len(rules)) for size in SIZES})
        for count in counts:
            # Evenly, since ClassBench puts its wildcards last.
            some = [rules[i * len(rules) // count] for i in range(count)]
            job = prepare_rules(OUT / f"{number}-{count}", some, count == min(COMPARED, len(rules)))
            jobs.append(job | {"name": f"{count:,} of {name}", "largest": count == counts[-1]})
    lists = [prepare_blocklist(OUT / f"list{6 if v6 else 4}", v6) for v6 in (False, True)]
    (OUT / "jobs.json").write_text(json.dumps({"rules": jobs, "lists": lists}))
    run, guest = TOP / "tools/vm/run", Path(__file__).resolve().with_name("policy_guest.py")
    os.execv(run, (run, "--icount", "--cpus", "1", guest, OUT / "jobs.json"))


if __name__ == "__main__":
    main()
