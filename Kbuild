# SPDX-License-Identifier: GPL-2.0
obj-m := syndef.o
syndef-y := $(addprefix kmod/, \
	main.o net.o tables.o hook.o lib/packet.o policy.o lib/policy_tree.o \
	detect.o attack.o service.o sample.o lib/shed.o lib/known.o notes.o handshake.o \
	syn.o plan.o retransmit.o scout.o sweep.o challenge.o limit.o lib/cookie.o lib/build.o \
	listener.o portrait.o route.o spans.o reply.o \
	segment.o gate.o replay.o stray.o conntrack.o gateway.o flows.o secrets.o symbol.o \
	counters.o sysctl.o proc.o netlink.o netlink_policy.o netlink_gateway.o \
	explain.o compat/kernel.o)

ccflags-y := -I$(src)/kmod -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'

quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $< $(abspath $(objtree))/Module.symvers $(CC) $(NOSTDINC_FLAGS) \
		  $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) $(KBUILD_CFLAGS) \
		  -DKBUILD_MODNAME='"syndef"' >$@

$(obj)/kmod/compat/features.h: $(src)/kmod/compat/probe $(objtree)/Module.symvers FORCE
	$(call if_changed,probe)

$(addprefix $(obj)/,$(syndef-y)): $(obj)/kmod/compat/features.h

targets += kmod/compat/features.h
