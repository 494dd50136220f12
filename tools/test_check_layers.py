#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Run check-layers on small trees, of which all but one have a fault."""

import subprocess
import tempfile
import unittest
from pathlib import Path

CHECK = Path(__file__).resolve().with_name("check-layers")


class CheckLayers(unittest.TestCase):
    def expect(self, files: dict[str, list[str]], *faults: str) -> None:
        """Each file has a comment on its first line, and then its includes."""
        with tempfile.TemporaryDirectory() as top:
            for name, includes in files.items():
                path = Path(top, "kmod", name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text("/* */\n" + "".join(f'#include "{i}"\n' for i in includes))
            done = subprocess.run([CHECK, "kmod"], cwd=top, capture_output=True, text=True)
        self.assertEqual(done.stderr.splitlines(), list(faults))
        self.assertEqual(done.returncode, 1 if faults else 0)

    def test_includes_that_point_down(self) -> None:
        self.expect(
            {
                "lib/a.c": ["a.h", "lib/b.h", "absent.h", "host/features.h"],
                "lib/a.h": ["b.h"],
                "lib/b.h": [],
                "host/c.c": ["lib/a.h", "../lib/b.h"],
                "host/features.h": [],
            }
        )

    def test_back_edge(self) -> None:
        for spelling in "host/b.h", "../host/b.h":
            self.expect(
                {"lib/a.c": ["a.h", spelling], "lib/a.h": [], "host/b.h": []},
                "kmod/lib/a.c:3: host/b.h belongs to a later layer than lib",
            )

    def test_circle_through_c_files(self) -> None:
        self.expect(
            {"lib/a.c": ["b.h"], "lib/a.h": [], "lib/b.c": ["b.h", "lib/a.h"], "lib/b.h": []},
            "kmod/lib/b.c:3: lib/a.h closes a circle: lib/a -> lib/b -> lib/a",
        )

    def test_folder_that_is_no_layer(self) -> None:
        self.expect({"misc/a.c": []}, "kmod/misc/a.c:1: misc is not a layer")


unittest.main()
