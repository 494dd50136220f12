# SPDX-License-Identifier: GPL-2.0
"""SipHash-2-4, to check exported keys without the module's help."""

import struct

_MASK = 2**64 - 1


def _rounds(v, count):
    for _ in range(count):
        for a, b, turn in (0, 1, 13), (2, 3, 16), (0, 3, 21), (2, 1, 17):
            v[a] = (v[a] + v[b]) & _MASK
            v[b] = (v[b] << turn | v[b] >> 64 - turn) & _MASK ^ v[a]
            if b == 1:
                v[a] = (v[a] << 32 | v[a] >> 32) & _MASK


def siphash(key, data):
    start = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
    v = [word ^ key[i % 2] for i, word in enumerate(start)]
    padded = data + bytes(7 - len(data) % 8) + bytes([len(data) % 256])
    for (word,) in struct.iter_unpack("<Q", padded):
        v[3] ^= word
        _rounds(v, 2)
        v[0] ^= word
    v[2] ^= 0xFF
    _rounds(v, 4)
    return v[0] ^ v[1] ^ v[2] ^ v[3]
