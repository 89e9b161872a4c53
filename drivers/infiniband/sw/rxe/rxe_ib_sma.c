// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The subnet management agent of an InfiniBand port; see IBA chapter 14. The
 * MAD layer does the directed routing.
 *
 * Each handler runs under the port's lock, works on the reply, and returns a
 * MAD status. A Set that is refused changes nothing.
 */

#include <linux/bitfield.h>
#include <linux/unaligned.h>

#include "rxe.h"

#define INVALID		IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE
#define PKEYS_PER_BLOCK	(IB_SMP_DATA_SIZE / sizeof(__be16))

/* Most of PortInfo's bytes hold two fields. */
#define HIGH		GENMASK(7, 4)
#define LOW		GENMASK(3, 0)
#define MKEY_PROTECT	GENMASK(7, 6)
#define LMC		GENMASK(2, 0)
#define REREGISTER	BIT(7)
#define SUBNET_TIMEOUT	GENMASK(4, 0)

#define WIDTHS		(IB_WIDTH_1X | IB_WIDTH_4X)
#define ALL_WIDTHS	0xff
#define ALL_SPEEDS	0xf
#define ONE_VL		1
/* 4.096 us << 18 is about a second; software under emulation is slow. */
#define RESPONSE_TIME	18

void rxe_ib_sma_init(struct rxe_ib_dev *ib)
{
	ib->info.link_width_enabled = WIDTHS;
}

static u16 get_node_desc(struct rxe_ib_dev *ib, struct ib_smp *smp)
{
	if (smp->attr_mod)
		return INVALID;

	memcpy(smp->data, ib->rxe.ib_dev.node_desc, IB_DEVICE_NODE_DESC_MAX);
	return 0;
}

static u16 get_node_info(struct rxe_ib_dev *ib, struct ib_smp *smp)
{
	struct ib_node_info *info = (void *)smp->data;
	struct rxe_dev *rxe = &ib->rxe;

	if (smp->attr_mod)
		return INVALID;

	info->base_version = IB_MGMT_BASE_VERSION;
	info->class_version = 1;
	info->node_type = RDMA_NODE_IB_CA;
	info->num_ports = 1;
	info->sys_guid = rxe->attr.sys_image_guid;
	info->node_guid = rxe->ib_dev.node_guid;
	info->port_guid = rxe->port.port_guid;
	info->partition_cap = cpu_to_be16(rxe->port.attr.pkey_tbl_len);
	info->local_port_num = 1;
	put_unaligned_be24(rxe->attr.vendor_id, info->vendor_id);
	return 0;
}

static u16 get_guid_info(struct rxe_ib_dev *ib, struct ib_smp *smp)
{
	if (smp->attr_mod)
		return INVALID;

	memcpy(smp->data, &ib->rxe.port.port_guid, sizeof(__be64));
	return 0;
}

/* 0 is the port that the SMP came in by. Bit 31 is about the SM's abilities. */
static bool names_port(const struct ib_smp *smp)
{
	return (be32_to_cpu(smp->attr_mod) & ~BIT(31)) <= 1;
}

