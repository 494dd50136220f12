# SPDX-License-Identifier: GPL-2.0
"""Making and reading TCP packets, with none of the module's code."""

import socket
import struct
from dataclasses import dataclass, field, replace

FIN, SYN, RST, PSH, ACK, ECE, CWR, AE = 1, 2, 4, 8, 16, 64, 128, 256
NOP, SACK_OK = b"\1", b"\4\2"


def mss(size):
    return struct.pack("!BBH", 2, 4, size)


def wscale(shift):
    return bytes([3, 3, shift])


def timestamp(value, echo=0):
    return struct.pack("!BBII", 8, 10, value, echo)


LINUX_OPTIONS = mss(1460) + SACK_OK + timestamp(1000) + NOP + wscale(7)


def checksum(data):
    return 0xFFFF - (int.from_bytes(data + b"\0" * (len(data) % 2), "big") - 1) % 0xFFFF - 1


def _packed(address):
    return socket.inet_pton(socket.AF_INET6 if ":" in address else socket.AF_INET, address)


@dataclass
class Packet:
    src: str
    dst: str
    sport: int = 40000
    dport: int = 80
    flags: int = SYN
    seq: int = 1000
    ack: int = 0
    window: int = 64240
    options: bytes = b""
    data: bytes = b""
    ttl: int = 64
    tos: int = 0
    extended: bool = False  # with an IPv4 option, or an IPv6 destination options header
    valid: bool = field(default=True, compare=False)  # its checksums

    but = replace

    def _pseudo(self, length):
        return _packed(self.src) + _packed(self.dst) + struct.pack("!HH", 6, length)

    def tcp(self):
        options = self.options + b"\0" * (-len(self.options) % 4)
        numbers = self.seq % 2**32, self.ack % 2**32, (20 + len(options)) << 10 | self.flags
        head = struct.pack("!HHIIHH", self.sport, self.dport, *numbers, self.window)
        rest = b"\0\0" + options + self.data
        check = checksum(self._pseudo(18 + len(rest)) + head + rest)
        return head + struct.pack("!H", check if self.valid else check ^ 0x0101) + rest

    def ip(self, payload, offset=None, more=False):
        """Wrap any payload; with an offset, as a fragment."""
        addresses = _packed(self.src) + _packed(self.dst)
        if ":" in self.src:
            proto = 6
            if offset is not None:
                payload = struct.pack("!BxHI", proto, offset | more, self.sport) + payload
                proto = 44
            if self.extended:
                payload, proto = bytes([proto, 0, 1, 4, 0, 0, 0, 0]) + payload, 60
            first = 6 << 28 | self.tos << 20
            return struct.pack("!IHBB", first, len(payload), proto, self.ttl) + addresses + payload
        extra = NOP * 4 * self.extended
        frag = 0x4000 if offset is None else offset // 8 | more << 13
        size = 20 + len(extra)
        lengths = 0x40 | size // 4, self.tos, size + len(payload)
        head = struct.pack("!BBHHHBB", *lengths, self.sport, frag, self.ttl, 6)
        rest = addresses + extra
        return head + struct.pack("!H", checksum(head + rest)) + rest + payload

    def __bytes__(self):
        return self.ip(self.tcp())

    def fragments(self, first):
        tcp = self.tcp()
        return [self.ip(tcp[:first], 0, True), self.ip(tcp[first:], first)]

    def option(self, kind):
        """The body of an option, or None."""
        rest = self.options
        while rest and rest[0]:
            size = 1 if rest[0] == 1 else rest[1]
            if rest[0] == kind:
                return rest[2:size]
            rest = rest[size:]
        return None

    def answer(self, **changes):
        """The ACK that completes the handshake of this SYN-ACK."""
        stamps = self.option(8)
        options = NOP * 2 + timestamp(2000, int.from_bytes(stamps[:4], "big")) if stamps else b""
        ack = Packet(self.dst, self.src, self.dport, self.sport, ACK, self.ack, self.seq + 1)
        return ack.but(**{"options": options, **changes})


def parse(ip):
    """A Packet, or None if this is not plain TCP."""
    if ip[0] >> 4 == 6:
        first, length, proto, ttl = struct.unpack_from("!IHBB", ip)
        family, src, dst, tcp = socket.AF_INET6, ip[8:24], ip[24:40], ip[40 : 40 + length]
        tos, valid = first >> 20 & 255, True
    else:
        size, tos, ttl, proto = (ip[0] & 15) * 4, ip[1], ip[8], ip[9]
        family, src, dst = socket.AF_INET, ip[12:16], ip[16:20]
        tcp, valid = ip[size : int.from_bytes(ip[2:4], "big")], not checksum(ip[:size])
    if proto != 6 or len(tcp) < 20:
        return None
    sport, dport, seq, ack, offset, flags, window = struct.unpack_from("!HHIIBBH", tcp)
    ends = socket.inet_ntop(family, src), socket.inet_ntop(family, dst), sport, dport
    end, flags = offset >> 4 << 2, flags | offset << 8 & AE
    packet = Packet(*ends, flags, seq, ack, window, tcp[20:end], tcp[end:], ttl, tos)
    packet.valid = valid and not checksum(packet._pseudo(len(tcp)) + tcp)
    return packet
