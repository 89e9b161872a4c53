// SPDX-License-Identifier: GPL-2.0
/* Which node of a job this process is, by its addresses and its launcher. */

#include <ifaddrs.h>
#include <stdlib.h>
#include <string.h>

#include "storm.h"

/* mpirun comes first, as it runs its helpers under srun. */
static const struct launcher {
	const char *rank, *size, *local_rank;
} launchers[] = {
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK" },
	{ "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID" },
	{ "SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID" },
};

void add_launcher_hosts(void)
{
	static const char *const lists[] = { "SLURM_STEP_NODELIST", "SLURM_JOB_NODELIST" };
	const char *file = getenv("PBS_NODEFILE");
	size_t i;

	for (i = 0; i < ARRAY_SIZE(lists) && !nr_hosts; i++)
		add_hosts(getenv(lists[i]) ?: "", lists[i]);
	if (!nr_hosts && file)
		add_host_file(file);
	if (!nr_hosts)
		fatal("--job needs the list of nodes; give --hosts FILE or --connect LIST");
}

static long number_in(const char *variable)
{
	return strtol(getenv(variable) ?: "-1", NULL, 10);
}

static bool is_same(const void *a, const void *b)
{
	const struct sockaddr_in6 *a6 = a, *b6 = b;
	const struct sockaddr_in *a4 = a, *b4 = b;

	if (!a || a4->sin_family != b4->sin_family)
		return false;
	if (a4->sin_family == AF_INET)
		return a4->sin_addr.s_addr == b4->sin_addr.s_addr;
	return IN6_ARE_ADDR_EQUAL(&a6->sin6_addr, &b6->sin6_addr);
}

static bool is_here(const struct host *host, const struct ifaddrs *ifa)
{
	if (opt.local.ss_family)
		return is_same(&opt.local, &host->addr);
	for (; ifa; ifa = ifa->ifa_next)
		if (is_same(ifa->ifa_addr, &host->addr))
			return true;
	return false;
}

/* Debian, for one, gives a host's own name the address 127.0.1.1. */
static void refuse_loopback(const struct host *host)
{
	const struct sockaddr_in6 *in6 = (const void *)&host->addr;
	const struct sockaddr_in *in = (const void *)&host->addr;

	if (in->sin_family == AF_INET ? ntohl(in->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET :
					IN6_IS_ADDR_LOOPBACK(&in6->sin6_addr))
		fatal("%s: '%s' is a loopback address here; name the RDMA interfaces' addresses",
		      host->origin, host->name);
}

/*
 * A host has one node for each of its addresses in the list.
 * Return: this one's place in hosts[], or -1 if the launcher has started more
 * processes here than that, and this is one of the rest.
 */
long find_place(void)
{
	const struct launcher *l = launchers, *end = l + ARRAY_SIZE(launchers);
	long rank = -1, local_rank = -1, place = -1, here = 0, i;
	struct ifaddrs *addresses;

	if (nr_hosts < 2)
		fatal("--job needs two nodes or more, and the list has only %s", hosts->name);
	if (getifaddrs(&addresses))
		fatal("cannot list this host's addresses: %m");
	for (; l < end && local_rank < 0; l++) {
		local_rank = number_in(l->local_rank);
		rank = number_in(l->size) == nr_hosts ? number_in(l->rank) : -1;
	}

	for (i = 0; i < nr_hosts; i++) {
		refuse_loopback(&hosts[i]);
		if (is_here(&hosts[i], addresses) && here++ == (local_rank < 0 ? 0 : local_rank))
			place = i;
	}
	if (rank >= 0 && rank < nr_hosts && is_here(&hosts[rank], addresses))
		place = rank;
	freeifaddrs(addresses);

	if (!here)
		fatal("%s is not among the %ld nodes of the job",
		      opt.local.ss_family ? "the address of --bind" : "this host", nr_hosts);
	if (here > 1 && local_rank < 0)
		fatal("this host has %ld of the nodes' addresses; choose one with --bind", here);
	return place;
}
