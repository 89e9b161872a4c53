// SPDX-License-Identifier: GPL-2.0
/*
 * cm_paths: resolve routes as the lines on standard input say, and repeat each
 * line on standard output once it is done.
 *
 *   ask COUNT ADDRESS PORT TOS MS   that many IDs start to resolve the route
 *   drop FIRST COUNT                destroy those IDs, counted from 0
 *   wait COUNT                      print "ID status SL DLID" for that many
 */

#include <arpa/inet.h>
#include <err.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>

static struct rdma_event_channel *channel;
static struct rdma_cm_id *ids[1024];
static long nr_ids;

/* The addresses are resolved first, and with no event that "wait" would take. */
static void ask(int count, const char *address, int port, uint8_t tos, int ms)
{
	struct sockaddr_in to = { AF_INET, htons(port), { inet_addr(address) } };
	long i, end = nr_ids + count;

	for (i = nr_ids; i < end; i++)
		if (rdma_create_id(NULL, &ids[i], (void *)i, RDMA_PS_TCP) ||
		    rdma_set_option(ids[i], RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &tos, 1) ||
		    rdma_resolve_addr(ids[i], NULL, (struct sockaddr *)&to, 30000) ||
		    rdma_migrate_id(ids[i], channel))
			err(1, "resolving %s", address);
	for (; nr_ids < end; nr_ids++)
		if (rdma_resolve_route(ids[nr_ids], ms))
			err(1, "rdma_resolve_route");
}

static void print_next(void)
{
	struct rdma_cm_event *event;
	struct ibv_sa_path_rec *path;

	if (rdma_get_cm_event(channel, &event))
		err(1, "rdma_get_cm_event");
	path = event->event == RDMA_CM_EVENT_ROUTE_RESOLVED ? event->id->route.path_rec : NULL;
	printf("%ld %d %d %d\n", (long)event->id->context, event->status, path ? path->sl : -1,
	       path ? ntohs(path->dlid) : -1);
	rdma_ack_cm_event(event);
}

int main(void)
{
	int first, count, port, tos, ms;
	char line[128], address[16];

	channel = rdma_create_event_channel();
	if (!channel)
		err(1, "rdma_create_event_channel");
	while (fgets(line, sizeof(line), stdin)) {
		if (sscanf(line, "ask %d %15s %d %d %d", &count, address, &port, &tos, &ms) == 5)
			ask(count, address, port, tos, ms);
		else if (sscanf(line, "drop %d %d", &first, &count) == 2)
			while (count--)
				rdma_destroy_id(ids[first++]);
		else if (sscanf(line, "wait %d", &count) == 1)
			while (count--)
				print_next();
		else
			errx(2, "unknown line: %s", line);
		fputs(line, stdout);
		fflush(stdout);
	}
	return 0;
}
