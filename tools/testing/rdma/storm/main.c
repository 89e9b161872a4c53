// SPDX-License-Identifier: GPL-2.0
/* rdma_storm: open many rdma-cm connections and report how it went. */

#include <stdio.h>

#include "storm.h"

static int list_hosts(void)
{
	long i;

	for (i = 0; i < nr_hosts; i++)
		puts(hosts[i].name);
	return 0;
}

int main(int argc, char **argv)
{
	parse_options(argc, argv);
	if (opt.list)
		return list_hosts();

	conn_init();
	supervisor_init();
	if (opt.job)
		return run_job();

	check_limits(nr_hosts);
	retries_start("*");
	return opt.server ? run_server() : run_client();
}
