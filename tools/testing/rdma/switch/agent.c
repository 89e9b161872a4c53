// SPDX-License-Identifier: GPL-2.0
/* Port 0: directed routes (IBA 14.2.2), the replies to MADs, and traps. */

#include <string.h>

#include "switch.h"

#define ATTR_NOTICE		0x0002
#define TRAP_LINK_STATE		128
#define TRAP_FIRST_GAP_MS	1000
#define TRAP_LAST_GAP_MS	8000

enum {
	NOTICE_GENERIC	= FIELD(0, 1),
	NOTICE_TYPE	= FIELD(1, 7),
	NOTICE_PRODUCER	= FIELD(8, 24),
	NOTICE_TRAP	= FIELD(32, 16),
	NOTICE_ISSUER	= FIELD(48, 16),
	NOTICE_LID	= FIELD(80, 16),
};

/* By the tables if @out is NULL. */
static void send_mad(struct packet *p, struct port *out)
{
	packet_seal(p);
	capture(p->in, p->lrh, p->length);
	if (out)
		transmit(out, p);
	else
		forward(p);
}

static void send_smp(const uint8_t *smp, unsigned int dlid, struct port *out)
{
	uint8_t frame[MAD_FRAME_LEN];
	struct packet p;

	memcpy(packet_start_mad(&p, frame, true, dlid), smp, MAD_LEN);
	send_mad(&p, out);
}

/* Take the next step of a directed route: to @hop, by the port that @path has for it. */
static bool step(uint8_t *smp, unsigned int path, unsigned int hop)
{
	unsigned int out = smp[path + hop];

	if (!out || out > sw.nr_ports)
		return false;

	put(smp, SMP_HOP, hop);
	send_smp(smp, LID_PERMISSIVE, &sw.ports[out]);
	return true;
}

static bool route_back(uint8_t *smp)
{
	unsigned int hop = get(smp, SMP_HOP), lid = get(smp, SMP_DR_SLID);

	if (hop > 1)
		return step(smp, SMP_RETURN_PATH, hop - 1);

	/* The route starts here, and no manager runs on a switch. */
	if (!hop || lid == LID_PERMISSIVE)
		return false;

	put(smp, SMP_HOP, 0);
	send_smp(smp, lid, NULL);
	return true;
}

static bool is_request(const uint8_t *mad)
{
	return get(mad, MAD_METHOD) == METHOD_GET || get(mad, MAD_METHOD) == METHOD_SET;
}

static void make_response(uint8_t *mad, unsigned int status)
{
	put(mad, MAD_METHOD, METHOD_RESPONSE);
	put(mad, MAD_STATUS, status);
}

static bool answer_smp(struct packet *p, uint8_t *smp)
{
	unsigned int from = get(p->lrh, LRH_SLID);

	if (get(smp, MAD_METHOD) == METHOD_REPRESS) {
		if (get(smp, MAD_TID) == sw.trap_tid && mkey_admits(smp))
			sw.trap_at = 0;
		return true;
	}
	if (!is_request(smp) || !mkey_admits(smp))
		return false;

	make_response(smp, sma_answer(smp, p->in));
	if (get(smp, MAD_CLASS) == CLASS_DIRECTED_SMP) {
		put(smp, SMP_RETURNING, 1);
		if (get(smp, SMP_DR_DLID) == LID_PERMISSIVE)
			return route_back(smp);
	}
	send_smp(smp, from, NULL);
	return true;
}

/* A directed route can have a part that goes by LID at either end. */
static bool route(struct packet *p, uint8_t *smp)
{
	unsigned int hop = get(smp, SMP_HOP), hops = get(smp, SMP_HOPS);

	if (hops >= MAX_HOPS || hop > hops + 1)
		return false;
	if (get(smp, SMP_RETURNING))
		return route_back(smp);
	if (hop > hops)
		return answer_smp(p, smp);

	if (hop)
		smp[SMP_RETURN_PATH + hop] = p->in->number;
	if (hop < hops)
		return step(smp, SMP_PATH, hop + 1);

	put(smp, SMP_HOP, hop + 1);
	if (get(smp, SMP_DR_DLID) == LID_PERMISSIVE)
		return answer_smp(p, smp);
	send_smp(smp, get(smp, SMP_DR_DLID), NULL);
	return true;
}

