#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Floods that aim for an exception, against the same flood on the stock kernel."""

import measure
from measure import V4, Table, Targets, cost, scene

from lib.floods import exceptions  # isort: skip


def run(name: str, setup: measure.Setup, loaded: bool) -> float:
    with scene(V4, loaded) as w:
        setup(w)
        kind = exceptions(w, 80)[name]
        if setup is not measure.drop_early:
            kind.prepare()
        return cost(w, *kind.samples, warm=4000, count=8000, **kind.options).per_packet


def serve(w: measure.World) -> None:
    w.serve(backlog=128)
    w.server.set(shed=0)


def main() -> None:
    with scene() as w:
        names = list(exceptions(w, 80))
    table = Table("Instructions a packet, without shedding", "stock", "syndef", "ratio")
    ratios = []
    for name in names:
        base = run(name, measure.drop_early, False)
        stock, ours = run(name, serve, False) - base, run(name, serve, True) - base
        ratios.append(stock / ours)
        table.row(name, stock, ours, f"{ratios[-1]:.2f}x")
    Targets().at_least("The dearest exception against stock", min(ratios), 1)


main()
