// SPDX-License-Identifier: GPL-2.0
/* The IB CM's retransmissions during the run, summed over this host's ports. */

#include <glob.h>
#include <stdio.h>

#include "storm.h"

static const char *const messages[NR_CM_MESSAGES] = {
	"req", "rep", "rtu", "dreq", "drep",
};

static long before[NR_CM_MESSAGES];
static const char *devices;

static long count(const char *message)
{
	long sum = 0, value;
	char pattern[160];
	glob_t paths;
	FILE *file;
	size_t i;

	snprintf(pattern, sizeof(pattern),
		 "/sys/class/infiniband/%s/ports/*/cm_tx_retries/%s", devices, message);
	if (glob(pattern, GLOB_NOSORT, NULL, &paths))
		return 0;

	for (i = 0; i < paths.gl_pathc; i++) {
		file = fopen(paths.gl_pathv[i], "r");
		if (!file)
			continue;
		if (fscanf(file, "%ld", &value) == 1)
			sum += value;
		fclose(file);
	}
	globfree(&paths);
	return sum;
}

/* @device is a name, or "*" for all. */
void retries_start(const char *device)
{
	size_t i;

	devices = device;
	for (i = 0; i < ARRAY_SIZE(messages); i++)
		before[i] = count(messages[i]);
}

void count_retries(long *retries)
{
	size_t i;
	long n;

	for (i = 0; i < ARRAY_SIZE(messages); i++) {
		/* A device that went away took its counts with it. */
		n = count(messages[i]) - before[i];
		retries[i] = n < 0 ? 0 : n;
	}
}

void print_retries(const long *retries)
{
	size_t i;

	if (opt.json)
		printf("\"cm_retries\": {");
	else
		printf("CM retries on %s: ", opt.job ? "all nodes" : "this host");
	for (i = 0; i < ARRAY_SIZE(messages); i++)
		printf(opt.json ? "%s\"%s\": %ld" : "%s%s %ld", i ? ", " : "",
		       messages[i], retries[i]);
	printf(opt.json ? "}" : "\n");
}
