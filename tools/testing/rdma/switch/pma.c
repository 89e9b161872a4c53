// SPDX-License-Identifier: GPL-2.0
/* The performance management agent; see IBA 16.1. */

#include <string.h>

#include "switch.h"

enum { ATTR_CLASS_INFO = 0x01, ATTR_COUNTERS = 0x12, ATTR_EXTENDED = 0x1d };

#define HAS_ALL_PORTS	0x0100
/* The extended counters, without those that tell unicast from multicast */
#define HAS_EXTENDED	0x0400
#define ALL_PORTS	0xff
#define PORT_SELECT	FIELD(8, 8)
#define COUNTER_SELECT	FIELD(16, 16)

/* Where each counter stands in the basic and the extended attribute, and its bit for a reset */
static const struct place {
	unsigned int field, select;
} places[2][NR_COUNTERS] = { {
	[LINK_DOWNED]		= { FIELD(56, 8), 2 },
	[RCV_ERRORS]		= { FIELD(64, 16), 3 },
	[RELAY_ERRORS]		= { FIELD(96, 16), 5 },
	[XMIT_DISCARDS]		= { FIELD(112, 16), 6 },
	[XMIT_CONSTRAINT]	= { FIELD(128, 8), 7 },
	[RCV_CONSTRAINT]	= { FIELD(136, 8), 8 },
	[OVERRUNS]		= { FIELD(156, 4), 10 },
	[VL15_DROPPED]		= { FIELD(176, 16), 11 },
	[XMIT_WORDS]		= { FIELD(192, 32), 12 },
	[RCV_WORDS]		= { FIELD(224, 32), 13 },
	[XMIT_PACKETS]		= { FIELD(256, 32), 14 },
	[RCV_PACKETS]		= { FIELD(288, 32), 15 },
}, {
	[XMIT_WORDS]		= { FIELD(64, 64), 0 },
	[RCV_WORDS]		= { FIELD(128, 64), 1 },
	[XMIT_PACKETS]		= { FIELD(192, 64), 2 },
	[RCV_PACKETS]		= { FIELD(256, 64), 3 },
} };

/* Add a port's counters to @data. A counter stops at all ones. */
static void add_port(uint8_t *data, struct port *port, bool extended, bool reset)
{
	const struct place *place = places[extended];
	uint64_t sum, most;
	enum counter i;

	for (i = 0; i < NR_COUNTERS; i++, place++) {
		if (!place->field)
			continue;
		if (reset && get(data, COUNTER_SELECT) & 1 << place->select)
			port->cleared[extended][i] = port->counters[i];
		sum = get(data, place->field) + port->counters[i] - port->cleared[extended][i];
		most = UINT64_MAX >> (64 - (place->field & 0xff));
		put(data, place->field, sum < most ? sum : most);
	}
}

unsigned int pma_answer(uint8_t *mad)
{
	unsigned int attribute = get(mad, MAD_ATTRIBUTE), number, n;
	bool reset = get(mad, MAD_METHOD) == METHOD_SET;
	uint8_t *data = mad + MAD_DATA;

	if (get(mad, MAD_CLASS_VERSION) != 1)
		return BAD_VERSION;

	/* The first word selects the port and the counters. */
	memset(data + 4, 0, MAD_LEN - MAD_DATA - 4);
	if (attribute == ATTR_CLASS_INFO && !reset) {
		put(data, FIELD(0, 8), 1);	/* base version */
		put(data, FIELD(8, 8), 1);	/* class version */
		put(data, FIELD(16, 16), HAS_ALL_PORTS | HAS_EXTENDED);
		put(data, FIELD(59, 5), get(sw.ports[0].info, PORT_RESPONSE_TIME));
		return 0;
	}
	if (attribute != ATTR_COUNTERS && attribute != ATTR_EXTENDED)
		return BAD_ATTRIBUTE;

	number = get(data, PORT_SELECT);
	if (get(mad, MAD_MODIFIER) || (number > sw.nr_ports && number != ALL_PORTS))
		return BAD_VALUE;

	for (n = 0; n <= sw.nr_ports; n++)
		if (number == n || number == ALL_PORTS)
			add_port(data, &sw.ports[n], attribute == ATTR_EXTENDED, reset);
	return 0;
}
