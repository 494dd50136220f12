// SPDX-License-Identifier: GPL-2.0
/* Is the module loaded and at work, and if not, would the kernel take it? */
#include <libkmod.h>
#include <stdio.h>
#include <string.h>

#include "client/snapshot.h"
#include "commands/check.h"
#include "output/describe.h"

#define SECURE_BOOT	"/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
#define LOCKDOWN	"/sys/kernel/security/lockdown"
#define SIG_ENFORCE	"/sys/module/module/parameters/sig_enforce"

/* What modinfo would print of the file that modprobe would load; NULL if there is none. */
static struct json_object *installed_module(void)
{
	struct kmod_ctx *kmod = must(kmod_new(NULL, NULL));
	struct kmod_list *fields = NULL, *field;
	struct kmod_module *module = NULL;
	struct json_object *info = NULL;

	if (!kmod_module_new_from_name(kmod, "syndef", &module) &&
	    kmod_module_get_info(module, &fields) > 0) {
		info = must(json_object_new_object());
		kmod_list_foreach(field, fields)
			put_string(info, kmod_module_info_get_key(field),
				   kmod_module_info_get_value(field));
	}
	kmod_module_info_free_list(fields);
	kmod_module_unref(module);
	kmod_unref(kmod);
	return info;
}

static bool secure_boot(void)
{
	FILE *file = fopen(SECURE_BOOT, "re");
	struct { uint8_t attributes[4], value; } variable;
	bool on;

	if (!file)
		return false;
	on = fread(&variable, sizeof(variable), 1, file) && variable.value;
	fclose(file);
	return on;
}

/* Why the kernel takes only signed modules, or NULL if it takes any. */
static const char *signature_demand(void)
{
	struct words lockdown = file_line(LOCKDOWN);

	if (*lockdown.text && !strstr(lockdown.text, "[none]"))
		return secure_boot() ? "Secure Boot" : "Kernel lockdown";
	if (*file_line(SIG_ENFORCE).text == 'Y')
		return secure_boot() ? "Secure Boot" : "module.sig_enforce";
	return NULL;
}

/* Only root sees the kernel's own keys. */
static bool kernel_has_key(const char *signer)
{
	FILE *keys = fopen("/proc/keys", "re");
	bool found = false;
	char line[512];

	if (!keys)
		return false;
	while (!found && fgets(line, sizeof(line), keys))
		found = strstr(line, " asymmetri") && strstr(line, signer);
	fclose(keys);
	return found;
}

static void check_signing(struct exam *exam, struct json_object *installed)
{
	const char *demand = signature_demand(), *signer = get_string(installed, "signer");

	if (!demand) {
		find(exam, LEVEL_OK, "signing", "Secure Boot is %s, and unsigned modules may load.",
		     secure_boot() ? "on" : "off");
		return;
	}
	if (*signer && kernel_has_key(signer)) {
		find(exam, LEVEL_OK, "signing",
		     "%s demands signed modules, and the kernel has a key called '%s'.", demand,
		     signer);
		return;
	}
	find(exam, exam->now ? LEVEL_WARNING : LEVEL_PROBLEM, "signing",
	     "%s demands signed modules, and syndef %s.", demand,
	     *signer ? words("is signed by '%s', which is not in /proc/keys", signer).text :
		       "is not signed");
	advise(exam, "Enrol DKMS's key with '%s', reboot, and confirm at the console.",
	       "mokutil --import /var/lib/dkms/mok.pub");
}

static void check_unloaded(struct exam *exam, struct json_object *installed)
{
	if (sysctl_number("kernel/modules_disabled") == 1) {
		find(exam, LEVEL_PROBLEM, "module",
		     "Not loaded, and kernel.modules_disabled is 1.");
		advise(exam, "Reboot, and load syndef before that is set.");
	} else if (!installed) {
		find(exam, LEVEL_PROBLEM, "module",
		     "Not loaded, and not installed for this kernel.");
		advise(exam, "Install syndef-dkms and this kernel's headers; see 'dkms status'.");
	} else {
		find(exam, LEVEL_NOTE, "module", "Version %s is installed but not loaded.",
		     get_string(installed, "version"));
		advise(exam, "To watch without acting: modprobe syndef mode=observe");
	}
}

static void check_loaded(struct exam *exam, struct json_object *installed)
{
	find(exam, snapshot_protects(exam->now) ? LEVEL_OK : LEVEL_WARNING, "module",
	     "Version %s is loaded and %s.", get_string(exam->now, "version"),
	     headline_words(exam->now).text);
	if (!snapshot_protects(exam->now))
		advise(exam, "To act on floods: sysctl net.syndef.mode=auto");
	if (member(exam->now, "reason"))
		find(exam, LEVEL_PROBLEM, "module", "Degraded: %s",
		     get_string(exam->now, "reason"));

	if (installed &&
	    !string_is(installed, "srcversion", file_line("/sys/module/syndef/srcversion").text)) {
		find(exam, LEVEL_NOTE, "module", "Another build, of version %s, is installed.",
		     get_string(installed, "version"));
		advise(exam, "To change over to it: systemctl reload syndef");
	}
}

void check_module(struct exam *exam)
{
	struct json_object *installed = installed_module();

	if (exam->now)
		check_loaded(exam, installed);
	else
		check_unloaded(exam, installed);
	check_signing(exam, installed);
	if (strstr(file_line(LOCKDOWN).text, "[confidentiality]"))
		find(exam, LEVEL_NOTE, "signing",
		     "Confidentiality lockdown keeps this host's keys from any gateway.");
	json_object_put(installed);
}
