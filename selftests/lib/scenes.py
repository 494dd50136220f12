# SPDX-License-Identifier: GPL-2.0
"""Larger scenes, built on a World."""

from .netns import Netns
from .world import NOBODY_MAC, for_both, forward

BACK_MAC = "02:00:00:00:00:0b"


def add_way_back(w, backend):
    """Replies go straight to the clients, and not through the World's server."""
    backend.ip(
        f"link add back up type veth peer back netns {w.outside.name} address {BACK_MAC}\n"
        + for_both("neigh add {f.outside} lladdr {mac} dev back", mac=BACK_MAC)
        + "\n"
        + for_both("route add {f.clients} via {f.outside} dev back onlink")
    )
    w.outside.ip("link set back up")


def one_way(w):
    backend = w.backend()
    add_way_back(w, backend)
    return backend


class Fleet:
    """The World's server as a plain router that spreads traffic over gateways.

    outside -- router -- gateways -- switch -- server -- back to outside
    """

    def __init__(self, w, count):
        self.w, self.server = w, Netns()
        self.gateways = [Netns() for _ in range(count)]
        w.server.set(mode="off")
        forward(w.server)
        for family in "ipv4", "ipv6":
            w.server.sysctl(f"{family}/fib_multipath_hash_policy", 1)
        self.server.ip(
            "link set lo up\nlink add in address 02:00:00:00:01:00 up type bridge\n"
            + for_both("addr add {f.backend}/{f.length} dev in")
            + "\n"
            + for_both("neigh add {f.router} lladdr {mac} dev in", mac=NOBODY_MAC)
            + "\n"
            + for_both("route add {any} via {f.router}")
        )
        add_way_back(w, self.server)
        self.server.ip(for_both("route add {f.outside} dev back"))
        self._join(w.server, "direct")
        for n, gateway in enumerate(self.gateways):
            forward(gateway)
            mac = f"02:00:00:00:02:{n:02x}"
            w.server.ip(
                f"link add gw{n} up type veth peer in address {mac} netns {gateway.name}\n"
                + for_both("neigh add {f.router} lladdr {mac} dev gw{n}", mac=mac, n=n)
            )
            router = w.server.run("ip", "-br", "link", "show", f"gw{n}").stdout.split()[2]
            gateway.ip(
                "link set lo up\nlink set in up\n"
                + for_both("neigh add {f.server} lladdr {mac} dev in", mac=router)
                + "\n"
                + for_both("route add {any} via {f.server} dev in onlink")
            )
            self._join(gateway, "out")
            gateway.set(mode="auto")
        self.steer([])
        w.settle(w.outside, w.f.backend)

    def _join(self, ns, link):
        port = f"p{ns.fd}"
        ns.ip(
            f"link add {link} up type veth peer {port} netns {self.server.name}\n"
            + for_both("neigh add {f.backend} lladdr 02:00:00:00:01:00 dev {link}", link=link)
            + "\n"
            + for_both("route add {f.backend} dev {link}", link=link)
        )
        self.server.ip(f"link set {port} master in up")

    def protect(self):
        for gateway in self.gateways:
            self.w.protect(self.server, gateway=gateway)

    def steer(self, members):
        """Route the server's address through these gateways, or through none."""
        f = self.w.f
        hops = " ".join(f"nexthop via {f.router} dev gw{n} onlink" for n in members)
        if members:
            self.w.server.ip(f"route replace {f.backend} {hops}")
        else:
            self.w.server.ip(f"route replace {f.backend} dev direct")
