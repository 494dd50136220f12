#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Seeded rule sets in ClassBench's format, blocklists, and packets drawn from rules."""

import argparse
import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address

ICMP, TCP, UDP = 1, 6, 17
FIN, SYN, RST, ACK = 0x01, 0x02, 0x04, 0x10
ALL_PORTS = (0, 65535)
SERVICES = (22, 25, 53, 80, 123, 161, 443, 993, 1433, 1521, 3306, 5432, 8080)
REGISTRIES = (0x2400, 0x2600, 0x2800, 0x2A00, 0x2C00)
STYLES = ("acl", "fw")


@dataclass(frozen=True)
class Packet:
    src: IPv4Address
    dst: IPv4Address
    sport: int
    dport: int
    proto: int
    flags: int  # or an ICMP type

    @property
    def is_syn(self) -> bool:
        return self.proto == TCP and self.flags & (SYN | ACK) == SYN


@dataclass(frozen=True)
class Rule:
    src: IPv4Network
    dst: IPv4Network
    sports: tuple[int, int]
    dports: tuple[int, int]
    proto: int  # 0 for any
    flags: int = 0
    flags_mask: int = 0

    @classmethod
    def parse(cls, line: str) -> "Rule":
        src, dst, *rest = line.lstrip("@").replace(":", " ").split()
        ports = [int(port) for port in rest[:4]]
        masked = [int(part, 16) for column in rest[4:] for part in column.split("/")] + [0, 0]
        return cls(
            IPv4Network(src, strict=False),
            IPv4Network(dst, strict=False),
            (ports[0], ports[1]),
            (ports[2], ports[3]),
            masked[0] & masked[1],
            masked[2] >> 8,
            masked[3] >> 8,
        )

    def __str__(self) -> str:
        return (
            f"@{self.src}\t{self.dst}\t{self.sports[0]} : {self.sports[1]}\t"
            f"{self.dports[0]} : {self.dports[1]}\t"
            f"0x{self.proto:02x}/0x{0xFF if self.proto else 0:02X}\t"
            f"0x{self.flags << 8:04x}/0x{self.flags_mask << 8:04x}"
        )

    def draw(self, rng: random.Random) -> Packet:
        """A packet that matches: a SYN unless the rule asks for something else."""
        return Packet(
            self.src[rng.randrange(self.src.num_addresses)],
            self.dst[rng.randrange(self.dst.num_addresses)],
            rng.randint(*self.sports),
            rng.randint(*self.dports),
            self.proto or TCP,
            self.flags if self.flags & (FIN | RST) else SYN & ~self.flags_mask | self.flags,
        )


def _network(rng: random.Random, sites: Sequence[int], lengths: Sequence[int]) -> IPv4Network:
    """Real rules cluster in a few sites, and in a few subnets of each."""
    address = rng.choice(sites) | int(rng.expovariate(0.1)) % 256 << 8 | rng.randrange(256)
    return IPv4Network((address, rng.choice(lengths)), strict=False)


def _ports(rng: random.Random, wild: float) -> tuple[int, int]:
    if rng.random() < wild:
        return rng.choice((ALL_PORTS, ALL_PORTS, ALL_PORTS, (1024, 65535)))
    port = rng.choice(SERVICES) if rng.random() < 0.7 else rng.randrange(1024, 60000)
    return port, port + rng.choice((0, 0, 0, 0, 9, 99))


def _rule(rng: random.Random, style: str, sites: Sequence[int]) -> Rule:
    hosts, subnets, wild = (32, 32, 32, 31, 30), (22, 23, 24, 28), (0, 0, 1, 2)
    src, dst = rng.choices(
        [(hosts, hosts), (subnets, hosts), (hosts, subnets), (wild, hosts), (hosts, wild)],
        (70, 14, 14, 1, 1) if style == "acl" else (10, 3, 3, 60, 24),
    )[0]
    proto = rng.choices((TCP, UDP, ICMP, 0), (88, 2, 3, 7) if style == "acl" else (60, 33, 5, 2))[0]
    networks = _network(rng, sites, src), _network(rng, sites, dst)
    if proto not in (TCP, UDP):
        return Rule(*networks, ALL_PORTS, ALL_PORTS, proto)
    ports = ALL_PORTS if style == "acl" else _ports(rng, 0.8), _ports(rng, 0.3)
    if proto == TCP and style == "fw":
        return Rule(*networks, *ports, TCP, SYN, SYN | ACK)
    return Rule(*networks, *ports, proto)


def rules(style: str, count: int, seed: int = 1) -> list[Rule]:
    """An access list names both ends. Most of a firewall's rules leave one end open."""
    rng = random.Random(seed)
    sites = [rng.randrange(11 << 8, 126 << 8) << 16 for _ in range(24)]
    return [_rule(rng, style, sites) for _ in range(count)]


def read_rules(path: str) -> list[Rule]:
    with open(path, encoding="ascii") as file:
        found = [Rule.parse(line) for line in file if line.startswith("@")]
    if not found:
        raise ValueError(f"{path} has no ClassBench rules")
    return found


def packets(drawn_from: Sequence[Rule], count: int, seed: int = 1) -> list[Packet]:
    rng = random.Random(seed)
    return [rng.choice(drawn_from).draw(rng) for _ in range(count)]


def blocklist(count: int, v6: bool = False, seed: int = 1) -> Iterator[str]:
    """Prefixes too scattered to merge. Those of IPv6 lie in the registries' five /12s."""
    rng = random.Random(seed)
    for _ in range(count):
        if v6:
            address = rng.choice(REGISTRIES) << 112 | rng.getrandbits(52) << 64
            yield f"{IPv6Address(address)}/64"
        else:
            length = rng.choice((32, 32, 32, 28, 24))
            address = rng.randrange(11 << 24, 127 << 24) >> (32 - length) << (32 - length)
            yield f"{IPv4Address(address)}/{length}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=(*STYLES, "blocklist", "blocklist6"))
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.kind in STYLES:
        lines: Iterator[str] = map(str, rules(args.kind, args.count, args.seed))
    else:
        lines = blocklist(args.count, args.kind == "blocklist6", args.seed)
    sys.stdout.writelines(f"{line}\n" for line in lines)


if __name__ == "__main__":
    main()
