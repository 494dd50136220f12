// SPDX-License-Identifier: GPL-2.0
/*
 * An honest client whose TCP is not Linux's.
 *
 *   stacks lwip|slirp FD SOURCE ADDRESS
 *
 * Try an echo at port 80, over a connected datagram socket that carries IPv4 packets.
 * Print how many milliseconds that took, or fail.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <net/ethernet.h>
#include <net/if_arp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <libslirp.h>
#include <lwip/api.h>
#include <lwip/tcpip.h>

#define SLIRP_PORT	7000	/* on loopback, where libslirp takes the connection that it passes on */

static const char hello[] = "hello";
static struct in_addr source, server;
static int wire;

static int64_t now_ns(void *unused)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static err_t lwip_output(struct netif *link, struct pbuf *packet, const ip4_addr_t *next_hop)
{
	char bytes[ETH_DATA_LEN];

	return write(wire, bytes, pbuf_copy_partial(packet, bytes, sizeof(bytes), 0)) < 0 ? ERR_IF : ERR_OK;
}

static void lwip_receive(void *link)
{
	char bytes[ETH_DATA_LEN];
	ssize_t len;

	while ((len = read(wire, bytes, sizeof(bytes))) > 0) {
		struct pbuf *packet = pbuf_alloc(PBUF_RAW, len, PBUF_RAM);

		pbuf_take(packet, bytes, len);
		tcpip_input(packet, link);
	}
}

static err_t lwip_link_init(struct netif *link)
{
	link->output = lwip_output;
	link->mtu = ETH_DATA_LEN;
	link->flags = NETIF_FLAG_UP | NETIF_FLAG_LINK_UP;
	return ERR_OK;
}

static bool lwip_echoes(void)
{
	const ip_addr_t to = IPADDR4_INIT(server.s_addr);
	const ip4_addr_t from = { source.s_addr };
	static struct netif link;
	struct netconn *conn;
	struct pbuf *reply;

	srand(now_ns(NULL));
	tcpip_init(NULL, NULL);
	LOCK_TCPIP_CORE();
	netif_set_default(netif_add(&link, &from, NULL, NULL, NULL, lwip_link_init, tcpip_input));
	UNLOCK_TCPIP_CORE();
	sys_thread_new("wire", lwip_receive, &link, 0, 0);

	conn = netconn_new(NETCONN_TCP);
	return !netconn_bind(conn, IP4_ADDR_ANY, 1024 + getpid() % 60000) &&
	       !netconn_connect(conn, &to, 80) &&
	       !netconn_write(conn, hello, sizeof(hello), NETCONN_COPY) &&
	       !netconn_recv_tcp_pbuf(conn, &reply) && !pbuf_memcmp(reply, 0, hello, sizeof(hello));
}

/* libslirp speaks Ethernet, so it has to be told that the server has some address there. */
static void slirp_announce_server(Slirp *slirp)
{
	struct __attribute__((packed)) {
		struct ether_header link;
		struct arphdr arp;
		struct __attribute__((packed)) { uint8_t mac[ETH_ALEN]; struct in_addr ip; } from, to;
	} frame = {
		{ .ether_type = htons(ETHERTYPE_ARP) },
		{ htons(ARPHRD_ETHER), htons(ETHERTYPE_IP), ETH_ALEN, sizeof(server), htons(ARPOP_REPLY) },
		{ { 2 }, server },
	};

	slirp_input(slirp, (void *)&frame, sizeof(frame));
}

static ssize_t slirp_output(const void *frame, size_t len, void *unused)
{
	return write(wire, frame + ETH_HLEN, len - ETH_HLEN) < 0 ? -1 : (ssize_t)len;
}

static void slirp_ignore_fd(int fd, void *unused)
{
}

static void slirp_ignore(void *unused)
{
}

static struct pollfd slirp_polls[8];
static int slirp_poll_count;

static int slirp_add_poll(int fd, int events, void *unused)
{
	slirp_polls[slirp_poll_count] = (struct pollfd){
		fd, (events & SLIRP_POLL_IN ? POLLIN : 0) | (events & SLIRP_POLL_OUT ? POLLOUT : 0),
	};
	return slirp_poll_count++;
}

static int slirp_poll_result(int index, void *unused)
{
	int events = slirp_polls[index].revents;

	return (events & POLLIN ? SLIRP_POLL_IN : 0) | (events & POLLOUT ? SLIRP_POLL_OUT : 0);
}

static void slirp_turn(Slirp *slirp)
{
	uint8_t frame[ETH_FRAME_LEN] = { [ETH_HLEN - 2] = ETHERTYPE_IP >> 8 };
	uint32_t timeout_ms = 10;
	ssize_t len;

	slirp_poll_count = 0;
	slirp_add_poll(wire, SLIRP_POLL_IN, NULL);
	slirp_pollfds_fill(slirp, &timeout_ms, slirp_add_poll, NULL);
	slirp_pollfds_poll(slirp, poll(slirp_polls, slirp_poll_count, timeout_ms) < 0,
			   slirp_poll_result, NULL);
	len = recv(wire, frame + ETH_HLEN, ETH_DATA_LEN, MSG_DONTWAIT);
	if (len > 0)
		slirp_input(slirp, frame, ETH_HLEN + len);
}

static bool slirp_echoes(void)
{
	static const SlirpCb calls = {
		.send_packet = slirp_output, .clock_get_ns = now_ns, .notify = slirp_ignore,
		.register_poll_fd = slirp_ignore_fd, .unregister_poll_fd = slirp_ignore_fd,
	};
	const struct sockaddr_in near = { AF_INET, htons(SLIRP_PORT), { htonl(INADDR_LOOPBACK) } };
	const SlirpConfig config = {
		.version = 1, .in_enabled = true, .vhost = source, .vnetwork = source,
		.vnetmask = { INADDR_BROADCAST },
	};
	Slirp *slirp = slirp_new(&config, &calls, NULL);
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	char reply[sizeof(hello)];
	ssize_t len;

	slirp_announce_server(slirp);
	if (slirp_add_hostfwd(slirp, false, near.sin_addr, SLIRP_PORT, server, 80) ||
	    connect(fd, &near, sizeof(near)) || write(fd, hello, sizeof(hello)) < 0)
		err(2, "slirp");
	while ((len = recv(fd, reply, sizeof(reply), MSG_DONTWAIT)) < 0 && errno == EAGAIN)
		slirp_turn(slirp);
	return len == sizeof(hello) && !memcmp(reply, hello, len);
}

int main(int argc, char **argv)
{
	int64_t began = now_ns(NULL);

	if (argc != 5 || !inet_aton(argv[3], &source) || !inet_aton(argv[4], &server))
		errx(2, "usage: stacks lwip|slirp FD SOURCE ADDRESS");
	wire = atoi(argv[2]);
	alarm(20);
	if (!(strcmp(argv[1], "lwip") ? slirp_echoes() : lwip_echoes()))
		return 1;
	printf("%lld\n", (now_ns(NULL) - began) / 1000000LL);
	return 0;
}
