// SPDX-License-Identifier: GPL-2.0
/*
 * The cables: a packet socket on each netdev. No call blocks. What a netdev
 * cannot take yet waits in a queue of that port alone.
 */

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <linux/if_packet.h>
#include <linux/rtnetlink.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/queue.h>

#include "switch.h"

/* InfiniBand loses nothing, and IPoIB relies on that, so these are generous. */
#define QUEUE_BYTES	(4 << 20)
#define SOCKET_BYTES	(8 << 20)
/* The frames that one port may bring before the next has its turn */
#define TURN		16

struct waiting {
	STAILQ_ENTRY(waiting) link;
	size_t length;
	uint8_t frame[];
};

struct queue {
	STAILQ_HEAD(frames, waiting) frames;
	size_t bytes;
};

static struct cable {
	const char *name;
	int sock;
	struct sockaddr_ll to;
	bool blocked;			/* frames are waiting */
	struct queue queues[2];		/* the second is urgent */
} cables[1 + MAX_PORTS];

static int epoll_fd, netlink;

/* An event's number is that of its port, or 0 for news of the netdevs. */
static void watch(int operation, int fd, unsigned int number, unsigned int events)
{
	struct epoll_event event = { .events = events, .data.u32 = number };

	if (epoll_ctl(epoll_fd, operation, fd, &event))
		err(2, "epoll_ctl");
}

static void set_blocked(struct cable *cable, bool blocked)
{
	if (blocked != cable->blocked)
		watch(EPOLL_CTL_MOD, cable->sock, cable - cables, EPOLLIN | blocked * EPOLLOUT);
	cable->blocked = blocked;
}

/* Returns an errno. */
static int try_send(struct cable *cable, const uint8_t *frame, size_t length)
{
	return sendto(cable->sock, frame, length, 0, (struct sockaddr *)&cable->to,
		      sizeof(cable->to)) < 0 ? errno : 0;
}

bool cable_send(struct port *port, const uint8_t *frame, size_t length, bool urgent)
{
	struct cable *cable = &cables[port->number];
	int error = cable->blocked ? EAGAIN : try_send(cable, frame, length);
	struct queue *queue = &cable->queues[urgent];
	struct waiting *waiting;

	if (error != EAGAIN)
		return !error;

	waiting = queue->bytes + length <= QUEUE_BYTES ? malloc(sizeof(*waiting) + length) : NULL;
	if (!waiting)
		return false;

	waiting->length = length;
	memcpy(waiting->frame, frame, length);
	STAILQ_INSERT_TAIL(&queue->frames, waiting, link);
	queue->bytes += length;
	set_blocked(cable, true);
	return true;
}

/* Send what waits, as far as the netdev takes it, or with @discard none of it. */
static void drain(struct port *port, bool discard)
{
	struct cable *cable = &cables[port->number];
	struct waiting *first;
	struct queue *queue;
	int urgent, error;

	for (urgent = 1; urgent >= 0; urgent--) {
		queue = &cable->queues[urgent];
		while ((first = STAILQ_FIRST(&queue->frames))) {
			error = discard ? ENETDOWN : try_send(cable, first->frame, first->length);
			if (error == EAGAIN)
				return;
			port->counters[XMIT_DISCARDS] += !!error;
			STAILQ_REMOVE_HEAD(&queue->frames, link);
			queue->bytes -= first->length;
			free(first);
		}
	}
	set_blocked(cable, false);
}

void cable_discard(struct port *port)
{
	drain(port, true);
}

static bool ask(const struct cable *cable, unsigned long what, struct ifreq *answer)
{
	strcpy(answer->ifr_name, cable->name);
	return !ioctl(cable->sock, what, answer);
}

/* Returns what keeps the port's netdev from being a cable, or NULL. */
static const char *attach(struct port *port)
{
	struct cable *cable = &cables[port->number];
	struct packet_mreq group = { .mr_type = PACKET_MR_MULTICAST, .mr_alen = ETH_ALEN };
	struct ifreq req;

	if (!ask(cable, SIOCGIFHWADDR, &req) || req.ifr_hwaddr.sa_family != ARPHRD_ETHER)
		return "there is no Ethernet netdev of that name";
	if (!ask(cable, SIOCGIFMTU, &req) || req.ifr_mtu < CABLE_MTU)
		return "a cable needs an MTU of 4200 or more";
	if (!ask(cable, SIOCGIFINDEX, &req))
		return strerror(errno);
	if (cable->to.sll_ifindex == req.ifr_ifindex)
		return NULL;

	link_set_carrier(port, false);
	cable->to.sll_ifindex = req.ifr_ifindex;
	group.mr_ifindex = req.ifr_ifindex;
	memcpy(group.mr_address, cable->to.sll_addr, ETH_ALEN);
	if (bind(cable->sock, (struct sockaddr *)&cable->to, sizeof(cable->to)) ||
	    setsockopt(cable->sock, SOL_PACKET, PACKET_ADD_MEMBERSHIP, &group, sizeof(group)))
		return strerror(errno);
	return NULL;
}

