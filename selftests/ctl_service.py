#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
# kernels: 6.12
"""What syndef.service runs. "make test-package" runs it under systemd itself."""

import json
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


def findings(w, topic):
    found = json.loads(w.server.ctl("check", "--json", check=False).stdout)
    ours = [finding for finding in found if finding["topic"] == topic]
    return " ".join(f"{f['level']}: {f['text']} {f.get('advice', '')}" for f in ours)


def check_sees_what_modprobe_leaves_out(w):
    module.ensure(False)
    w.server.run("modprobe", "syndef")
    contains(f"problem: {POLICY} has 1 rule, but no policy is loaded", findings(w, "policy"))
    contains(f"warning: {SETTINGS}:1 sets net.syndef.hold_ms to '4321'", findings(w, "settings"))
    w.server.ctl("policy", "load", "-", input="drop from 203.0.113.0/25\n")
    contains("warning: The rules in force are not those", findings(w, "policy"))
    eq(service(w, "start").returncode, 0)
    eq([findings(w, topic)[:3] for topic in ("policy", "settings")], ["ok:"] * 2)


def names_a_setting_that_is_ignored(w):
    later = SETTINGS.with_name("70-later.conf")
    write(later, "")
    for text, words in {
        "net.syndef.mod = observe": "Did you mean 'net.syndef.mode = observe'",
        "# mine\r\nnet.sydnef.mode=observe\r": f"{later}:2: 'net.sydnef.mode' is not a setting",
        "syndef/Mode = observe": "'syndef.Mode' is not a setting",
        "net.syndef.mode observe": "'net.syndef.mode observe' is not a setting",
        "net.syndef.mode\N{NO-BREAK SPACE}= observe": "sets net.syndef.mode to 'observe', but",
    }.items():
        later.write_text(text + "\n")
        w.server.ctl("policy", "flush")
        done = service(w, "reload")
        eq((done.returncode, w.server.status()["policy_rules"]), (1, "1"), text)
        contains(words, " ".join(done.stderr.split()))

    later.write_text("""net/syndef/hold_ms = 04096
        ; net.syndef.mod = observe
        -net.syndef.of_a_later_release = 1
        net.ipv4.conf.syndef0.forwarding = 1\n""")
    eq((service(w, "reload").returncode, w.server.sysctl("syndef/hold_ms")), (0, "4096"))
    later.unlink()


def removes_the_rules_of_a_deleted_policy(w):
    good = POLICY.read_text()
    POLICY.unlink()
    contains(f"there is no {POLICY}", findings(w, "policy"))
    contains("its rules are removed", service(w, "reload").stdout)
    eq(w.server.status()["policy_rules"], "0")

    w.server.ctl("policy", "load", "-", input=good)
    contains("loaded by hand stays", service(w, "reload").stdout)
    POLICY.symlink_to("nowhere")
    eq((service(w, "reload").returncode, w.server.status()["policy_rules"]), (1, "1"))
    POLICY.unlink()
    POLICY.write_text(good)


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
    check_sees_what_modprobe_leaves_out(w)
    names_a_setting_that_is_ignored(w)
    removes_the_rules_of_a_deleted_policy(w)
    upgrades_without_breaking_a_connection(w)
    stops_once_its_cookies_have_expired(w)
    field_21_the_kernel_rejects_it(w)


main()
