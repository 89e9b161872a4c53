// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The logical state of an InfiniBand port, and its P_Key table.
 */

#include "rxe.h"
#include "rxe_debugfs.h"

void rxe_ib_port_init(struct rxe_ib_dev *ib, u16 pkey_tbl_len)
{
	struct rxe_port *port = &ib->rxe.port;

	port->attr.port_cap_flags = IB_PORT_SYS_IMAGE_GUID_SUP |
				    IB_PORT_CLIENT_REG_SUP;
	port->attr.gid_tbl_len = 1;
	port->attr.pkey_tbl_len = pkey_tbl_len;
	/* Less than 10 Gb/s is refused from the default multicast groups. */
	port->attr.active_width = IB_WIDTH_4X;
	port->attr.active_speed = IB_SPEED_SDR;
	port->attr.active_mtu = IB_MTU_4096;
	port->mtu_cap = ib_mtu_enum_to_int(IB_MTU_4096);

	ib->pkeys[0] = IB_DEFAULT_PKEY_FULL;
}

/* The device must be registered, or the event would outlive it. */
void rxe_ib_port_event(struct rxe_ib_dev *ib, enum ib_event_type type)
{
	struct ib_event event = {
		.device = &ib->rxe.ib_dev,
		.element.port_num = 1,
		.event = type,
	};

	if (!READ_ONCE(rxe_drop_port_events))
		ib_dispatch_event(&event);
}

void rxe_ib_set_port_state(struct rxe_ib_dev *ib, enum ib_port_state state)
{
	struct rxe_port *port = &ib->rxe.port;
	enum ib_port_state old = port->attr.state;

	lockdep_assert_held(&port->port_lock);

	if (state == old)
		return;

	WRITE_ONCE(port->attr.state, state);
	if (state == IB_PORT_ACTIVE)
		rxe_ib_port_event(ib, IB_EVENT_PORT_ACTIVE);
	else if (old == IB_PORT_ACTIVE)
		rxe_ib_port_event(ib, IB_EVENT_PORT_ERR);
}

/*
 * QP1 belongs to every partition of its port. Return the index that admits a
 * packet with this P_Key, or -ENOENT. The same membership is preferred.
 */
int rxe_ib_find_pkey(struct rxe_ib_dev *ib, u16 pkey)
{
	int i, found = -ENOENT;
	u16 entry;

	for (i = 0; i < ib->rxe.port.attr.pkey_tbl_len; i++) {
		entry = READ_ONCE(ib->pkeys[i]);
		if (!pkey_match(pkey, entry))
			continue;
		if (entry == pkey)
			return i;
		if (found < 0)
			found = i;
	}

	return found;
}
