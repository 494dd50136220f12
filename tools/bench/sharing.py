#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Does the flood path write a cache line that another CPU uses? Watch every access to see.

This runs on the host, and again in the guests that it starts.
"""

import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

EACH = 20000  # packets for each of two CPUs
PLUGIN = "build/sharing.so"
FLOODS = {
    "cookie": "SYNs that get cookies",
    "stray": "Stray ACKs",
    "control": "Control: fragments with no unproven_limit",
}


def guest(kind: str) -> None:
    import measure

    with measure.scene() as w:
        measure.cookie(w)
        w.server.set(mode="always", unproven_limit=100_000_000)
        samples = {"cookie": [w.syn()], "stray": [measure.stray(w)]}.get(kind)
        packets = samples or w.syn(data=bytes(8)).fragments(40)[:1]
        w.flood(*packets, count=3000)
        # The plugin starts to count when the second CPU joins in.
        Path("/sys/devices/system/cpu/cpu1/online").write_text("1")
        floods = []
        for cpu in 0, 1:
            os.sched_setaffinity(0, {cpu})
            floods.append(w.start_flood(*packets, count=EACH, rate=0))
        for flood in floods:
            flood.wait()
    symbols = [line.split() for line in Path("/proc/kallsyms").read_text().splitlines()]
    text = [int(s[0], 16) for s in symbols if s[-1] == "[syndef]" and s[1] in "tT"]
    print("code", min(text) & ~4095, max(text))


def shared_writes(kind: str) -> float:
    """For each packet, to lines that both CPUs touch at least once in a hundred packets."""
    argv = ["tools/vm/run", "--icount", "--cpus", "2", "--append", "maxcpus=1"]
    argv += ["--plugin", PLUGIN, sys.argv[0], kind]
    done = subprocess.run(argv, check=True, capture_output=True, text=True)
    rows = [line.split() for line in (done.stdout + done.stderr).splitlines()]
    first, last = next(map(int, row[1:]) for row in rows if row[:1] == ["code"])
    lines: dict[int, list[int]] = defaultdict(lambda: [0, 0, 0])
    for page, line, *counts in (map(int, row[1:]) for row in rows if row[:1] == ["line"]):
        if first <= page <= last:
            lines[line] = [a + b for a, b in zip(lines[line], counts, strict=True)]
    if not all(any(counts[cpu] >= EACH for counts in lines.values()) for cpu in (0, 1)):
        sys.exit("The plugin did not see the flood on both CPUs.")
    shared = sum(writes for *touches, writes in lines.values() if min(touches) > EACH / 100)
    return shared / 2 / EACH


def main() -> None:
    source = Path(__file__).with_suffix(".c")
    flags = "-O2", "-Wall", "-Werror", "-shared", "-fPIC"
    subprocess.run(["cc", *flags, source, "-o", PLUGIN], check=True)
    print("\nWrites to cache lines that both CPUs use, for 1,000 packets")
    for kind, title in FLOODS.items():
        print(f"  {title:<44}{1000 * shared_writes(kind):>10.2f}", flush=True)


if len(sys.argv) > 1:
    guest(sys.argv[1])
else:
    main()