static bool receive_smp(struct packet *p, uint8_t *smp)
{
	if (get(p->bth, BTH_QPN) || get(p->lrh, LRH_NEXT) == NEXT_GRH)
		return false;
	if (get(smp, MAD_CLASS) == CLASS_DIRECTED_SMP)
		return route(p, smp);

	return get(smp, MAD_CLASS) == CLASS_SMP && get(p->lrh, LRH_DLID) != LID_PERMISSIVE &&
	       answer_smp(p, smp);
}

static void receive_general(struct packet *p, const uint8_t *request)
{
	uint8_t frame[MAD_FRAME_LEN], *mad;
	struct packet reply;

	if (get(p->bth, BTH_QPN) != 1 || get(p->bth, DETH_QKEY) != QKEY_QP1 ||
	    !is_request(request)) {
		sw.ports[0].counters[RCV_ERRORS]++;
		return;
	}
	if (!admits_pkey(&sw.ports[0], p)) {
		sw.ports[0].counters[RCV_CONSTRAINT]++;
		return;
	}

	mad = packet_start_mad(&reply, frame, false, get(p->lrh, LRH_SLID));
	put(reply.lrh, LRH_SL, get(p->lrh, LRH_SL));
	put(reply.bth, BTH_PKEY, get(p->bth, BTH_PKEY) | PKEY_FULL);
	put(reply.bth, BTH_QPN, get(p->bth, DETH_QPN));
	memcpy(mad, request, MAD_LEN);
	make_response(mad, get(mad, MAD_CLASS) == CLASS_COUNTERS ? pma_answer(mad) : BAD_VERSION);
	send_mad(&reply, NULL);
}

void agent_receive(struct packet *p)
{
	unsigned int from = get(p->lrh, LRH_SLID);
	uint8_t *mad = packet_mad(p);

	if (!mad || get(mad, MAD_BASE_VERSION) != 1 ||
	    (from >= LID_MULTICAST && from != LID_PERMISSIVE))
		p->in->counters[RCV_ERRORS]++;
	else if (get(p->lrh, LRH_VL) != VL_MANAGEMENT)
		receive_general(p, mad);
	else if (!receive_smp(p, mad))
		p->in->counters[VL15_DROPPED]++;
}

/* A link has changed. Those that change together share a trap. */
void raise_trap(void)
{
	sw.ports_changed = true;
	sw.trap_tid++;
	sw.trap_gap = TRAP_FIRST_GAP_MS;
	set_timer(&sw.trap_at, 0);
}

/* It is repeated until the manager represses it, or has seen the change by itself. */
void send_trap(void)
{
	const uint8_t *info = sw.ports[0].info;
	uint8_t frame[MAD_FRAME_LEN], *smp;
	struct packet p;

	if (!sw.ports_changed || !get(info, PORT_SM_LID))
		return;

	smp = packet_start_mad(&p, frame, true, get(info, PORT_SM_LID));
	put(p.lrh, LRH_SL, get(info, PORT_SM_SL));
	put(smp, MAD_BASE_VERSION, 1);
	put(smp, MAD_CLASS, CLASS_SMP);
	put(smp, MAD_CLASS_VERSION, 1);
	put(smp, MAD_METHOD, METHOD_TRAP);
	put(smp, MAD_TID, sw.trap_tid);
	put(smp, MAD_ATTRIBUTE, ATTR_NOTICE);
	put(smp, SMP_MKEY, get(info, PORT_MKEY));
	put(smp + MAD_DATA, NOTICE_GENERIC, 1);
	put(smp + MAD_DATA, NOTICE_TYPE, 1);		/* urgent */
	put(smp + MAD_DATA, NOTICE_PRODUCER, 2);	/* a switch */
	put(smp + MAD_DATA, NOTICE_TRAP, TRAP_LINK_STATE);
	put(smp + MAD_DATA, NOTICE_ISSUER, own_lid());
	put(smp + MAD_DATA, NOTICE_LID, own_lid());
	send_mad(&p, NULL);

	set_timer(&sw.trap_at, sw.trap_gap);
	if (sw.trap_gap < TRAP_LAST_GAP_MS)
		sw.trap_gap *= 2;
}
