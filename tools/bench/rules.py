#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""What a rule's settings, its limit and a live set cost. A second here is 10**9 instructions."""

import json
import os
import subprocess
import sys

from measure import V4, V6, Family, Table, Targets, World, cookie, cost, module, scene

ENTRIES = 1_000_000
RULES = {
    "A plain rule": "protect port 80",
    "Settings": "protect port 80 mode always imbalance_threshold 2000 hold_ms 60000",
    "A limit": "limit 20/s burst 40 per /32,/64 port 80",
}
# With this ahead of it, every SYN has to be looked up afresh.
BY_SOURCE = "drop from 192.0.2.0/24,2001:db8:bad::/48\n"
Costs = dict[str, float]


def syn_cost(w: World, policy: str) -> float:
    """Of a SYN that matches the policy's last rule, and gets a cookie."""
    w.server.ctl("policy", "load", "-", input=policy)
    result = cost(w, w.syn(), warm=3000, count=8000)
    hits = json.loads(w.server.ctl("policy", "show", "--json").stdout)["rules"][-1]["hits"]
    if result.answered < 0.99 or hits < 11000:
        sys.exit(f"'{policy}' matched {hits} SYNs, and {result.answered:.0%} were answered")
    return result.per_packet


def measure_rules(family: Family) -> list[Costs]:
    """What each rule adds by itself, and together with one that goes by the source."""
    with scene(family) as w:
        cookie(w)
        bare = cost(w, w.syn(), count=10000).per_packet
        return [
            {name: syn_cost(w, ahead + rule) - bare for name, rule in RULES.items()}
            for ahead in ("", BY_SOURCE)
        ]


def cpu_seconds(w: World, *argv: str) -> float:
    """Of the whole command. The guest's clock jumps ahead whenever it waits for a host's file."""
    with w.server:
        tool = subprocess.Popen([module.CTL, *argv], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(tool.pid, 0)
    if status:
        sys.exit(f"syndefctl {' '.join(argv)} failed")
    return used.ru_utime + used.ru_stime


def measure_set() -> float:
    """Return the milliseconds that adding one more address takes, once the tool has started."""
    path = "/run/addresses"
    with open(path, "w") as out:
        # An odd multiplier scatters them, and repeats none.
        scatter = "n = $1 * 2654435761 % 2^32"
        quad = 'printf "%d.%d.%d.%d\\n", n / 2^24, n / 2^16 % 256, n / 2^8 % 256, n % 256'
        subprocess.run(f"seq {ENTRIES} | awk '{{ {scatter}; {quad} }}'", shell=True, stdout=out,
                       check=True)  # fmt: skip
    table = Table(f"A live set of {ENTRIES:,} addresses", "measured")
    with scene() as w:
        cookie(w)
        bare = cost(w, w.syn(), count=10000).per_packet
        w.server.ctl("policy", "load", "-", input="protect not from set big")
        before = int(w.server.status()["memory_bytes"])
        table.row("Replacing it, s", f"{cpu_seconds(w, 'set', 'replace', 'big', path):.1f}")
        table.row("Kernel MiB", (int(w.server.status()["memory_bytes"]) - before) >> 20)
        table.row("Added to a SYN", cost(w, w.syn(), count=10000).per_packet - bare)
        start = 1000 * min(cpu_seconds(w, "version") for _ in range(5))
        add = 1000 * max(cpu_seconds(w, "set", "add", "big", f"192.0.2.{n}") for n in range(20))
        table.row("'syndefctl version', ms", f"{start:.1f}")
        table.row("The slowest of 20 'syndefctl set add', ms", f"{add:.1f}")
        return add - start


def main() -> None:
    alone, second = zip(*map(measure_rules, (V4, V6)), strict=True)
    heads = "IPv4", "IPv6", "after 'from', IPv4", "IPv6"
    table = Table("Added to a flood SYN, over no policy", *heads)
    for name in RULES:
        table.row(name, *(costs[name] for costs in (*alone, *second)))
    add_ms = measure_set()

    targets = Targets()
    for name in "Settings", "A limit":
        targets.at_most(f"{name}: over no policy", max(costs[name] for costs in alone), 150)
        extra = max(costs[name] - costs["A plain rule"] for costs in second)
        targets.at_most(f"{name}: over a plain rule, after 'from'", extra, 150)
    targets.at_most("Adding an address, without starting the tool", add_ms, 10, " ms")


if __name__ == "__main__":
    main()
