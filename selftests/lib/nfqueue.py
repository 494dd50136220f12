# SPDX-License-Identifier: GPL-2.0
"""The user-space end of NFQUEUE number 0."""

import socket
import struct


class Queue:
    """An NFQUEUE reader that accepts what it is told to."""

    def __init__(self, ns):
        self.sock = ns.socket(socket.AF_NETLINK, socket.SOCK_RAW, 12)
        self.sock.settimeout(0.2)
        self.tell(2, 1, b"\1\0\0\0")  # bind
        self.tell(2, 2, b"\0\0\0\0\1\0\0\0")  # copy the metadata

    def tell(self, message, attribute, value):
        body = struct.pack("!4x") + struct.pack("HH", 4 + len(value), attribute) + value
        self.sock.send(struct.pack("IHHII", 16 + len(body), 3 << 8 | message, 1, 0, 0) + body)

    def accept_all(self):
        self.tell(3, 2, struct.pack("!II", 1, 2**31 - 1))
