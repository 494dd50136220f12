#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
# kernels: 6.12
"""What syndef.service runs. "make test-package" runs it under systemd itself."""

import os
import re
import signal
import subprocess
from pathlib import Path

from lib import module
from lib.harness import case, contains, defer, eq, main, true
from lib.world import World, echoes

SERVICE = module.TOP / "tools/packaging/libexec/service"
MODULES = Path("/lib/modules", os.uname().release)
SETTINGS, POLICY = Path("/etc/sysctl.d/60-syndef.conf"), Path("/etc/syndef/policy")
SRCVERSION = Path("/sys/module/syndef/srcversion")
IMAGE = Path(os.environ["SYNDEF_KO"]).read_bytes()

os.environ["PATH"] += ":" + os.path.dirname(module.CTL)


def write(path, text):
    path.write_text(text + "\n")
    defer(path.unlink, missing_ok=True)


def service(w, verb):
    return w.server.run(SERVICE, verb, check=False)


def starts_with_its_settings(w):
    example = (SERVICE.parents[1] / "examples/60-syndef.conf").read_text()
    defaults = dict(re.findall(r"^#net\.syndef\.(\w+) = (\w+)$", example, re.M))
    eq(service(w, "start").returncode, 0)
    knobs = os.listdir("/proc/sys/net/syndef")
    eq({name: w.server.sysctl("syndef/" + name) for name in knobs}, defaults)

    write(SETTINGS, "net.syndef.hold_ms = 4321")
    write(POLICY, "drop from 203.0.113.0/24")
    eq(service(w, "reload").returncode, 0)
    eq((w.server.sysctl("syndef/hold_ms"), w.server.status()["policy_rules"]), ("4321", "1"))

    for path, text in (SETTINGS, "net.syndef.mode = on"), (POLICY, "drop form 203.0.113.0/24"):
        good = path.read_text()
        path.write_text(text + "\n")
        done = service(w, "reload")
        eq((done.returncode, "was refused" in done.stderr), (1, True))
        eq((w.server.status()["mode"], w.server.status()["policy_rules"]), ("auto", "1"))
        path.write_text(good)


def upgrades_without_breaking_a_connection(w):
    w.server.set(mode="always")
    eq(w.served(3), 3)
    sock = w.connect()
    true(echoes(sock))
    service(w, "reload")
    true(w.server.stats()["cookie_accepted"], "the same module is left alone")

    old = SRCVERSION.read_bytes().strip()
    (MODULES / "syndef.ko").write_bytes(IMAGE.replace(old, old[::-1]))
    contains("systemctl reload", " ".join(w.server.ctl("check", check=False).stdout.split()))
    eq(service(w, "reload").returncode, 0)
    eq((SRCVERSION.read_bytes().strip(), w.server.status()["mode"]), (old[::-1], "always"))
    eq((w.server.sysctl("syndef/hold_ms"), w.server.status()["policy_rules"]), ("4321", "1"))
    true(echoes(sock))


def stops_once_its_cookies_have_expired(w):
    eq(w.served(3), 3)
    stopping = w.server.start(SERVICE, "stop", stdout=subprocess.PIPE, start_new_session=True)
    contains("cookies to expire", stopping.stdout.readline())
    eq((w.served(3), w.server.status()["state"], stopping.poll()), (3, "off", None))
    os.killpg(stopping.pid, signal.SIGTERM)
    stopping.wait()

    module.ensure(False)
    module.load("mode=off")
    eq(service(w, "stop").returncode, 0)
    true(not module.loaded())


def field_21_the_kernel_rejects_it(w):
    enforce = Path("/sys/module/module/parameters/sig_enforce")
    signing = enforce.exists()
    (enforce if signing else Path("/proc/sys/kernel/modules_disabled")).write_text("1")
    done = service(w, "start")
    eq((done.returncode, module.loaded()), (1, False))
    for words in "NOT PROTECTED", "mokutil" if signing else "modules_disabled":
        contains(words, done.stderr)
    contains("\nsyndef_protected 0\n", w.server.ctl("metrics").stdout)
    eq(w.served(10), 10)


@case
def life_of_the_service():
    w = World(initial=True)
    # From here on modprobe knows only syndef, which keeps depmod quick.
    MODULES.unlink()
    MODULES.mkdir()
    (MODULES / "syndef.ko").write_bytes(IMAGE)
    w.server.run("depmod")
    POLICY.parent.mkdir(exist_ok=True)
    module.ensure(False)
    w.serve()

    starts_with_its_settings(w)
    upgrades_without_breaking_a_connection(w)
    stops_once_its_cookies_have_expired(w)
    field_21_the_kernel_rejects_it(w)


main()
