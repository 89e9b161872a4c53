// SPDX-License-Identifier: GPL-2.0
/* The server: one listening process per port. Each request says what it needs. */

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "storm.h"

enum counter {
	REQUESTS, ESTABLISHED, MESSAGES, CLOSED, REFUSED, ABORTED, ERRORS,
	BAD_MESSAGES, RESTARTS, NR_SHOWN, LISTENING = NR_SHOWN, ENDED, HELD,
	NR_COUNTERS
};

static const char *const counter_names[NR_SHOWN] = {
	"requests", "established", "messages", "closed", "refused", "aborted",
	"errors", "bad_messages", "restarts",
};

static atomic_ulong *counters;
static long listeners;
static bool restarting;
static char *device_name;

static void end(struct conn *conn, enum counter how)
{
	if (conn->counted)
		counters[HELD]--;
	conn_close(conn);
	free(conn);
	counters[how]++;
	if (++counters[ENDED] == (unsigned long)opt.count)
		wake_supervisor();
}

static void on_request(struct rdma_cm_id *id, const struct rdma_conn_param *asked,
		       const struct hello *hello)
{
	struct conn *conn = must_have(calloc(1, sizeof(*conn)));
	struct rdma_conn_param param;
	int ret;

	conn->id = id;
	conn->message = hello->use_qp ? ntohl(hello->message) : 0;
	conn->seed = ntohl(hello->seed);
	conn->returning = hello->returning;
	id->context = conn;
	counters[REQUESTS]++;

	if (opt.stall + opt.delay)
		sleep_ms(opt.stall + opt.delay);
	opt.stall = 0;

	if (opt.reject || ntohl(hello->magic) != STORM_MAGIC ||
	    conn->message > MAX_MESSAGE) {
		rdma_reject(id, NULL, 0);
		end(conn, REFUSED);
		return;
	}

	ret = conn_prepare(conn, hello->use_qp, &param);
	param.responder_resources = asked->responder_resources;
	param.initiator_depth = asked->initiator_depth;
	if (ret) {
		if (!counters[ERRORS])
			warnx("cannot set up a QP: %s; see ulimit -l and vm.max_map_count",
			      strerror(-ret));
		rdma_reject(id, NULL, 0);
		end(conn, ERRORS);
	} else if (rdma_accept(id, &param)) {
		end(conn, ABORTED);
	}
}

static void on_event(struct rdma_cm_event *event, const struct hello *hello)
{
	struct conn *conn = event->id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_CONNECT_REQUEST:
		on_request(event->id, &event->param.conn, hello);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		counters[ESTABLISHED]++;
		conn->counted = opt.restart && !conn->returning;
		if (conn->counted && ++counters[HELD] == (unsigned long)opt.restart)
			wake_supervisor();
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		rdma_disconnect(event->id);
		end(conn, CLOSED);
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
	case RDMA_CM_EVENT_CONNECT_ERROR:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_REJECTED:
		if (!conn)
			fatal("the listener's device was removed");
		end(conn, ABORTED);
		break;
	default:
		break;
	}
}

static void on_message(struct conn *conn, enum ibv_wc_status status, bool intact)
{
	if (!status)
		counters[intact ? MESSAGES : BAD_MESSAGES]++;
	if (!intact || conn_send(conn))
		rdma_disconnect(conn->id);
}

static const struct handlers handlers = { on_event, on_message };

static int listen_at(struct rdma_event_channel *channel,
		     struct sockaddr_storage addr, long port)
{
	struct rdma_cm_id *id;
	int afonly = 1;

	/* iWARP cannot take IPv4 requests on an IPv6 listener. */
	if (rdma_create_id(channel, &id, NULL, RDMA_PS_TCP) ||
	    rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY,
			    &afonly, sizeof(afonly)) ||
	    rdma_bind_addr(id, with_port(&addr, port)))
		return -1;
	if (id->verbs && port == opt.port)
		strcpy(device_name, ibv_get_device_name(id->verbs->device));
	return rdma_listen(id, opt.backlog);
}

static noreturn void listen_on(long port)
{
	struct rdma_event_channel *channel = open_channel(&handlers);
	struct sockaddr_storage any4 = { .ss_family = AF_INET };
	struct sockaddr_storage any6 = { .ss_family = AF_INET6 };

	if (opt.local.ss_family ? listen_at(channel, opt.local, port) :
	    listen_at(channel, any4, port) ||
	    (listen_at(channel, any6, port) && errno != EAFNOSUPPORT))
		fatal("cannot listen on port %ld: %s", port,
		      errno == ENODEV ? "no RDMA device has that address" :
					strerror(errno));

	if (++counters[LISTENING] == (unsigned long)opt.listeners) {
		if (opt.job)
			wake_supervisor();
		else
			fprintf(stderr, "listening on port %ld\n", opt.port);
	}
	opt.server = true;
	for (;;)
		dispatch(channel, -1);
}

static void start_listeners(void)
{
	long i;

	for (i = 0; i < opt.listeners; i++)
		if (spawn(&listeners))
			listen_on(opt.port + i);
}

void server_start(void)
{
	counters = shared_alloc(NR_COUNTERS, sizeof(*counters));
	device_name = shared_alloc(1, IBV_SYSFS_NAME_MAX);
	start_listeners();
}

/* The device that has the address of --bind, once the server listens */
const char *server_device(void)
{
	return device_name;
}

/* The kernel ends the listeners' connections, as it does when a service crashes. */
void server_restart(void)
{
	stop_children(&listeners);
	restarting = true;
}

/* Call it after each supervise(). Return: whether the server listens. */
bool server_step(void)
{
	if (!restarting && opt.restart && (long)counters[HELD] >= opt.restart)
		server_restart();
	if (restarting && !listeners) {
		restarting = false;
		counters[HELD] = 0;
		counters[LISTENING] = 0;
		counters[RESTARTS]++;
		start_listeners();
	}
	return !restarting && (long)counters[LISTENING] == opt.listeners;
}

int run_server(void)
{
	long retries[NR_CM_MESSAGES];
	int sig = 0, i;

	server_start();
	while (!sig && (!opt.count || (long)counters[ENDED] < opt.count)) {
		server_step();
		sig = supervise(60000);
	}
	stop_children(NULL);
	if (sig == SIGKILL)
		fputs("rdma_storm: a listener was killed\n", stderr);

	if (opt.json)
		printf("{\"version\": 1, \"role\": \"server\", ");
	for (i = 0; i < NR_SHOWN; i++)
		printf(opt.json ? "\"%s\": %lu, " : "%-13s %lu\n", counter_names[i],
		       counters[i]);
	count_retries(retries);
	print_retries(retries);
	if (opt.json)
		puts("}");
	reap_children();

	return sig == SIGKILL || counters[ERRORS] || counters[BAD_MESSAGES];
}
