// SPDX-License-Identifier: GPL-2.0
/* Refuse a run that this host's limits would stop half way. */

#include <linux/capability.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "storm.h"

/* What a process needs besides its connections */
#define SPARE_FILES	16
#define SPARE_MAPS	256

static bool capable(int cap)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

	return !syscall(SYS_capget, &header, data) &&
	       data[CAP_TO_INDEX(cap)].effective & CAP_TO_MASK(cap);
}

/* Return: the hard limit, to which the soft one has been raised. */
static unsigned long long raise_limit(int resource)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit))
		return RLIM_INFINITY;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(resource, &limit);
	return limit.rlim_max;
}

static void need(unsigned long long amount, unsigned long long limit,
		 const char *what, const char *knob)
{
	if (amount > limit)
		fatal("this run needs %llu %s but the limit is %llu; raise %s",
		      amount, what, limit, knob);
}

/* Return: how many numbers were read. */
static int read_sysctl(const char *path, long *first, long *second)
{
	FILE *file = fopen(path, "r");
	int n;

	if (!file)
		return 0;
	n = fscanf(file, "%ld %ld", first, second);
	fclose(file);
	return n;
}

/* Return: how many connections each of --processes has open at most. */
long open_at_once(long peers)
{
	bool brief = opt.mode == MODE_CHURN || opt.mode == MODE_FRESH;

	return peers * (brief ? opt.window : opt.connections);
}

void check_limits(long peers)
{
	unsigned long long locked = raise_limit(RLIMIT_MEMLOCK);
	unsigned long long procs = opt.processes, each = open_at_once(peers);
	long page = sysconf(_SC_PAGESIZE), low, high;

	if (opt.server) {
		procs = opt.listeners;
	} else if (opt.mode == MODE_FRESH) {
		procs *= each;
		each = 1;
	}

	need(SPARE_FILES + (opt.job ? nr_hosts : 0), raise_limit(RLIMIT_NOFILE),
	     "open files", "ulimit -n");
	if (getuid())
		need(procs + 1, raise_limit(RLIMIT_NPROC), "processes", "ulimit -u");
	if (opt.server)
		return;

	if (opt.message && !capable(CAP_IPC_LOCK))
		need(each * ((2 * opt.message + page - 1) / page) * (page / 1024),
		     locked / 1024, "KiB of locked memory", "ulimit -l");
	/* Connections to different peers can share a port. */
	if (read_sysctl("/proc/sys/net/ipv4/ip_local_port_range", &low, &high) == 2)
		need(opt.processes * open_at_once(1), high - low + 1, "local ports",
		     "net.ipv4.ip_local_port_range");
	/* Software devices map each QP's two queues. */
	if (!opt.no_qp && read_sysctl("/proc/sys/vm/max_map_count", &low, &high) == 1)
		need(2 * each + SPARE_MAPS, low, "memory maps", "vm.max_map_count");
}
