# SPDX-License-Identifier: GPL-2.0
"""What the tests, the benchmarks and the demo share. It runs only in a test guest."""
