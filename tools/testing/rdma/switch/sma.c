// SPDX-License-Identifier: GPL-2.0
/*
 * The subnet management agent; see IBA 14.2.5. A handler applies a Set, writes
 * the attribute as it then is, and returns false if a value was not allowed.
 */

#include <string.h>

#include "switch.h"

struct request {
	const uint8_t *set;	/* NULL for a Get */
	uint8_t *data;		/* the reply, which starts as zeroes */
	uint32_t modifier;
	uint64_t mkey;
	struct port *in;
};

enum {
	SWITCH_UNICAST_CAP	= FIELD(0, 16),
	SWITCH_MULTICAST_CAP	= FIELD(32, 16),
	SWITCH_UNICAST_TOP	= FIELD(48, 16),
	SWITCH_LIFETIME		= FIELD(88, 5),
	SWITCH_PORTS_CHANGED	= FIELD(93, 1),
	SWITCH_PKEY_CAP		= FIELD(112, 16),
	SWITCH_ENFORCES_BOTH	= FIELD(128, 2),
};

static struct port *port_number(unsigned int number)
{
	return number <= sw.nr_ports ? &sw.ports[number] : NULL;
}

static bool node_description(struct request *r)
{
	memcpy(r->data, sw.name, SMP_DATA_LEN);
	return !r->modifier;
}

static bool node_info(struct request *r)
{
	put(r->data, FIELD(0, 8), 1);		/* base version */
	put(r->data, FIELD(8, 8), 1);		/* class version */
	put(r->data, FIELD(16, 8), 2);		/* a switch */
	put(r->data, FIELD(24, 8), sw.nr_ports);
	put(r->data, FIELD(32, 64), sw.guid);	/* of the system, the node and the port */
	put(r->data, FIELD(96, 64), sw.guid);
	put(r->data, FIELD(160, 64), sw.guid);
	put(r->data, FIELD(224, 16), MAX_PKEYS);
	put(r->data, FIELD(288, 8), r->in->number);
	put(r->data, FIELD(296, 24), 0xffffff);	/* the vendor, as rxe has it */
	return !r->modifier;
}

static bool switch_info(struct request *r)
{
	bool valid = !r->modifier && (!r->set || get(r->set, SWITCH_UNICAST_TOP) < LID_MULTICAST);

	if (valid && r->set) {
		sw.unicast_top = get(r->set, SWITCH_UNICAST_TOP);
		sw.lifetime = get(r->set, SWITCH_LIFETIME);
		if (get(r->set, SWITCH_PORTS_CHANGED))
			sw.ports_changed = false;
	}
	put(r->data, SWITCH_UNICAST_CAP, LID_MULTICAST);
	put(r->data, SWITCH_MULTICAST_CAP, MAX_GROUPS);
	put(r->data, SWITCH_UNICAST_TOP, sw.unicast_top);
	put(r->data, SWITCH_LIFETIME, sw.lifetime);
	put(r->data, SWITCH_PORTS_CHANGED, sw.ports_changed);
	put(r->data, SWITCH_PKEY_CAP, MAX_PKEYS);
	put(r->data, SWITCH_ENFORCES_BOTH, ~0);
	return valid;
}

static bool guid_info(struct request *r)
{
	put(r->data, FIELD(0, 64), sw.guid);
	return !r->modifier;
}

static bool port_info(struct request *r)
{
	/* Bit 31 is about the manager's abilities. */
	struct port *port = port_number(r->modifier & ~(1U << 31));
	bool valid;

	if (!port)
		return false;

	valid = !r->set || port_info_set(port, r->set);
	memcpy(r->data, port->info, SMP_DATA_LEN);
	put(r->data, PORT_LOCAL_NUMBER, r->in->number);
	if (!r->set && r->mkey != get(port->info, PORT_MKEY) && get(port->info, PORT_MKEY_PROTECT))
		put(r->data, PORT_MKEY, 0);
	return valid;
}

