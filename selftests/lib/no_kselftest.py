# SPDX-License-Identifier: GPL-2.0
"""The little that the demo needs of kselftest's harness, for hosts with no kernel source."""

import functools

_undo = []


def defer(function, *arguments):
    _undo.append(functools.partial(function, *arguments))


def ksft_flush_defer():
    while _undo:
        _undo.pop()()
