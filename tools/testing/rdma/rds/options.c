// SPDX-License-Identifier: GPL-2.0

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>

#include "load.h"

struct options options = {
	.port = 4000, .threads = 1, .count = 120, .timeout = 30, .check = true,
	.operation = OPERATIONS, .method = METHODS, .release = RELEASES,
};

static const char usage[] =
"usage: rds_load -b LOCAL [-p PORT] [-T THREADS]            serve until killed\n"
"       rds_load -b LOCAL -c PEER [OPTION...]               load that server\n"
"\n"
"  -b, --bind ADDRESS     this end's IPv4 or IPv6 address\n"
"  -c, --connect ADDRESS  the server's\n"
"  -p, --port N           the server's first port; a thread has one (4000)\n"
"  -T, --threads N        the server needs at least as many (1)\n"
"  -n, --count N          requests for each thread (120)\n"
"  -D, --duration S       go on for so long instead\n"
"  -s, --size BYTES       8 to 1048576 (4 KiB to 1 MiB in turn)\n"
"  -o, --operation NAME   write, read, fadd or cswp (each in turn, but no\n"
"                         fadd or cswp if a first atomic is refused)\n"
"  -m, --method NAME      message, get-mr or get-mr-for-dest (each in turn)\n"
"  -r, --release NAME     use-once or invalidate (each in turn)\n"
"      --no-check         do not fill and check the memory\n"
"  -t, --timeout S        give up on a request after so long (30)\n";

static unsigned int in_range(const char *name, unsigned long min, unsigned long max)
{
	char *end;
	unsigned long value = strtoul(optarg, &end, 10);

	if (*optarg < '0' || *optarg > '9' || *end || value < min || value > max)
		errx(2, "--%s takes a number from %lu to %lu, not '%s'", name, min, max, optarg);
	return value;
}

static unsigned int one_of(const char *name, const char *const *choices)
{
	for (unsigned int i = 0; choices[i]; i++)
		if (!strcmp(optarg, choices[i]))
			return i;
	errx(2, "--%s cannot be '%s'; see --help", name, optarg);
}

void parse_options(int argc, char **argv)
{
	static const char *const operations[] = { "write", "read", "fadd", "cswp", NULL };
	static const char *const methods[] = { "message", "get-mr", "get-mr-for-dest", NULL };
	static const char *const releases[] = { "use-once", "invalidate", NULL };
	static const struct option known[] = {
		{ "bind", 1, NULL, 'b' }, { "connect", 1, NULL, 'c' }, { "port", 1, NULL, 'p' },
		{ "threads", 1, NULL, 'T' }, { "count", 1, NULL, 'n' }, { "size", 1, NULL, 's' },
		{ "duration", 1, NULL, 'D' }, { "operation", 1, NULL, 'o' },
		{ "method", 1, NULL, 'm' }, { "release", 1, NULL, 'r' },
		{ "no-check", 0, NULL, 'N' }, { "timeout", 1, NULL, 't' },
		{ "help", 0, NULL, 'h' }, {},
	};
	int option;

	while ((option = getopt_long(argc, argv, "b:c:p:T:n:s:D:o:m:r:t:h", known, NULL)) != -1) {
		switch (option) {
		case 'b':
			options.local = optarg;
			break;
		case 'c':
			options.peer = optarg;
			break;
		case 'p':
			options.port = in_range("port", 2, UINT16_MAX - MAX_THREADS);
			break;
		case 'T':
			options.threads = in_range("threads", 1, MAX_THREADS);
			break;
		case 'n':
			options.count = in_range("count", 1, INT_MAX);
			break;
		case 's':
			options.size = in_range("size", 8, MAX_SIZE);
			break;
		case 'D':
			options.seconds = in_range("duration", 1, INT_MAX);
			break;
		case 'o':
			options.operation = one_of("operation", operations);
			break;
		case 'm':
			options.method = one_of("method", methods);
			break;
		case 'r':
			options.release = one_of("release", releases);
			break;
		case 'N':
			options.check = false;
			break;
		case 't':
			options.timeout = in_range("timeout", 1, INT_MAX);
			break;
		case 'h':
			fputs(usage, stdout);
			exit(0);
		default:
			errx(2, "see --help");
		}
	}
	if (optind < argc)
		errx(2, "unexpected argument '%s'; see --help", argv[optind]);
	if (!options.local)
		errx(2, "--bind is needed; see --help");
	if (options.peer && parse_address(options.peer, 0).length !=
			    parse_address(options.local, 0).length)
		errx(2, "%s and %s are not of one address family", options.local, options.peer);
}
