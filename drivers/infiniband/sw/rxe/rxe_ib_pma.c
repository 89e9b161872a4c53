// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The performance counters of an InfiniBand port; see IBA 16.1. Resetting one
 * does not touch the totals in hw_counters.
 */

#include <rdma/ib_pma.h>

#include "rxe.h"

struct pma_counter {
	__be16	attr_id;
	__be16	select;
	u8	offset;
	u8	size;
	u8	shift;		/* data is counted in words */
	u32	sources;	/* a bit for each rxe counter that adds to it */
};

#define PLACE(...)							\
	.offset = offsetof(__VA_ARGS__), .size = sizeof_field(__VA_ARGS__)

#define COUNTER(id, type, field, sel, from, sh) {			\
	.attr_id = (id), .select = (sel), .sources = (from),		\
	PLACE(struct type, field), .shift = (sh),			\
}

#define BASIC(field, sel, from, sh)					\
	COUNTER(IB_PMA_PORT_COUNTERS, ib_pma_portcounters, field,	\
		IB_PMA_SEL_##sel, from, sh)

#define WIDE(field, sel, from, sh)					\
	COUNTER(IB_PMA_PORT_COUNTERS_EXT, ib_pma_portcounters_ext,	\
		field, IB_PMA_SELX_##sel, from, sh)

static const struct pma_counter pma_counters[] = {
	BASIC(link_downed_counter, LINK_DOWNED, BIT(RXE_CNT_LINK_DOWNED), 0),
	BASIC(port_rcv_errors, PORT_RCV_ERRORS,
	      BIT(RXE_CNT_BAD_FRAME) | BIT(RXE_CNT_BAD_ICRC), 0),
	BASIC(port_xmit_discards, PORT_XMIT_DISCARDS, BIT(RXE_CNT_SEND_ERR), 0),
	BASIC(port_xmit_data, PORT_XMIT_DATA, BIT(RXE_CNT_SENT_BYTES), 2),
	BASIC(port_rcv_data, PORT_RCV_DATA, BIT(RXE_CNT_RCVD_BYTES), 2),
	BASIC(port_xmit_packets, PORT_XMIT_PACKETS, BIT(RXE_CNT_SENT_PKTS), 0),
	BASIC(port_rcv_packets, PORT_RCV_PACKETS, BIT(RXE_CNT_RCVD_PKTS), 0),
	WIDE(port_xmit_data, PORT_XMIT_DATA, BIT(RXE_CNT_SENT_BYTES), 2),
	WIDE(port_rcv_data, PORT_RCV_DATA, BIT(RXE_CNT_RCVD_BYTES), 2),
	WIDE(port_xmit_packets, PORT_XMIT_PACKETS, BIT(RXE_CNT_SENT_PKTS), 0),
	WIDE(port_rcv_packets, PORT_RCV_PACKETS, BIT(RXE_CNT_RCVD_PKTS), 0),
};

static_assert(ARRAY_SIZE(pma_counters) == RXE_IB_PMA_COUNTERS);

static u64 counter_total(struct rxe_dev *rxe, const struct pma_counter *counter)
{
	unsigned long sources = counter->sources;
	unsigned int source;
	u64 total = 0;

	for_each_set_bit(source, &sources, RXE_NUM_OF_COUNTERS)
		total += atomic64_read(&rxe->stats_counters[source]);

	return total >> counter->shift;
}

/* A counter stops at all ones. */
static void put_counter(u8 *data, const struct pma_counter *counter, u64 value)
{
	__be64 be = cpu_to_be64(min(value, GENMASK_U64(counter->size * 8 - 1, 0)));

	memcpy(data + counter->offset, (u8 *)(&be + 1) - counter->size,
	       counter->size);
}

/* Returns whether the MAD was a request for counters, and so has a reply. */
bool rxe_ib_process_counters(struct rxe_ib_dev *ib, const struct ib_mad *in,
			     struct ib_mad *out)
{
	/* Both attributes start with the same selectors. */
	const struct ib_pma_portcounters *request =
		(const void *)((const struct ib_pma_mad *)in)->data;
	struct ib_pma_portcounters *reply = (void *)((struct ib_pma_mad *)out)->data;
	bool reset = in->mad_hdr.method == IB_MGMT_METHOD_SET;
	__be16 attr_id = in->mad_hdr.attr_id;
	const struct pma_counter *counter;
	u16 status = 0;
	u64 total;
	int i;

	if (in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT ||
	    (!reset && in->mad_hdr.method != IB_MGMT_METHOD_GET) ||
	    (attr_id != IB_PMA_PORT_COUNTERS && attr_id != IB_PMA_PORT_COUNTERS_EXT))
		return false;

	if (in->mad_hdr.class_version != 1)
		status = IB_MGMT_MAD_STATUS_BAD_VERSION;
	else if (in->mad_hdr.attr_mod || request->port_select != 1)
		status = IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE;

	memset(out, 0, sizeof(*out));
	out->mad_hdr = in->mad_hdr;
	out->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	out->mad_hdr.status = cpu_to_be16(status);
	reply->port_select = request->port_select;
	reply->counter_select = request->counter_select;
	if (status)
		return true;

	guard(spinlock_bh)(&ib->rxe.port.port_lock);

	for (i = 0; i < ARRAY_SIZE(pma_counters); i++) {
		counter = &pma_counters[i];
		if (counter->attr_id != attr_id)
			continue;

		total = counter_total(&ib->rxe, counter);
		if (reset && request->counter_select & counter->select)
			ib->pma_zero[i] = total;
		put_counter((u8 *)reply, counter, total - ib->pma_zero[i]);
	}

	return true;
}
