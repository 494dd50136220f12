// SPDX-License-Identifier: GPL-2.0
#include "compat/plain.h"
#include "output/describe_link.h"

#define IDLE	"The front end leaves everything to the hook, as "

static const struct {
	const char *name, *text;
} obstacles[] = {
	{ "down", "The front end will start when the link is up." },
	{ "not-ethernet", IDLE "the link is not Ethernet." },
	{ "filters", IDLE "tc filters or nftables chains on the link must see each packet." },
	{ "port", IDLE "a bridge, macvlan or the like takes the link's frames." },
	{ "standby", "The front end will start when the bond uses this link." },
	{ "hidden-tags", IDLE "the card hides VLAN tags from XDP; 'ethtool -K LINK rxvlan off' shows them." },
};

const char *xdp_lack(const struct snapshot *now)
{
	if (!*now->xdp)
		return "the module that is loaded is too old";
	return strcmp(now->xdp, "available") ? now->xdp : NULL;
}

const char *link_shortfall(const struct link *link)
{
	for (size_t i = 0; i < ARRAY_SIZE(obstacles); i++)
		if (!strcmp(link->obstacle, obstacles[i].name))
			return obstacles[i].text;
	if (*link->obstacle)
		return "The front end leaves everything to the hook.";
	return link->replies_direct ? NULL :
	       "The front end drops packets, but leaves replies to the hook, as output rules or IPsec must see them.";
}
