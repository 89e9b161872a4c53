// SPDX-License-Identifier: GPL-2.0
/* The command line. */

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "storm.h"

#define DAY	86400L

struct options opt = {
	.port = 7471,
	.listeners = 1,
	.processes = 1,
	.connections = 100,
	.timeout = 30,
	.backlog = 1024,
};

const char *const mode_names[NR_MODES] = {
	"hold", "churn", "fresh", "abandon", "reconnect",
};

static const char *local, *mode;

static void add_peers(const char *list)
{
	add_hosts(list, "--connect");
}

enum side { BOTH, CLIENT, SERVER, JOB };

/* Exactly one of on, text, add and number is set. */
static const struct flag {
	const char *name;
	char letter;
	enum side side;
	const char *arg, *help;
	bool *on;
	const char **text;
	void (*add)(const char *arg);
	long *number, min, max;
} flags[] = {
	{ "bind", 'b', BOTH, "ADDRESS", "local address", .text = &local },
	{ "port", 'p', BOTH, "N", "first port (7471)",
	  .number = &opt.port, 1, 65535 },
	{ "listeners", 'L', BOTH, "N", "server processes, one port each (1)",
	  .number = &opt.listeners, 1, 4096 },
	{ "json", 'j', BOTH, NULL, "print JSON", .on = &opt.json },
	{ "connect", 'c', CLIENT, "ADDRESS", "a peer, or node[1-8]; can be repeated",
	  .add = add_peers },
	{ "hosts", 'f', CLIENT, "FILE", "peers, as in a launcher's host file",
	  .add = add_host_file },
	{ "list", 'l', CLIENT, NULL, "only print the peers", .on = &opt.list },
	{ "processes", 'P', CLIENT, "N", "processes (1)",
	  .number = &opt.processes, 1, 4096 },
	{ "connections", 'C', CLIENT, "N", "from each process to each peer (100)",
	  .number = &opt.connections, 1, MAX_CONNECTIONS },
	{ "in-flight", 'w', CLIENT, "N", "how many of those at a time (16; fresh: 1)",
	  .number = &opt.window, 1, 65536 },
	{ "mode", 'm', CLIENT, "MODE", "hold, churn, fresh, abandon or reconnect (hold)",
	  .text = &mode },
	{ "rate", 'o', CLIENT, "N", "offer each peer N a second from each process",
	  .number = &opt.rate, 1, 1000000 },
	{ "reads", 'e', CLIENT, "N", "RDMA reads that each end may have pending (0)",
	  .number = &opt.reads, 0, 254 },
	{ "no-qp", 'n', CLIENT, NULL, "connect without queue pairs",
	  .on = &opt.no_qp },
	{ "message", 'M', CLIENT, "BYTES", "exchange a checked message on each",
	  .number = &opt.message, 1, MAX_MESSAGE },
	{ "hold", 'H', CLIENT, "SECONDS", "wait before closing held connections",
	  .number = &opt.hold, 1, DAY },
	{ "retry", 'r', CLIENT, "MS", "pause after a reconnect that failed (20)",
	  .number = &opt.retry, 1, DAY * 1000 },
	{ "timeout", 't', CLIENT, "SECONDS", "give a peer up after no success for (30)",
	  .number = &opt.timeout, 1, DAY },
	{ "ack-timeout", 'A', CLIENT, "N", "QP timeout, 4 us x 2^N; lengthens the CM's",
	  .number = &opt.ack_timeout, 1, 31 },
	{ "percentiles", 'a', CLIENT, NULL, "with --json, all 100 of each phase",
	  .on = &opt.percentiles },
	{ "server", 's', SERVER, NULL, "be the server", .on = &opt.server },
	{ "backlog", 'B', SERVER, "N", "listen backlog (1024)",
	  .number = &opt.backlog, 1, 1 << 20 },
	{ "count", 'N', SERVER, "N", "exit after this many requests have ended",
	  .number = &opt.count, 1, MAX_CONNECTIONS },
	{ "stall", 'S', SERVER, "MS", "fault: sleep when the first request comes",
	  .number = &opt.stall, 1, DAY * 1000 },
	{ "delay", 'D', SERVER, "MS", "fault: sleep before each answer",
	  .number = &opt.delay, 1, DAY * 1000 },
	{ "reject", 'R', SERVER, NULL, "fault: reject every request",
	  .on = &opt.reject },
	{ "restart", 'X', SERVER, "N", "fault: restart when N connections are up",
	  .number = &opt.restart, 1, MAX_CONNECTIONS },
	{ "job", 'J', JOB, NULL, "be one of the nodes that -c and -f name",
	  .on = &opt.job },
	{ "wait", 'W', JOB, "SECONDS", "for the other nodes to start (30)",
	  .number = &opt.wait, 1, DAY },
};

