# SPDX-License-Identifier: GPL-2.0
"""Tiny eBPF programs, put together by hand."""

import ctypes
import os
import struct

from . import module
from .harness import defer

CGROUP_SKB, SK_REUSEPORT = 8, 21
_PROG_LOAD, _PROG_ATTACH = 5, 8
_SYS_BPF = {"x86_64": 321, "aarch64": 280}[os.uname().machine]
_libc = ctypes.CDLL(None, use_errno=True)


def insn(code, dst=0, src=0, offset=0, value=0):
    return struct.pack("BBhi", code, src << 4 | dst, offset, value)


def returning(value):
    return insn(0xB7, value=value) + insn(0x95)


def _call(command, attributes):
    result = _libc.syscall(_SYS_BPF, command, attributes, len(attributes))
    module.checked(result)
    return result


def load(kind, code):
    text, licence = ctypes.create_string_buffer(code), ctypes.create_string_buffer(b"GPL")
    addresses = ctypes.addressof(text), ctypes.addressof(licence)
    fd = _call(_PROG_LOAD, struct.pack("IIQQ", kind, len(code) // 8, *addresses))
    defer(os.close, fd)
    return fd


def filter_ingress(cgroup, program):
    fd = os.open(cgroup, os.O_RDONLY)
    _call(_PROG_ATTACH, struct.pack("III", fd, program, 0))
    os.close(fd)
