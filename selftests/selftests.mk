# SPDX-License-Identifier: GPL-2.0
# Tests, linters, benchmarks and the demo. Each target does its own set-up.

KERNELS ?= 6.12 6.1 6.1-old
FUZZ_SECONDS ?= 600
OUT := build/selftests
SOURCE = $(shell tools/vm/kernel source)
TEST_CFLAGS := -g -O2 -Wall -Wextra -Werror -Wno-unused-parameter -Wno-missing-field-initializers \
	-Ikmod -Iselftests/unit -Itools/syndefctl -D_GNU_SOURCE -MMD -MP
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
TEST_LIBS := -lpcap -ljson-c

HELPERS := $(OUT)/flood $(OUT)/echo $(OUT)/crowd
UNITS := $(patsubst selftests/%.c,$(OUT)/%,$(wildcard selftests/unit/*.c))
FUZZERS := $(patsubst selftests/%.c,$(OUT)/%,$(wildcard selftests/fuzz/*.c))

# A test includes the sources that it needs, or names them on a "// SOURCES:" line.
extra = $(shell sed -n 's|^// SOURCES:||p' $<)

.PHONY: setup helpers test test-slow test-debug fuzz lint bench demo mutants

setup:
	@tools/setup

$(HELPERS): $(OUT)/%: selftests/lib/%.c | setup
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) -o $@ $< -Wl,--as-needed -lpcap

$(OUT)/unit/%: selftests/unit/%.c $(wildcard kmod/*/*.[ch] tools/syndefctl/*/*.[ch]) | setup
	@mkdir -p $(@D)
	$(CC) $(TEST_CFLAGS) $(SANITIZE) -isystem $(SOURCE)/tools/testing/selftests \
		-o $@ $(extra) $< $(TEST_LIBS)

$(OUT)/fuzz/%: selftests/fuzz/%.c $(wildcard kmod/*/*.[ch] tools/syndefctl/*/*.[ch]) | setup
	@mkdir -p $(@D)
	clang $(TEST_CFLAGS) $(SANITIZE) -fsanitize=fuzzer -o $@ $(extra) $< $(TEST_LIBS)

-include $(wildcard $(OUT)/*.d $(OUT)/*/*.d)

helpers: $(HELPERS)
	@$(MAKE) -s tools

test: helpers $(UNITS)
	selftests/run --kernels "$(KERNELS)" $(T)

test-slow: helpers
	selftests/run --kernels 6.12 --slow $(T)

test-debug: helpers
	selftests/run --kernels "debug kcsan" $(T)
	$(if $(T),,selftests/run --kernels "debug kcsan" soak_slow)

fuzz: $(FUZZERS)
	selftests/fuzz/run $(FUZZ_SECONDS) $(if $(T),$(OUT)/fuzz/$(T),$^)

lint: setup
	tools/lint

mutants: setup
	selftests/mutants/run $(T)

bench: helpers
	RULES="$(RULES)" tools/bench/run $(T)

demo: helpers
	tools/vm/module 6.12
	tools/vm/run --icount --cpus 1 tools/bench/demo.py $(if $(PCAP),"$(PCAP)")