static noreturn void help(void)
{
	static const char *const titles[] = {
		"Both sides", "Client", "Server", "Job, which is both on each node",
	};
	const struct flag *f;
	char name[32];

	puts("Usage: rdma_storm --server [OPTION]...");
	puts("       rdma_storm --connect ADDRESS [OPTION]...");
	puts("       LAUNCHER rdma_storm --job --hosts FILE [OPTION]...");
	puts("Open many rdma-cm connections; report rate, latency and failures.");
	for (f = flags; f < flags + ARRAY_SIZE(flags); f++) {
		if (f == flags || f->side != f[-1].side)
			printf("\n%s:\n", titles[f->side]);
		snprintf(name, sizeof(name), "%s %s", f->name, f->arg ?: "");
		printf("  -%c, --%-18s %s\n", f->letter, name, f->help);
	}
	puts("\nExit status: 0 all worked, 1 some failed, 2 could not run, 130 interrupted.");
	exit(0);
}

static void set_flag(const struct flag *f, const char *arg)
{
	char *end;

	if (f->on) {
		*f->on = true;
	} else if (f->text) {
		*f->text = arg;
	} else if (f->add) {
		f->add(arg);
	} else {
		*f->number = strtol(arg, &end, 10);
		if (end == arg || *end || *f->number < f->min || *f->number > f->max)
			fatal("--%s takes a whole number from %ld to %ld, not '%s'",
			      f->name, f->min, f->max, arg);
	}
}

static void check_client(void)
{
	while (mode && strcmp(mode, mode_names[opt.mode]))
		if (++opt.mode == NR_MODES)
			fatal("--mode is hold, churn, fresh, abandon or reconnect, not '%s'",
			      mode);
	if (opt.message && (opt.no_qp || opt.mode == MODE_ABANDON))
		fatal("--message needs queue pairs, so not --no-qp or --mode abandon");
	if (opt.hold && opt.mode != MODE_HOLD && !(opt.job && opt.mode == MODE_RECONNECT))
		fatal("--hold needs --mode hold");
	if (opt.retry && opt.mode != MODE_RECONNECT)
		fatal("--retry needs --mode reconnect");
	if (opt.rate && opt.mode != MODE_HOLD && opt.mode != MODE_CHURN)
		fatal("--rate needs --mode hold or churn");
	if (opt.percentiles && !opt.json)
		fatal("--percentiles needs --json");
	if (opt.connections > MAX_CONNECTIONS / opt.processes / nr_hosts)
		fatal("peers times --processes times --connections must not exceed %ld",
		      MAX_CONNECTIONS);

	if (!opt.retry)
		opt.retry = 20;
	if (!opt.window)
		opt.window = opt.mode == MODE_FRESH ? 1 : 16;
	if (opt.window > opt.connections)
		opt.window = opt.connections;
	if (opt.mode == MODE_ABANDON)
		opt.no_qp = true;
}

static void check_job(void)
{
	if (opt.server || opt.count || opt.restart)
		fatal("--job runs its own servers, so not --server, --count or --restart");
	if (opt.port + opt.listeners > 65535)
		fatal("--job needs the TCP port after the listeners' too");
	if (!nr_hosts)
		add_launcher_hosts();
	if (!opt.wait)
		opt.wait = 30;
}

void parse_options(int argc, char **argv)
{
	struct option longs[ARRAY_SIZE(flags) + 2] = { { "help", 0, NULL, 'h' } };
	char letters[2 * ARRAY_SIZE(flags) + 2] = "h", *next = letters + 1;
	const char *given[JOB + 1] = {};
	size_t i;
	int c;

	for (i = 0; i < ARRAY_SIZE(flags); i++) {
		longs[i + 1] = (struct option) {
			flags[i].name, !!flags[i].arg, NULL, flags[i].letter
		};
		*next++ = flags[i].letter;
		if (flags[i].arg)
			*next++ = ':';
	}

	while ((c = getopt_long(argc, argv, letters, longs, NULL)) != -1) {
		if (c == 'h')
			help();
		for (i = 0; flags[i].letter != c; i++)
			if (i + 1 == ARRAY_SIZE(flags))
				fatal("see --help");
		set_flag(&flags[i], optarg);
		given[flags[i].side] = flags[i].name;
	}

	if (optind < argc)
		fatal("unexpected argument '%s'; see --help", argv[optind]);
	if (opt.job)
		check_job();
	else if (given[JOB])
		fatal("--%s needs --job", given[JOB]);
	if (!opt.server && !nr_hosts)
		fatal("give --server or --connect ADDRESS; see --help");
	if (given[CLIENT] && given[SERVER] && !opt.job)
		fatal("--%s is for the client and --%s for the server",
		      given[CLIENT], given[SERVER]);
	if (opt.port + opt.listeners > 65536)
		fatal("%ld listeners from port %ld do not fit below 65536",
		      opt.listeners, opt.port);

	if (local)
		resolve(local, "--bind", AF_UNSPEC, &opt.local);
	if (nr_hosts) {
		check_client();
		resolve_hosts(opt.local.ss_family);
	}
}
