// SPDX-License-Identifier: GPL-2.0
/* The attribute PortInfo; see IBA 14.2.5.6. */

#include "switch.h"

#define WIDTH_4X	2
#define WIDTHS		3	/* 1X and 4X */
#define ALL_WIDTHS	0xff
#define SPEED_SDR	1
#define ALL_SPEEDS	0xf
#define MTU_4096	5
#define ONE_VL		1
#define HAS_TRAPS	0x0008
#define HAS_SYSTEM_GUID	0x0800
/* Lets the reply to the SMP that takes a link down leave first. */
#define RETRAIN_MS	100

/* What a manager sets and reads back. Otherwise it would write them at every sweep. */
static const unsigned int own_settings[] = {
	PORT_MKEY, PORT_PREFIX, PORT_LID, PORT_SM_LID, PORT_MKEY_LEASE, PORT_MKEY_PROTECT,
	PORT_SM_SL, PORT_SUBNET_TIMEOUT, 0
}, cable_settings[] = {
	PORT_MTU, PORT_VL_HIGH_LIMIT, PORT_STALL_AND_LIFE, PORT_ENFORCE_IN, PORT_ENFORCE_OUT,
	PORT_ERROR_LIMITS, 0
};

void port_info_init(struct port *port)
{
	uint8_t *info = port->info;

	put(info, PORT_WIDTHS_ENABLED, WIDTHS);
	put(info, PORT_WIDTHS, WIDTHS);
	put(info, PORT_WIDTH, WIDTH_4X);
	put(info, PORT_SPEEDS_ENABLED, SPEED_SDR);
	put(info, PORT_SPEEDS, SPEED_SDR);
	put(info, PORT_SPEED, SPEED_SDR);
	put(info, PORT_STATE, port->number ? STATE_DOWN : STATE_ACTIVE);
	put(info, PORT_PHYSICAL, port->number ? PHYSICAL_POLLING : PHYSICAL_UP);
	put(info, PORT_DOWN_DEFAULT, PHYSICAL_POLLING);
	put(info, PORT_MTU, MTU_4096);
	put(info, PORT_MTU_CAP, MTU_4096);
	put(info, PORT_VL_CAP, ONE_VL);
	put(info, PORT_VLS, ONE_VL);
	if (port->number)
		return;

	put(info, PORT_PREFIX, 0xfe80ULL << 48);
	put(info, PORT_CAPABILITIES, HAS_TRAPS | HAS_SYSTEM_GUID);
	put(info, PORT_GUID_CAP, 1);
	/* 4.096 us << 18 is about a second; software under emulation is slow. */
	put(info, PORT_RESPONSE_TIME, 18);
}

/* In the fields for states, widths, speeds and VLs, 0 asks for no change. */
static bool suits_cable(const struct port *port, const uint8_t *info)
{
	unsigned int state = get(info, PORT_STATE), physical = get(info, PORT_PHYSICAL);
	unsigned int widths = get(info, PORT_WIDTHS_ENABLED);
	unsigned int speeds = get(info, PORT_SPEEDS_ENABLED);
	unsigned int down = get(info, PORT_DOWN_DEFAULT);

	if ((widths && widths != ALL_WIDTHS && widths != WIDTHS && widths != WIDTH_4X) ||
	    (speeds && speeds != ALL_SPEEDS && speeds != SPEED_SDR) ||
	    (down && down != PHYSICAL_POLLING) || get(info, PORT_VLS) > ONE_VL ||
	    !get(info, PORT_MTU) || get(info, PORT_MTU) > MTU_4096)
		return false;
	if (state <= STATE_DOWN)
		return !physical || physical == PHYSICAL_POLLING || physical == PHYSICAL_DISABLED;

	/* The same state again is a retry whose reply was lost. */
	return !physical && (state == STATE_ARMED || state == STATE_ACTIVE) &&
	       (state_of(port) == state - 1 || state_of(port) == state);
}

static void copy_fields(uint8_t *to, const uint8_t *from, const unsigned int *field)
{
	for (; *field; field++)
		put(to, *field, get(from, *field));
}

/* Returns false, and changes nothing, if a value is not allowed. */
bool port_info_set(struct port *port, const uint8_t *info)
{
	unsigned int state = get(info, PORT_STATE), physical = get(info, PORT_PHYSICAL);

	/* This is a base port 0, which has addresses but no link. */
	if (!port->number) {
		if (get(info, PORT_LID) >= LID_MULTICAST || get(info, PORT_SM_LID) >= LID_MULTICAST)
			return false;
		copy_fields(port->info, info, own_settings);
		if (!get(info, PORT_MKEY_VIOLATIONS))
			put(port->info, PORT_MKEY_VIOLATIONS, 0);
		return true;
	}

	if (!suits_cable(port, info))
		return false;
	copy_fields(port->info, info, cable_settings);
	if (get(info, PORT_WIDTHS_ENABLED))
		put(port->info, PORT_WIDTHS_ENABLED, get(info, PORT_WIDTHS_ENABLED) & WIDTHS);
	if (physical)
		put(port->info, PORT_PHYSICAL, physical);
	if (physical || state == STATE_DOWN)
		set_timer(&port->retrain_at, RETRAIN_MS);
	else if (state)
		put(port->info, PORT_STATE, state);
	return true;
}
