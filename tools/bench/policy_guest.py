#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Measure the policies that policy.py prepared. A second here is 10**9 instructions."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import Table, Targets, World, drop_early, module, scene

Job = dict[str, Any]
MIB = 1 << 20


@dataclass
class Loaded:
    syn: float  # instructions added
    drawn: float  # the same for all kinds of packet, or 0 if not measured
    kernel_mib: float
    tool_mib: float
    seconds: float


def replay(w: World, capture: str) -> tuple[float, int]:
    """The cost of a packet, and their number."""
    flood = w.flood(pcap=capture, count=0)
    return flood.nanoseconds / flood.sent, flood.sent


def load(w: World, policy: str) -> tuple[float, float, float]:
    """The image's size, syndefctl's peak memory, and its CPU time, the kernel's share included.

    The guest's clock jumps ahead whenever it waits for the host's files.
    """
    with w.server:
        argv = [module.CTL, "policy", "load", "--json", policy]
        tool = subprocess.Popen(argv, stdout=subprocess.PIPE)
    assert tool.stdout
    report = tool.stdout.read()
    used = os.wait4(tool.pid, 0)[2]
    return json.loads(report)["bytes"] / MIB, used.ru_maxrss / 1024, used.ru_utime + used.ru_stime


def total_hits(w: World) -> int:
    rules = json.loads(w.server.ctl("policy", "show", "--json").stdout)["rules"]
    return sum(rule["hits"] for rule in rules)


def measure_policy(w: World, job: Job) -> Loaded:
    captures = [job["stem"] + kind for kind in (".syns", ".drawn")[: 1 + job.get("compared", 0)]]
    w.server.ctl("policy", "flush")
    replay(w, captures[0])
    bare = [replay(w, capture)[0] for capture in captures]
    sizes = load(w, job["stem"] + ".policy")
    costs, counts = zip(*(replay(w, capture) for capture in captures), strict=True)
    if (hits := total_hits(w)) != sum(counts):
        sys.exit(f"{job['name']}: {hits} of {sum(counts)} packets matched a rule")
    added = [cost - base for cost, base in zip(costs, bare, strict=True)]
    return Loaded(added[0], sum(added[1:]), *sizes)


def use_nftables(w: World, rules: str) -> None:
    w.server.nft(f"""flush ruleset
        table ip peer {{ chain pre {{ type filter hook prerouting priority raw; policy drop
        {rules}
        }}; }}""")


def use_iptables(w: World, rules: str) -> None:
    w.server.run("iptables-legacy-restore", input=f"*raw\n:PREROUTING DROP\n{rules}\nCOMMIT\n")


def measure_peers(job: Job) -> list[float]:
    """What the list adds to an empty chain, in nftables and in iptables."""
    added = []
    for use, suffix in (use_nftables, ".nft"), (use_iptables, ".iptables"):
        with scene(loaded=False) as w:
            use(w, "")
            bare = replay(w, job["stem"] + ".drawn")[0]
            use(w, Path(job["stem"] + suffix).read_text())
            added.append(replay(w, job["stem"] + ".drawn")[0] - bare)
    return added


def measure_policies(jobs: list[Job]) -> list[Loaded]:
    table = Table("Policy", "added to a SYN", "kernel MiB", "load, s", "syndefctl MiB")
    results = []
    with scene() as w:
        # Nothing counts as a flood, and each packet ends just after the module.
        w.server.set(syn_threshold=0, imbalance_threshold=0)
        drop_early(w)
        for job in jobs:
            one = measure_policy(w, job)
            # A child's peak starts from this interpreter's, which hides that of small policies.
            tool = "" if "compared" in job else one.tool_mib
            table.row(job["name"], one.syn, f"{one.kernel_mib:.2f}", f"{one.seconds:.2f}", tool)
            results.append(one)
    return results


def main() -> None:
    prepared = json.loads(Path(sys.argv[1]).read_text())
    jobs = prepared["rules"] + prepared["lists"]
    results = list(zip(jobs, measure_policies(jobs), strict=True))

    heads = "tree path", "list path", "syndef", "nftables", "iptables"
    table = Table("Traffic drawn from the rules", *heads)
    for job, one in results:
        if job.get("compared"):
            job["peers"] = measure_peers(job)
            paths = f"{job['tree_path']:.1f}", job["list_path"]
            table.row(job["name"], *paths, one.drawn, *job["peers"])

    targets = Targets()
    for job, one in results:
        name, listed = job["name"], job in prepared["lists"]
        if listed or job["compared"]:
            targets.at_most(f"{name}: added to a SYN", one.syn, 400)
        if job.get("compared"):
            share = 100 * job["tree_path"] / job["list_path"]
            targets.at_most(f"{name}: path, of the list's", share, 0.8, "%")
            targets.at_least(f"{name}: against nftables", job["peers"][0] / one.drawn, 50)
            targets.at_least(f"{name}: against iptables", job["peers"][1] / one.drawn, 8)
        if listed or job["largest"]:
            memory = max(one.kernel_mib, one.tool_mib) if listed else one.kernel_mib
            targets.at_most(f"{name}: memory", memory, 128 if listed else 16, " MiB")
            targets.at_most(f"{name}: load", one.seconds, 10 if listed else 5, " s")


if __name__ == "__main__":
    main()