/* For a table of @size bytes that is kept as it is on the wire. */
static bool table_block(struct request *r, uint8_t *table, size_t size, uint32_t block)
{
	if (block >= size / SMP_DATA_LEN)
		return false;

	if (r->set)
		memcpy(table + block * SMP_DATA_LEN, r->set, SMP_DATA_LEN);
	memcpy(r->data, table + block * SMP_DATA_LEN, SMP_DATA_LEN);
	return true;
}

static bool pkey_table(struct request *r)
{
	struct port *port = port_number(r->modifier >> 16);

	return port && table_block(r, port->pkeys, sizeof(port->pkeys), r->modifier & 0xffff);
}

/* Every service level has VL 0. */
static bool sl_to_vl(struct request *r)
{
	return port_number(r->modifier >> 8) && port_number(r->modifier & 0xff);
}

static bool unicast_table(struct request *r)
{
	return table_block(r, sw.unicast, sizeof(sw.unicast), r->modifier);
}

/* A block has 16 ports of 32 groups. */
static bool multicast_table(struct request *r)
{
	unsigned int position = r->modifier >> 28, first = (r->modifier & 0x1ff) * 32, i;

	if (first >= MAX_GROUPS || position > sw.nr_ports / 16)
		return false;

	for (i = 0; i < 32; i++) {
		if (r->set)
			sw.multicast[first + i][position] = get(r->set, FIELD(16 * i, 16));
		put(r->data, FIELD(16 * i, 16), sw.multicast[first + i][position]);
	}
	return true;
}

static const struct attribute {
	uint16_t id;
	bool writable;
	bool (*handle)(struct request *r);
} attributes[] = {
	{ 0x10, false, node_description },
	{ 0x11, false, node_info },
	{ 0x12, true, switch_info },
	{ 0x14, false, guid_info },
	{ 0x15, true, port_info },
	{ 0x16, true, pkey_table },
	{ 0x17, false, sl_to_vl },
	{ 0x19, true, unicast_table },
	{ 0x1b, true, multicast_table },
};

unsigned int sma_answer(uint8_t *smp, struct port *in)
{
	const struct attribute *attribute = attributes;
	uint8_t set[SMP_DATA_LEN];
	struct request r = {
		.data = smp + MAD_DATA,
		.modifier = get(smp, MAD_MODIFIER),
		.mkey = get(smp, SMP_MKEY),
		.in = in,
	};

	if (get(smp, MAD_METHOD) == METHOD_SET)
		r.set = memcpy(set, r.data, sizeof(set));
	memset(r.data, 0, SMP_DATA_LEN);

	if (get(smp, MAD_CLASS_VERSION) != 1)
		return BAD_VERSION;
	while (attribute->id != get(smp, MAD_ATTRIBUTE))
		if (++attribute == attributes + ARRAY_SIZE(attributes))
			return BAD_ATTRIBUTE;
	if (r.set && !attribute->writable)
		return BAD_ATTRIBUTE;
	return attribute->handle(&r) ? 0 : BAD_VALUE;
}

/* See IBA 14.2.4. A violation starts the lease, and the right key stops it. */
bool mkey_admits(const uint8_t *smp)
{
	uint8_t *info = sw.ports[0].info;
	unsigned int violations = get(info, PORT_MKEY_VIOLATIONS);

	if (sw.mkey_expiry && sw.mkey_expiry <= sw.now) {
		put(info, PORT_MKEY_PROTECT, 0);
		sw.mkey_expiry = 0;
	}
	if (!get(info, PORT_MKEY) || get(smp, SMP_MKEY) == get(info, PORT_MKEY)) {
		sw.mkey_expiry = 0;
		return true;
	}
	if (get(smp, MAD_METHOD) == METHOD_GET && get(info, PORT_MKEY_PROTECT) < 2)
		return true;

	put(info, PORT_MKEY_VIOLATIONS, violations + (violations < UINT16_MAX));
	if (get(info, PORT_MKEY_LEASE) && !sw.mkey_expiry)
		sw.mkey_expiry = sw.now + 1000 * get(info, PORT_MKEY_LEASE);
	return false;
}
