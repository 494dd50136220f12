// SPDX-License-Identifier: GPL-2.0
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/xdp.h"
#include "commands/args.h"
#include "commands/commands.h"
#include "output/describe_link.h"
#include "output/json.h"
#include "output/print.h"

static const char * const front_end_names[] = { "detached", "attached", "paused" };

static void need_rights(void)
{
	if (geteuid())
		fail_with(EXIT_DENIED, "only root may see or change a link's XDP programs");
}

static const struct link *find_link(const struct snapshot *now, const char *name)
{
	char usual[IF_NAMESIZE];

	/* It may be an alternative name. */
	if (if_indextoname(if_nametoindex(name), usual)) {
		array_for_each(link, &now->links) {
			if (!strcmp(link->name, usual))
				return link;
		}
	}
	fail("there is no link '%s'", name);
}

static void link_json(struct json_object *entry, const struct link *link,
		      const struct link_programs *programs)
{
	put_string(entry, "link", link->name);
	put_string(entry, "state", front_end_names[programs->front_end]);
	put_bool(entry, "native", link->native_xdp);
	put_string(entry, "obstacle", *link->obstacle ? link->obstacle : NULL);
	put_bool(entry, "answers", !*link->obstacle && link->replies_direct);
	put_string(entry, "other_programs", *programs->others.text ? programs->others.text : NULL);
}

static void print_link(const struct link *link, const struct link_programs *programs)
{
	printf("%-16s %-9s %-7s %s\n", link->name, front_end_names[programs->front_end],
	       link->native_xdp ? "yes" : "no", *programs->others.text ? programs->others.text : "-");
	if (programs->front_end == FRONT_END_ATTACHED && link_shortfall(link))
		say(2, "%s", link_shortfall(link));
}

static bool is_named(const struct snapshot *now, const struct link *link, char **names)
{
	for (char **name = names; *name; name++)
		if (find_link(now, *name) == link)
			return true;
	return false;
}

static void show_links(const struct snapshot *now, char **names)
{
	struct json_object *list = json_wanted ? new_array() : NULL;

	if (!list)
		printf("%-16s %-9s %-7s %s\n", "LINK", "FRONT END", "NATIVE", "OTHER PROGRAMS");
	array_for_each(link, &now->links) {
		struct link_programs programs;

		if (*names ? !is_named(now, link, names) : !strcmp(link->name, "lo"))
			continue;
		programs = xdp_programs(if_nametoindex(link->name));
		if (list)
			link_json(append_object(list), link, &programs);
		else
			print_link(link, &programs);
	}
	if (list)
		print_json(list);
	else if (xdp_lack(now))
		say(0, "The front end is not available: %s.", xdp_lack(now));
}

/* A typing mistake anywhere changes nothing. */
static struct snapshot *look_at(char **names)
{
	struct snapshot *now;

	need_rights();
	now = snapshot_take();
	for (char **name = names; *name; name++)
		find_link(now, *name);
	return now;
}

static int finish(struct snapshot *now, char **names, bool ok)
{
	if (json_wanted)
		show_links(now, names);
	snapshot_free(now);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int xdp_list(int argc, char **argv)
{
	char **names = operands(argc, argv, 0, INT_MAX, "xdp list [LINK...]");
	struct snapshot *now = look_at(names);

	if (!json_wanted)
		show_links(now, names);
	return finish(now, names, true);
}

static bool attach_to(const struct snapshot *now, const struct link *link)
{
	const char *problem = xdp_lack(now);

	if (!problem && !link->native_xdp)
		problem = "its driver has no native XDP mode";
	problem = problem ?: xdp_change(if_nametoindex(link->name), FRONT_END_ATTACHED);
	if (problem)
		complain("cannot attach to %s: %s; the netfilter hook still protects it", link->name,
			 problem);
	else if (link_shortfall(link))
		complain("attached to %s. %s", link->name, link_shortfall(link));
	return !problem;
}

static int xdp_attach(int argc, char **argv)
{
	char **names = operands(argc, argv, 1, INT_MAX, "xdp attach LINK...");
	struct snapshot *now = look_at(names);
	bool ok = true;

	for (char **name = names; *name; name++)
		ok &= attach_to(now, find_link(now, *name));
	return finish(now, names, ok);
}

static bool withdraw_from(const char *name, enum front_end wanted)
{
	unsigned int ifindex = if_nametoindex(name);
	const char *problem = xdp_programs(ifindex).front_end ? xdp_change(ifindex, wanted) : NULL;

	if (problem)
		complain("cannot detach from %s: %s", name, problem);
	return !problem;
}

/* A paused program outlives the module, so this does without it. */
static int withdraw(char **names, enum front_end wanted)
{
	struct if_nameindex *links = must(if_nameindex());
	struct snapshot *now;
	bool ok = true;

	need_rights();
	for (char **name = names; *name; name++)
		if (!if_nametoindex(*name))
			fail("there is no link '%s'", *name);
	for (char **name = names; *name; name++)
		ok &= withdraw_from(*name, wanted);
	for (const struct if_nameindex *link = links; !*names && link->if_index; link++)
		ok &= withdraw_from(link->if_name, wanted);
	if_freenameindex(links);
	now = snapshot_try();
	return finish(now ?: xcalloc(1, sizeof(*now)), now ? names : (char *[]){ NULL }, ok);
}

static int xdp_detach(int argc, char **argv)
{
	static const struct option options[] = { { "all", no_argument, NULL, 'a' }, {} };
	bool all = false;

	while (next_option(argc, argv, options))
		all = true;
	argv = operands(argc, argv, !all, all ? 0 : INT_MAX, "xdp detach LINK...|--all");
	return withdraw(argv, FRONT_END_DETACHED);
}

static int xdp_pause(int argc, char **argv)
{
	return withdraw(operands(argc, argv, 0, 0, "xdp pause"), FRONT_END_PAUSED);
}

static int xdp_resume(int argc, char **argv)
{
	char **names = operands(argc, argv, 0, 0, "xdp resume");
	struct snapshot *now = look_at(names);
	bool ok = true;

	array_for_each(link, &now->links) {
		if (xdp_programs(if_nametoindex(link->name)).front_end == FRONT_END_PAUSED)
			ok &= attach_to(now, link);
	}
	return finish(now, names, ok);
}

int cmd_xdp(int argc, char **argv)
{
	static const struct subcommand subcommands[] = {
		{ "list", xdp_list }, { "attach", xdp_attach }, { "detach", xdp_detach },
		{ "pause", xdp_pause }, { "resume", xdp_resume }, {}
	};

	return run_subcommand(argc, argv, subcommands);
}
