#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""The size of a full history, and how long the commands take to read it. This runs on the host."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

TOOL = Path("tools/syndefctl")
FILLER = "build/bench/history"
STATED_MIB, STATED_ATTACKS = 160, 10000


def build_filler() -> None:
    parts = "base/*.c", "client/snapshot.c", "history/attack.c", "history/store.c"
    sources = ["tools/bench/history.c", *(str(path) for part in parts for path in TOOL.glob(part))]
    flags = "-O2", "-D_GNU_SOURCE", "-Ikmod", "-Iselftests/unit", f"-I{TOOL}"
    Path(FILLER).parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cc", *flags, "-o", FILLER, *sources, "-lsqlite3"], check=True)


def judge(name: str, value: str, target: str, met: bool) -> None:
    print(f"{name:44}{value:>12}   target {target}: {'met' if met else 'MISSED'}")


def main(history: Path) -> None:
    def ask(*argv: str) -> bytes:
        return subprocess.check_output([TOOL / "syndefctl", *argv, "--history", history])

    build_filler()
    subprocess.run([FILLER, history], check=True)
    mib, kept = history.stat().st_size / 2**20, len(json.loads(ask("attacks", "--json")))
    print("A history after 11,000 attacks of the largest size")
    judge("Size", f"{mib:.0f} MiB", f"at most {STATED_MIB} MiB", mib <= STATED_MIB)
    judge("Attacks kept", f"{kept:,}", f"{STATED_ATTACKS:,}", kept == STATED_ATTACKS)
    for command in "attacks", "attacks --last 10000", "attacks --json", "report 5000 --html":
        began = time.monotonic()
        ask(*command.split())
        seconds = time.monotonic() - began
        judge(f"syndefctl {command}", f"{seconds:.3f} s", "under 1 s", seconds < 1)


with tempfile.TemporaryDirectory() as folder:
    main(Path(folder, "history.db"))
