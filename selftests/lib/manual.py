# SPDX-License-Identifier: GPL-2.0
"""Running the manual's own commands."""

import re
import textwrap

from . import module


def follow(page, ns):
    """Run the shell blocks that a page marks with ".. tested". A control skips syndef's lines."""
    text = (module.TOP / "Documentation" / page).read_text()
    blocks = re.findall(r"^\.\. tested\n\n\.\. code-block:: sh\n\n((?:  .*\n|\n)+)", text, re.M)
    assert blocks, f"{page} has no tested commands"
    lines = textwrap.dedent("".join(blocks)).splitlines()
    script = "\n".join(line for line in lines if module.loaded() or "syndef" not in line)
    return ns.run("sh", "-e", input=script + "\n").stdout
