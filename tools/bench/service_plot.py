#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Pass on the output of service.py, and draw the curves that its last line holds.

That line is kept in build/service.json, which can be given as the input to draw it again.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

TOP = Path(__file__).resolve().parents[2]

# The background is transparent, so every colour must show on both white and black.
INK, GRID = "#737d88", "#c0737d88"
DEFENCES = {
    "stock": ("Stock", "lc rgb '#3b82d9' lw 2"),
    "conntrack": ("Stock with conntrack", "lc rgb '#c9820a' lw 2 dt (5,3)"),
    "synproxy": ("SYNPROXY", "lc rgb '#b565d0' lw 2 dt (2,2)"),
    "xdp-proxy": ("XDP proxy", "lc rgb '#d9534f' lw 2 dt (6,2,2,2)"),
    "syndef": ("syndef", "lc rgb '#17a05d' lw 3.5"),
    "syndef-xdp": ("syndef, XDP", "lc rgb '#0f9ba8' lw 3.5 dt (2,1)"),
}
CEILING = "Card's ceiling", f"lc rgb '{INK}' dt (4,4)"
FLOODS = {
    "capture": "A real flood's signature",
    "lookalike": "A flood just like the clients",
    "random": "Random fingerprints",
}
ROWS = "Served within 200 ms", "Served within 4 s"

SETTINGS = f"""
set terminal svg size 840,490 dynamic font 'sans-serif,14' noenhanced
set border 3 lc rgb '{INK}'
set tics nomirror scale 0 textcolor rgb '{INK}'
set grid ytics lt 1 lc rgb '{GRID}'
set xrange [0:10]
set yrange [0:104]
set nonlinear x via log(1 + x) inverse exp(x) - 1
set xtics ('idle' 0, '1×' 1, '2×' 2, '3×' 3, '5×' 5, '10×' 10)
set xtics offset 0,0.4
set ytics 25
unset key
set multiplot
"""


def panel(results: dict[str, Any], row: int, column: int, flood: str) -> Iterator[str]:
    left, top = 0.095 + 0.308 * column, 0.865 - 0.395 * row
    yield f"set lmargin at screen {left}; set rmargin at screen {left + 0.26}"
    yield f"set tmargin at screen {top}; set bmargin at screen {top - 0.325}"
    yield f'set title "{"" if row else FLOODS[flood]}" offset 0,-0.6 textcolor rgb "{INK}"'
    yield f"set ylabel '{'' if column else ROWS[row]}' offset 0.5,0 textcolor rgb '{INK}'"
    yield f"set format y '{'' if column else '%g%%'}'"
    curves = {
        defence: [f"{p[2]} {p[3 + row]}" for p in results["points"] if p[:2] == [defence, flood]]
        for defence in DEFENCES
    }
    drawn = [defence for defence in DEFENCES if curves[defence]]
    plots = [f"'-' with lines {DEFENCES[d][1]}" for d in drawn]
    data = [curves[defence] for defence in drawn]
    if results["ceiling"]:
        plots.append(f"'-' with lines {CEILING[1]}")
        data.append([f"{results['ceiling']} {share}" for share in (0, 104)])
    yield "plot " + ", ".join(plots)
    for lines in data:
        yield from [*lines, "e"]


def legend() -> Iterator[str]:
    """Two rows across the page. gnuplot's own key cannot be wider than a panel."""
    for n, (name, style) in enumerate([*DEFENCES.values(), CEILING]):
        left, top = 0.095 + 0.235 * (n % 4), 0.98 - 0.04 * (n // 4)
        yield f"set arrow from screen {left},{top} to screen {left + 0.035},{top} nohead {style}"
        yield f'set label "{name}" at screen {left + 0.042},{top} textcolor rgb "{INK}"'


def script(results: dict[str, Any]) -> Iterator[str]:
    yield SETTINGS
    yield from legend()
    yield "set label 'SYNs a second, in multiples of what the stock kernel holds' \\"
    yield f"    at screen 0.53,0.04 center textcolor rgb '{INK}'"
    floods = [flood for flood in FLOODS if any(p[1] == flood for p in results["points"])]
    for row in range(len(ROWS)):
        for column, flood in enumerate(floods):
            yield from panel(results, row, column, flood)
            yield "unset arrow; unset label"
    yield "unset multiplot"


def draw(results: dict[str, Any]) -> str:
    commands = "\n".join(script(results)).encode()
    svg = subprocess.run("gnuplot", input=commands, stdout=subprocess.PIPE, check=True).stdout
    # gnuplot writes unused symbols, empty groups and paths, and attributes that change nothing.
    text = re.sub(r"<defs>.*?</defs>|<title>.*?</title>", "", svg.decode(), flags=re.S)
    text = re.sub(r"<path [^>]* d='M[\d.,]+\s*'/>", "", text)
    text = re.sub(r' (color|stroke-linecap|stroke-linejoin|class)="\w+"', "", text)
    text = re.sub(r"<g [^>]*>\s*</g>", "", text)
    return re.sub(r"\s+", " ", text).replace("> <", "><").strip() + "\n"


def main() -> None:
    for line in sys.stdin:
        if not line.startswith("{"):
            print(line, end="", flush=True)
            continue
        (TOP / "build/service.json").write_text(line)
        results = json.loads(line)
        path = "Documentation/service.svg" if results["whole"] else "build/service.svg"
        (TOP / path).write_text(draw(results))
        print(f"\nThe curves are in {path}.")


main()