static u16 get_port_info(struct rxe_ib_dev *ib, struct ib_smp *smp)
{
	struct rxe_port *port = &ib->rxe.port;
	struct ib_port_attr *attr = &port->attr;
	struct ib_port_info info = ib->info;

	if (!names_port(smp))
		return INVALID;

	if (smp->method == IB_MGMT_METHOD_GET && smp->mkey != info.mkey &&
	    FIELD_GET(MKEY_PROTECT, info.mkeyprot_resv_lmc))
		info.mkey = 0;
	info.gid_prefix = port->subnet_prefix;
	info.lid = cpu_to_be16(attr->lid);
	info.sm_lid = cpu_to_be16(attr->sm_lid);
	info.cap_mask = cpu_to_be32(attr->port_cap_flags);
	info.local_port_num = 1;
	info.link_width_supported = WIDTHS;
	info.link_width_active = attr->active_width;
	info.linkspeed_portstate = FIELD_PREP(HIGH, IB_SPEED_SDR) | attr->state;
	info.portphysstate_linkdown = FIELD_PREP(HIGH, attr->phys_state) |
				      IB_PORT_PHYS_STATE_POLLING;
	info.mkeyprot_resv_lmc |= attr->lmc;
	info.linkspeedactive_enabled = FIELD_PREP(HIGH, IB_SPEED_SDR) |
				       IB_SPEED_SDR;
	info.neighbormtu_mastersmsl = FIELD_PREP(HIGH, attr->active_mtu) |
				      attr->sm_sl;
	info.vlcap_inittype = FIELD_PREP(HIGH, ONE_VL);
	info.inittypereply_mtucap = FIELD_PREP(HIGH, attr->init_type_reply) |
				    attr->max_mtu;
	info.operationalvl_pei_peo_fpi_fpo = FIELD_PREP(HIGH, ONE_VL);
	info.pkey_violations = cpu_to_be16(attr->bad_pkey_cntr);
	info.qkey_violations = cpu_to_be16(attr->qkey_viol_cntr);
	info.guid_cap = attr->gid_tbl_len;
	info.clientrereg_resv_subnetto = attr->subnet_timeout;
	info.resv_resptimevalue = RESPONSE_TIME;

	memcpy(smp->data, &info, sizeof(info));
	return 0;
}

static bool state_may_follow(unsigned int state, enum ib_port_state old)
{
	switch (state) {
	case IB_PORT_NOP:
	case IB_PORT_DOWN:
		return true;
	case IB_PORT_ARMED:
	case IB_PORT_ACTIVE:
		/* The same again is a retry whose reply was lost. */
		return old == state - 1 || old == state;
	default:
		return false;
	}
}

/* In the fields for states, widths, speeds and VLs, 0 asks for no change. */
static bool port_info_is_valid(const struct ib_port_attr *attr,
			       const struct ib_port_info *info)
{
	u8 default_state = FIELD_GET(LOW, info->portphysstate_linkdown);
	u8 phys_state = FIELD_GET(HIGH, info->portphysstate_linkdown);
	u8 speeds = FIELD_GET(LOW, info->linkspeedactive_enabled);
	u8 mtu = FIELD_GET(HIGH, info->neighbormtu_mastersmsl);
	u8 state = FIELD_GET(LOW, info->linkspeed_portstate);
	u16 multicast = be16_to_cpu(IB_MULTICAST_LID_BASE);
	u8 lmc = FIELD_GET(LMC, info->mkeyprot_resv_lmc);
	u8 widths = info->link_width_enabled;

	if (be16_to_cpu(info->lid) >= multicast ||
	    be16_to_cpu(info->sm_lid) >= multicast ||
	    be16_to_cpu(info->lid) & (BIT(lmc) - 1))
		return false;
	if (widths && widths != ALL_WIDTHS && widths != WIDTHS &&
	    widths != IB_WIDTH_4X)
		return false;
	if (speeds && speeds != ALL_SPEEDS && speeds != IB_SPEED_SDR)
		return false;
	if (mtu < IB_MTU_256 || mtu > attr->max_mtu ||
	    FIELD_GET(HIGH, info->operationalvl_pei_peo_fpi_fpo) > ONE_VL)
		return false;
	if (default_state && default_state != IB_PORT_PHYS_STATE_POLLING)
		return false;
	if (phys_state && (state > IB_PORT_DOWN ||
			   (phys_state != IB_PORT_PHYS_STATE_POLLING &&
			    phys_state != IB_PORT_PHYS_STATE_DISABLED)))
		return false;

	return state_may_follow(state, attr->state);
}

static void set_addresses(struct rxe_ib_dev *ib, const struct ib_port_info *info)
{
	u8 sm_sl = FIELD_GET(LOW, info->neighbormtu_mastersmsl);
	u8 lmc = FIELD_GET(LMC, info->mkeyprot_resv_lmc);
	u16 sm_lid = be16_to_cpu(info->sm_lid);
	struct rxe_port *port = &ib->rxe.port;
	u16 lid = be16_to_cpu(info->lid);

	/* Whoever handles an event waits for the lock, and sees it all. */
	if (port->subnet_prefix != info->gid_prefix) {
		WRITE_ONCE(port->subnet_prefix, info->gid_prefix);
		rxe_ib_port_event(ib, IB_EVENT_GID_CHANGE);
	}
	if (port->attr.lid != lid || port->attr.lmc != lmc) {
		WRITE_ONCE(port->attr.lid, lid);
		WRITE_ONCE(port->attr.lmc, lmc);
		rxe_ib_port_event(ib, IB_EVENT_LID_CHANGE);
	}
	if (port->attr.sm_lid != sm_lid || port->attr.sm_sl != sm_sl) {
		port->attr.sm_lid = sm_lid;
		port->attr.sm_sl = sm_sl;
		rxe_ib_port_event(ib, IB_EVENT_SM_CHANGE);
	}
	if (info->clientrereg_resv_subnetto & REREGISTER)
		rxe_ib_port_event(ib, IB_EVENT_CLIENT_REREGISTER);
}

