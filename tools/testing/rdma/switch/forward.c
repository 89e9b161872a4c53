// SPDX-License-Identifier: GPL-2.0
/*
 * Forwarding by the tables, and partition enforcement; see IBA 18.2.4.
 *
 * InfiniBand has no time to live, so a loop in the tables would hold its
 * packets for ever. Each frame therefore counts the switches that it has
 * crossed. That is not enough for multicast, which a loop multiplies, so a
 * switch also drops a multicast packet that comes back to it.
 */

#include "switch.h"

#define REMEMBER_MS	1000

static struct sighting {
	uint64_t name;
	msec until;
	uint8_t port, hops;
} sightings[4096];

/* The same bytes by the same way are a new packet, and no copy. */
static bool came_back(const struct packet *p)
{
	uint32_t icrc = get(p->lrh + p->length - ICRC_LEN, FIELD(0, 32));
	uint64_t name = get(p->lrh, LRH_SLID) << 48 | get(p->lrh, LRH_DLID) << 32 | icrc;
	struct sighting *seen = &sightings[icrc % ARRAY_SIZE(sightings)];
	uint8_t hops = p->frame[FRAME_HOPS];

	if (seen->name == name && sw.now < seen->until &&
	    (seen->port != p->in->number || seen->hops != hops))
		return true;

	*seen = (struct sighting) { name, sw.now + REMEMBER_MS, p->in->number, hops };
	return false;
}

/* Whether the table has the packet's partition, as a full member unless @limited will do. */
static bool has_pkey(const struct port *port, unsigned int pkey, bool limited)
{
	unsigned int i, entry;

	for (i = 0; i < MAX_PKEYS && pkey & ~PKEY_FULL; i++) {
		entry = get(port->pkeys + 2 * i, FIELD(0, 16));
		if (!((entry ^ pkey) & ~PKEY_FULL) && (limited || entry & PKEY_FULL))
			return true;
	}
	return false;
}

/* A limited member does not hear another. */
bool admits_pkey(const struct port *port, const struct packet *p)
{
	unsigned int pkey = get(p->bth, BTH_PKEY);

	return has_pkey(port, pkey, pkey & PKEY_FULL);
}

/* A limited member cannot pose as a full one. */
static bool may_send_pkey(const struct port *port, const struct packet *p)
{
	unsigned int pkey = get(p->bth, BTH_PKEY);

	return has_pkey(port, pkey, !(pkey & PKEY_FULL));
}

static bool is_smp(const struct packet *p)
{
	return get(p->lrh, LRH_VL) == VL_MANAGEMENT;
}

/* Send @p on a cable. */
void transmit(struct port *out, struct packet *p)
{
	/* The transport headers are not parsed, so allow for the longest. */
	size_t longest = (128 << get(out->info, PORT_MTU)) + 126;

	if (!is_smp(p) && get(out->info, PORT_ENFORCE_OUT) && !admits_pkey(out, p)) {
		out->counters[XMIT_CONSTRAINT]++;
	} else if (state_of(out) < (is_smp(p) ? STATE_INIT : STATE_ACTIVE) || p->length > longest ||
		   !cable_send(out, p->frame, FRAME_LEN + p->length, is_smp(p))) {
		out->counters[XMIT_DISCARDS]++;
	} else {
		out->counters[XMIT_PACKETS]++;
		out->counters[XMIT_WORDS] += p->length / 4;
	}
}

static bool forward_multicast(struct packet *p, unsigned int group)
{
	if (group >= MAX_GROUPS || is_smp(p) || came_back(p))
		return false;

	for (struct port *out = sw.ports + 1; out <= sw.ports + sw.nr_ports; out++) {
		if (out != p->in && sw.multicast[group][out->number / 16] & 1 << out->number % 16)
			transmit(out, p);
	}
	return true;
}

static bool forward_unicast(struct packet *p, unsigned int lid)
{
	unsigned int out = sw.unicast[lid];

	if (!lid || lid > sw.unicast_top || out > sw.nr_ports || out == p->in->number)
		return false;

	if (out)
		transmit(&sw.ports[out], p);
	else if (lid == own_lid())
		agent_receive(p);
	else
		return false;
	return true;
}

void forward(struct packet *p)
{
	unsigned int lid = get(p->lrh, LRH_DLID);
	struct port *in = p->in;

	if (!is_smp(p) && get(in->info, PORT_ENFORCE_IN) && !may_send_pkey(in, p))
		in->counters[RCV_CONSTRAINT]++;
	else if (p->frame[FRAME_HOPS]++ >= MAX_HOPS ||
		 !(lid >= LID_MULTICAST ? forward_multicast(p, lid - LID_MULTICAST) :
					  forward_unicast(p, lid)))
		in->counters[RELAY_ERRORS]++;
}
