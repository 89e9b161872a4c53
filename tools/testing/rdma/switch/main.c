// SPDX-License-Identifier: GPL-2.0
/* ib_switch: an InfiniBand switch for rxe's software HCAs. */

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/signalfd.h>
#include <time.h>

#include "switch.h"

/* The number of the event that ends the switch */
#define SIGNALLED	(MAX_PORTS + 1)

static const char *capture_path;

static void help(void)
{
	puts("Usage: ib_switch [OPTION]... NETDEV...");
	puts("Be an InfiniBand switch for rxe_ib, whose ports 1, 2, ... are those netdevs.\n");
	puts("  -n, --name TEXT     the node's description (ib_switch and the first netdev)");
	puts("  -g, --guid HEX      the node's GUID (from the first netdev's address)");
	puts("  -w, --capture FILE  write every packet there, for Wireshark");
	exit(0);
}

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "name", 1, NULL, 'n' }, { "guid", 1, NULL, 'g' }, { "capture", 1, NULL, 'w' },
		{ "help", 0, NULL, 'h' }, {}
	};
	char *end;
	int c;

	while ((c = getopt_long(argc, argv, "n:g:w:h", options, NULL)) != -1) {
		switch (c) {
		case 'n':
			if (strlen(optarg) >= sizeof(sw.name))
				errx(2, "--name takes at most %zu bytes", sizeof(sw.name) - 1);
			snprintf(sw.name, sizeof(sw.name), "%s", optarg);
			break;
		case 'g':
			errno = 0;
			sw.guid = strtoull(optarg, &end, 16);
			if (!isxdigit(*optarg) || *end || errno || !sw.guid)
				errx(2, "--guid takes up to 16 hex digits, not all 0, and not '%s'",
				     optarg);
			break;
		case 'w':
			capture_path = optarg;
			break;
		case 'h':
			help();
			break;
		default:
			errx(2, "see --help");
		}
	}
	if (optind == argc || argc - optind > MAX_PORTS)
		errx(2, "name from 1 to %d netdevs; see --help", MAX_PORTS);
	if (!*sw.name)
		snprintf(sw.name, sizeof(sw.name), "ib_switch %s", argv[optind]);
}

static void watch_signals(int epoll)
{
	struct epoll_event event = { EPOLLIN, { .u32 = SIGNALLED } };
	sigset_t ends;

	/* The capture may be a pipe whose reader leaves. */
	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&ends);
	sigaddset(&ends, SIGINT);
	sigaddset(&ends, SIGTERM);
	if (sigprocmask(SIG_BLOCK, &ends, NULL) ||
	    epoll_ctl(epoll, EPOLL_CTL_ADD, signalfd(-1, &ends, 0), &event))
		err(2, "signalfd");
}

static void read_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	sw.now = 1 + now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

static void run(int epoll)
{
	struct epoll_event events[SIGNALLED + 1];
	int count, i;

	for (;;) {
		run_timers();
		capture_flush();
		count = epoll_wait(epoll, events, ARRAY_SIZE(events),
				   sw.next_timer ? (int)(sw.next_timer - sw.now) : -1);
		read_clock();
		for (i = 0; i < count; i++) {
			if (events[i].data.u32 == SIGNALLED)
				return;
			cable_ready(events[i].data.u32, events[i].events);
		}
	}
}

int main(int argc, char **argv)
{
	int epoll = epoll_create1(0);
	unsigned int seed;

	parse_options(argc, argv);
	if (epoll < 0 || getentropy(&seed, sizeof(seed)))
		err(2, "cannot start");
	srandom(seed);
	read_clock();
	switch_init(argc - optind);
	cables_open(argv + optind, epoll);
	sw.guid = sw.guid ?: cables_guid();
	if (capture_path)
		capture_open(capture_path, argv + optind);
	watch_signals(epoll);
	warnx("\"%s\" is running with %u ports and the GUID 0x%016llx", sw.name, sw.nr_ports,
	      (unsigned long long)sw.guid);

	run(epoll);

	/* The other ends keep their carrier, so tell them. */
	for (struct port *port = sw.ports + 1; port <= sw.ports + sw.nr_ports; port++) {
		link_set_carrier(port, false);
		link_train(port);
	}
	return !capture_flush();
}