static void set_states(struct rxe_ib_dev *ib, const struct ib_port_info *info)
{
	u8 phys_state = FIELD_GET(HIGH, info->portphysstate_linkdown);
	u8 state = FIELD_GET(LOW, info->linkspeed_portstate);

	if (phys_state)
		ib->disabled = phys_state == IB_PORT_PHYS_STATE_DISABLED;

	if (phys_state || state == IB_PORT_DOWN)
		rxe_ib_link_retrain(ib);
	else if (state != IB_PORT_NOP)
		rxe_ib_set_port_state(ib, state);
}

static u16 set_port_info(struct rxe_ib_dev *ib, struct ib_smp *smp)
{
	struct rxe_port *port = &ib->rxe.port;
	struct ib_port_attr *attr = &port->attr;
	struct ib_port_info *kept = &ib->info;
	struct ib_port_info info;

	memcpy(&info, smp->data, sizeof(info));
	if (!names_port(smp) || !port_info_is_valid(attr, &info))
		return INVALID;

	/* What is not echoed, the subnet manager writes again at every sweep. */
	kept->mkey = info.mkey;
	kept->mkey_lease_period = info.mkey_lease_period;
	kept->mkeyprot_resv_lmc = info.mkeyprot_resv_lmc & MKEY_PROTECT;
	kept->vl_high_limit = info.vl_high_limit;
	kept->vlstallcnt_hoqlife = info.vlstallcnt_hoqlife;
	kept->localphyerrors_overrunerrors = info.localphyerrors_overrunerrors;
	if (info.link_width_enabled)
		kept->link_width_enabled = info.link_width_enabled & WIDTHS;

	/* The counters can only be cleared. */
	if (!info.mkey_violations)
		kept->mkey_violations = 0;
	if (!info.pkey_violations)
		attr->bad_pkey_cntr = 0;
	if (!info.qkey_violations)
		attr->qkey_viol_cntr = 0;

	attr->init_type_reply = FIELD_GET(HIGH, info.inittypereply_mtucap);
	attr->subnet_timeout = FIELD_GET(SUBNET_TIMEOUT,
					 info.clientrereg_resv_subnetto);
	attr->active_mtu = FIELD_GET(HIGH, info.neighbormtu_mastersmsl);
	WRITE_ONCE(port->mtu_cap, ib_mtu_enum_to_int(attr->active_mtu));

	set_addresses(ib, &info);
	set_states(ib, &info);
	return 0;
}

/* Returns how many entries the block has, and sets *first. */
static unsigned int pkey_block(struct rxe_ib_dev *ib, const struct ib_smp *smp,
			       unsigned int *first)
{
	unsigned int len = ib->rxe.port.attr.pkey_tbl_len;

	/* The upper half of the modifier names a port of a switch. */
	*first = (be32_to_cpu(smp->attr_mod) & 0xffff) * PKEYS_PER_BLOCK;

	return *first < len ? umin(len - *first, PKEYS_PER_BLOCK) : 0;
}

static u16 get_pkey_table(struct rxe_ib_dev *ib, struct ib_smp *smp)
{
	unsigned int i, first, count = pkey_block(ib, smp, &first);

	for (i = 0; i < count; i++)
		put_unaligned_be16(ib->pkeys[first + i], smp->data + 2 * i);

	return count ? 0 : INVALID;
}

