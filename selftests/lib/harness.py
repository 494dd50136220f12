# SPDX-License-Identifier: GPL-2.0
"""Cases and checks, on kselftest's own Python harness from the kernel source.

A test file marks its functions with @case, @both or @field and calls main().
Arguments select the cases whose names contain them.
"""

import importlib
import os
import sys
import time
import types

if "SYNDEF_SOURCE" not in os.environ:
    sys.exit("Run this through make test or tools/vm/run.")

if os.environ["SYNDEF_SOURCE"]:
    # The harness's package also pulls in netlink libraries, so load its two files alone.
    _package = types.ModuleType("kselftest")
    _package.__path__ = [os.environ["SYNDEF_SOURCE"] + "/tools/testing/selftests/net/lib/py"]
    sys.modules["kselftest"] = _package
    ksft = importlib.import_module("kselftest.ksft")
    defer = importlib.import_module("kselftest.utils").defer
    eq, ge, lt, true = ksft.ksft_eq, ksft.ksft_ge, ksft.ksft_lt, ksft.ksft_true
    contains, raises, note = ksft.ksft_in, ksft.ksft_raises, ksft.ksft_pr
else:
    ksft = importlib.import_module(".no_kselftest", __package__)
    defer = ksft.defer

# How many times slower than Debian's kernels this one runs.
SLOW = {"debug": 6, "kcsan": 6}.get(os.environ.get("SYNDEF_KERNEL", ""), 1)
HAS_IPV6 = os.environ.get("SYNDEF_KERNEL") != "minimal"

_controls, _cases = [], []


def between(low, value, high, comment=""):
    true(low <= value <= high, f"{value} is not in {low}..{high} {comment}")


def wait_for(condition, what, seconds=10):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds * SLOW
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting for {what}")
        time.sleep(0.02)
    return result


def _add(queue, name, body, loaded):
    def run():
        from . import module

        module.ensure(loaded)
        body()

    run.__name__ = name
    queue.append(run)


def case(test):
    """Run once, with the module loaded."""
    _add(_cases, test.__name__, test, True)
    return test


def both(test, control=False):
    """Run with a new World for IPv4, and again for IPv6."""
    from . import pair
    from .world import FAMILIES, World

    for family in FAMILIES:
        name = f"{test.__name__}_{family.name}"
        # A debug kernel and the XDP front end are there for the module, and a control has none.
        if control and SLOW == 1 and not pair.PRESENT:
            _add(_controls, name + "_control", lambda f=family: test(World(f)), False)
        _add(_cases, name, lambda f=family: test(World(f)), True)
    return test


def field(test):
    """As @both, and first without the module as the control: World.on is then false."""
    return both(test, control=True)


def main():
    words = sys.argv[1:] or [""]
    chosen = [c for c in _controls + _cases if any(word in c.__name__ for word in words)]
    if not chosen:
        sys.exit(f"No case matches {' or '.join(words)}")
    ksft.ksft_run(chosen)
    from . import module

    module.ensure(False)
    module.scan_for_leaks()
    ksft.ksft_exit()
