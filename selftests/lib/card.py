# SPDX-License-Identifier: GPL-2.0
"""A scene that can be overloaded: the server has a real card, with crowd.c at its far end.

The guest must be started with "tools/vm/run --card". On a veth the sender runs the receiver's
code, so nothing ever overflows. Here the flood comes from the host, at its own pace.
"""

import functools
import os
import resource
import select
import subprocess
import tty
from collections import namedtuple
from pathlib import Path

from . import module
from .harness import SLOW, defer
from .netns import Netns
from .world import NOBODY_MAC, V4, World

FLOODS = "capture", "lookalike", "random"

# The clients served within 200 ms and at all; and the packets a second that were sent to the
# card, that found room in its queue, and that came back.
Tally = namedtuple("Tally", "prompt served offered queued replies")


@functools.cache
def _control_line():
    subprocess.run(["modprobe", "virtio_net", "napi_tx=0"], check=True)
    card = Path("/sys/class/net/eth0")
    if not card.exists():
        raise RuntimeError("this guest was not started with --card")
    # A real card moderates its interrupts. This one raises one for each packet, which would cost
    # more than any defence, so while it is busy it is polled every millisecond instead.
    (card / "gro_flush_timeout").write_text("1000000")
    (card / "napi_defer_hard_irqs").write_text("2")
    # Softirqs are charged to the task that they interrupt, so at the usual priority a flood would
    # leave the test and its echo server hardly any turns.
    os.setpriority(os.PRIO_PROCESS, 0, -20)
    # A client whose last packet is lost leaves its socket open in the echo server.
    resource.setrlimit(resource.RLIMIT_NOFILE, (65536, 65536))
    fd = os.open("/dev/ttyS2", os.O_RDWR | os.O_NOCTTY)
    tty.setraw(fd)
    return fd


def _ask(command, seconds=0):
    fd, answer = _control_line(), b""
    os.write(fd, command.encode() + b"\n")
    while not answer.endswith(b"\n"):
        if not select.select([fd], [], [], seconds + 30 * SLOW)[0]:
            raise TimeoutError(f"the load generator did not answer '{command}'")
        answer += os.read(fd, 256)
    if answer == b"refused\n":
        raise ValueError(f"the load generator refused '{command}'")
    return answer.split()


class CardWorld(World):
    """A World with no outside: it has the server, listen() and serve(), for IPv4 and port 80."""

    def __init__(self):
        _control_line()
        self.f, self.on, self.server = V4, module.loaded(), Netns()
        move = "ip", "link", "set", "eth0", "netns", self.server.name, "name", "wan0"
        subprocess.run(move, check=True)
        defer(self.server.ip, "link set wan0 down\nlink set wan0 netns 1 name eth0")
        self.server.ip(f"""link set lo up
            link set wan0 up
            addr add {V4.server}/{V4.length} dev wan0
            neigh add {V4.nobody} lladdr {NOBODY_MAC} dev wan0
            route add default via {V4.nobody}""")
        self.server.set(mode="auto")

    def load(self, rate, flood="lookalike", seconds=60):
        """Flood the card with this many SYNs a second from now on. A rate of 0 stops the flood."""
        _ask(f"flood {flood} {rate:.0f} {seconds}")
        # Deferred calls run last first, so the flood ends before the slow clearing up starts.
        if rate:
            defer(self.load, 0)

    def clients(self, count=200, seconds=4):
        """New clients, 200 a second, each try an echo for this long. With none, only count."""
        answer = _ask(f"visit {count} {seconds * 1000:.0f}", count / 200 + seconds)
        prompt, served, *packets, nanoseconds = map(int, answer)
        return Tally(prompt, served, *(n * 1e9 / max(nanoseconds, 1) for n in packets))