static u16 set_pkey_table(struct rxe_ib_dev *ib, struct ib_smp *smp)
{
	unsigned int i, first, count = pkey_block(ib, smp, &first);
	bool changed = false;
	u16 pkey;

	for (i = 0; i < count; i++) {
		pkey = get_unaligned_be16(smp->data + 2 * i);
		changed |= ib->pkeys[first + i] != pkey;
		WRITE_ONCE(ib->pkeys[first + i], pkey);
	}
	if (changed)
		rxe_ib_port_event(ib, IB_EVENT_PKEY_CHANGE);

	return count ? 0 : INVALID;
}

/* Every service level has VL 0. */
static u16 get_sl_to_vl(struct rxe_ib_dev *ib, struct ib_smp *smp)
{
	return 0;
}

static const struct sma_attr {
	__be16 id;
	u16 (*get)(struct rxe_ib_dev *ib, struct ib_smp *smp);
	u16 (*set)(struct rxe_ib_dev *ib, struct ib_smp *smp);
} sma_attrs[] = {
	{ IB_SMP_ATTR_NODE_DESC, get_node_desc },
	{ IB_SMP_ATTR_NODE_INFO, get_node_info },
	{ IB_SMP_ATTR_GUID_INFO, get_guid_info },
	{ IB_SMP_ATTR_PORT_INFO, get_port_info, set_port_info },
	{ IB_SMP_ATTR_PKEY_TABLE, get_pkey_table, set_pkey_table },
	{ IB_SMP_ATTR_SL_TO_VL_TABLE, get_sl_to_vl },
};

static u16 get_or_set(struct rxe_ib_dev *ib, struct ib_smp *smp)
{
	const struct sma_attr *attr = sma_attrs;
	u16 status = 0;

	if (smp->class_version != 1)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;

	while (attr->id != smp->attr_id)
		if (++attr == sma_attrs + ARRAY_SIZE(sma_attrs))
			return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;

	if (smp->method == IB_MGMT_METHOD_SET)
		status = attr->set ? attr->set(ib, smp) :
				     IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;

	memset(smp->data, 0, sizeof(smp->data));
	return attr->get(ib, smp) ?: status;
}

/* See IBA 14.2.4. A violation starts the lease, and the right key stops it. */
static bool mkey_admits(struct rxe_ib_dev *ib, const struct ib_smp *smp)
{
	struct ib_port_info *info = &ib->info;
	u16 lease = be16_to_cpu(info->mkey_lease_period);

	if (ib->mkey_expiry && time_is_before_eq_jiffies(ib->mkey_expiry)) {
		info->mkeyprot_resv_lmc = 0;
		ib->mkey_expiry = 0;
	}

	if (!info->mkey || smp->mkey == info->mkey) {
		ib->mkey_expiry = 0;
		return true;
	}
	if (smp->method == IB_MGMT_METHOD_GET &&
	    FIELD_GET(MKEY_PROTECT, info->mkeyprot_resv_lmc) < 2)
		return true;

	if (be16_to_cpu(info->mkey_violations) < U16_MAX)
		be16_add_cpu(&info->mkey_violations, 1);
	if (lease && !ib->mkey_expiry)
		ib->mkey_expiry = (jiffies + secs_to_jiffies(lease)) | 1;

	return false;
}

int rxe_ib_process_smp(struct rxe_ib_dev *ib, int mad_flags,
		       const struct ib_smp *in, struct ib_smp *out)
{
	u16 status;

	/* Responses, traps and SMInfo are for a subnet manager on this port. */
	if (in->method != IB_MGMT_METHOD_GET && in->method != IB_MGMT_METHOD_SET)
		return IB_MAD_RESULT_SUCCESS;

	guard(spinlock_bh)(&ib->rxe.port.port_lock);

	if (!(mad_flags & IB_MAD_IGNORE_MKEY) && !mkey_admits(ib, in))
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;

	if (in->attr_id == IB_SMP_ATTR_SM_INFO &&
	    ib->rxe.port.attr.port_cap_flags & IB_PORT_SM)
		return IB_MAD_RESULT_SUCCESS;

	*out = *in;
	status = get_or_set(ib, out);
	out->method = IB_MGMT_METHOD_GET_RESP;
	out->status = cpu_to_be16(status);
	if (in->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		out->status |= IB_SMP_DIRECTION;

	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}