/* A netdev that is deleted and made again is plugged in again. */
static void refresh(struct port *port)
{
	struct cable *cable = &cables[port->number];
	struct ifreq req;

	if (attach(port))
		cable->to.sll_ifindex = 0;
	link_set_carrier(port, cable->to.sll_ifindex && ask(cable, SIOCGIFFLAGS, &req) &&
			 req.ifr_flags & IFF_RUNNING);
}

static void read_news(void)
{
	static union {
		struct nlmsghdr header;
		char bytes[32768];
	} news;
	int length = recv(netlink, &news, sizeof(news), 0), index;
	struct ifinfomsg *link = NLMSG_DATA(&news.header);

	for (struct port *port = sw.ports + 1; port <= sw.ports + sw.nr_ports; port++) {
		index = cables[port->number].to.sll_ifindex;
		/* After an error, news may have been lost. */
		if (length < 0 || !index || link->ifi_index == index)
			refresh(port);
	}
}

static void receive(struct port *port)
{
	static uint8_t frame[CABLE_MTU];
	int sock = cables[port->number].sock, turn;
	socklen_t size = sizeof(struct tpacket_stats);
	struct tpacket_stats stats;
	ssize_t length;

	for (turn = 0; turn < TURN; turn++) {
		length = recv(sock, frame, sizeof(frame), MSG_TRUNC);
		if (length < 0)
			return;
		switch_receive(port, frame, length);
	}
	/* A socket that has overflowed has many frames. */
	if (!getsockopt(sock, SOL_PACKET, PACKET_STATISTICS, &stats, &size))
		port->counters[OVERRUNS] += stats.tp_drops;
}

void cable_ready(unsigned int number, unsigned int events)
{
	if (!number) {
		read_news();
		return;
	}
	if (events & EPOLLOUT)
		drain(&sw.ports[number], false);
	if (events & ~EPOLLOUT)
		receive(&sw.ports[number]);
}

static void open_cable(struct port *port, const char *name)
{
	struct cable *cable = &cables[port->number], *other;
	const char *fault;

	*cable = (struct cable) {
		.name = name,
		.sock = socket(AF_PACKET, SOCK_DGRAM | SOCK_NONBLOCK, 0),
		.to = {
			.sll_family = AF_PACKET,
			.sll_protocol = htons(CABLE_ETHERTYPE),
			.sll_halen = ETH_ALEN,
			.sll_addr = { 0x01, 0x80, 0xc2, 0x00, 0x00, 0x0e },
		},
	};
	STAILQ_INIT(&cable->queues[0].frames);
	STAILQ_INIT(&cable->queues[1].frames);
	if (cable->sock < 0 || setsockopt(cable->sock, SOL_SOCKET, SO_RCVBUFFORCE,
					  &(int) { SOCKET_BYTES }, sizeof(int)))
		err(2, "a packet socket, which needs CAP_NET_RAW and CAP_NET_ADMIN");

	fault = strlen(name) < IFNAMSIZ ? attach(port) : "that is too long for a netdev's name";
	if (fault)
		errx(2, "%s: %s", name, fault);
	for (other = cables + 1; other < cable; other++)
		if (other->to.sll_ifindex == cable->to.sll_ifindex)
			errx(2, "%s: that netdev is port %td already", name, other - cables);

	watch(EPOLL_CTL_ADD, cable->sock, port->number, EPOLLIN);
	refresh(port);
}

void cables_open(char **names, int epoll)
{
	struct sockaddr_nl links = { .nl_family = AF_NETLINK, .nl_groups = RTMGRP_LINK };

	epoll_fd = epoll;
	netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK, NETLINK_ROUTE);
	if (netlink < 0 || bind(netlink, (struct sockaddr *)&links, sizeof(links)))
		err(2, "netlink");
	watch(EPOLL_CTL_ADD, netlink, 0, EPOLLIN);

	for (struct port *port = sw.ports + 1; port <= sw.ports + sw.nr_ports; port++)
		open_cable(port, names[port->number - 1]);
}

/* From the first port's address. An HCA's has ff:fe in the middle. */
uint64_t cables_guid(void)
{
	struct ifreq req;
	const uint8_t *mac = (uint8_t *)req.ifr_hwaddr.sa_data;

	if (!ask(&cables[1], SIOCGIFHWADDR, &req))
		err(2, "%s", cables[1].name);
	return get(mac, FIELD(0, 24)) << 40 | 0xfffdULL << 24 | get(mac, FIELD(24, 24));
}
