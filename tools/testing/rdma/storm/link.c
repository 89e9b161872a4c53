// SPDX-License-Identifier: GPL-2.0
/* One of the client's connections, through its phases. */

#include <errno.h>
#include <string.h>

#include "storm.h"

void end_phase(struct link *link, enum phase phase)
{
	uint64_t now = now_ns();

	link->result->phase_ns[phase] = now - link->phase_at ?: 1;
	link->phase_at = now;
}

/* Whether a server that is restarting can be the cause */
static bool is_passing(const struct link *link, enum outcome outcome)
{
	return link->conn.returning && link->result->outcome == PENDING &&
	       outcome != QP_ERROR && outcome != CORRUPTED && outcome != DEVICE_REMOVED;
}

static void fail(struct link *link, enum outcome outcome, int status)
{
	link->result->status = status;
	if (is_passing(link, outcome)) {
		try_again(link, true);
		return;
	}
	link->result->outcome = outcome;
	drop(link);
}

static void start_teardown(struct link *link)
{
	link->phase_at = now_ns();
	set_in_flight(link, true);
	if (rdma_disconnect(link->conn.id))
		fail(link, DISCONNECTED, -errno);
}

void link_is_up(struct link *link)
{
	struct result *result = link->result;

	link->lane->peer->progress++;
	result->phase_ns[PHASE_SETUP] = link->phase_at - link->began_at;
	if (link->conn.returning)
		result->phase_ns[PHASE_OUTAGE] = link->phase_at - link->lost_at;
	result->status = 0;
	result->up_at = link->phase_at;
	result->outcome = UP;

	if (opt.mode == MODE_CHURN || opt.mode == MODE_FRESH) {
		start_teardown(link);
		return;
	}
	set_in_flight(link, false);
	set_busy(link, false);
}

/* Only the connection that replaces it is measured. */
static void forget_times(struct link *link)
{
	memset(&link->result->phase_ns[PHASE_ADDR], 0,
	       (NR_PHASES - PHASE_ADDR) * sizeof(uint64_t));
	link->began_at = 0;
}

static void await_restart(struct link *link)
{
	forget_times(link);
	link->result->outcome = AWAITING_RESTART;
	link->lane->peer->progress++;
	set_in_flight(link, false);
	settle(link);
}

static void come_back(struct link *link)
{
	link->lost_at = now_ns();
	link->conn.returning = true;
	link->result->outcome = PENDING;
	try_again(link, false);
}

int resolve_addr(struct rdma_event_channel *channel, struct rdma_cm_id **id,
		 struct link *link)
{
	struct sockaddr *local = opt.local.ss_family ? (void *)&opt.local : NULL;
	uint8_t ack_timeout = opt.ack_timeout;

	if (rdma_create_id(channel, id, link, RDMA_PS_TCP) ||
	    (ack_timeout &&
	     rdma_set_option(*id, RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT,
			     &ack_timeout, sizeof(ack_timeout))) ||
	    rdma_resolve_addr(*id, local, (void *)&link->lane->addr, opt.timeout * 1000))
		return -errno;
	return 0;
}

/* Close the link if it is up, and set it up if not. */
void link_start(struct rdma_event_channel *channel, struct link *link)
{
	int err;

	if (link->result->outcome == UP) {
		start_teardown(link);
		return;
	}

	if (link->conn.returning)
		forget_times(link);
	link->phase_at = now_ns();
	if (!link->began_at)
		link->began_at = link->phase_at;
	link->result->outcome = PENDING;
	set_in_flight(link, true);

	err = resolve_addr(channel, &link->conn.id, link);
	if (err)
		fail(link, ADDR_ERROR, err);
}

static void start_connect(struct link *link)
{
	struct hello hello = {
		htonl(STORM_MAGIC), htonl(!opt.no_qp),
		htonl(link->conn.message), htonl(link->conn.seed),
		htonl(link->conn.returning),
	};
	struct rdma_conn_param param;
	int err;

	err = conn_prepare(&link->conn, !opt.no_qp, &param);
	if (err && opt.no_qp)
		fatal("iWARP devices cannot connect with --no-qp");
	if (err) {
		fail(link, QP_ERROR, err);
		return;
	}
	if (!opt.no_qp)
		end_phase(link, PHASE_QP);

	param.responder_resources = opt.reads;
	param.initiator_depth = opt.reads;
	param.private_data = &hello;
	param.private_data_len = sizeof(hello);
	if (rdma_connect(link->conn.id, &param))
		fail(link, CONNECT_ERROR, -errno);
}

static void connected(struct link *link)
{
	int err;

	if (opt.mode == MODE_RECONNECT && !link->conn.returning) {
		await_restart(link);
		return;
	}

	end_phase(link, PHASE_CONNECT);
	if (!link->conn.message) {
		link_is_up(link);
		return;
	}
	err = conn_send(&link->conn);
	if (err)
		fail(link, MESSAGE_ERROR, err);
}

static void disconnected(struct link *link, int status)
{
	if (link->result->outcome == AWAITING_RESTART) {
		come_back(link);
		return;
	}
	if (link->result->outcome != UP || !link->in_flight || status) {
		fail(link, DISCONNECTED, status);
		return;
	}

	conn_close(&link->conn);
	end_phase(link, PHASE_DISCONNECT);
	link->result->down_at = link->phase_at;
	link->result->outcome = DONE;
	link->lane->peer->progress++;
	set_in_flight(link, false);
	set_busy(link, false);
}

static void on_event(struct rdma_cm_event *event, const struct hello *hello)
{
	static const enum outcome failures[] = {
		[RDMA_CM_EVENT_ADDR_ERROR] = ADDR_ERROR,
		[RDMA_CM_EVENT_ROUTE_ERROR] = ROUTE_ERROR,
		[RDMA_CM_EVENT_CONNECT_ERROR] = CONNECT_ERROR,
		[RDMA_CM_EVENT_UNREACHABLE] = UNREACHABLE,
		[RDMA_CM_EVENT_REJECTED] = REJECTED,
		[RDMA_CM_EVENT_DEVICE_REMOVAL] = DEVICE_REMOVED,
	};
	struct link *link = event->id->context;

	(void)hello;
	if (link->conn.closing)
		return;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		end_phase(link, PHASE_ADDR);
		if (rdma_resolve_route(event->id, opt.timeout * 1000))
			fail(link, ROUTE_ERROR, -errno);
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		end_phase(link, PHASE_ROUTE);
		start_connect(link);
		break;
	case RDMA_CM_EVENT_CONNECT_RESPONSE:
		if (rdma_establish(event->id))
			fail(link, CONNECT_ERROR, -errno);
		else
			connected(link);
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		connected(link);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		disconnected(link, event->status);
		break;
	default:
		if (event->event < ARRAY_SIZE(failures) && failures[event->event])
			fail(link, failures[event->event], event->status);
	}
}

static void on_message(struct conn *conn, enum ibv_wc_status status, bool intact)
{
	struct link *link = (struct link *)conn;

	/* Only the acknowledgment can still fail once the reply is here. */
	if (link->result->outcome != PENDING)
		return;

	if (!intact) {
		fail(link, status ? MESSAGE_ERROR : CORRUPTED, status);
		return;
	}
	end_phase(link, PHASE_MESSAGE);
	link_is_up(link);
}

const struct handlers link_handlers = { on_event, on_message };
