/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is on a cable: the frames of Documentation/infiniband/rxe_ib.rst, and
 * the packets and management datagrams (MADs) of the InfiniBand Architecture
 * (IBA) in them.
 */
#ifndef SWITCH_WIRE_H
#define SWITCH_WIRE_H

#include <stdint.h>

/* A field is its offset and its width, both in bits, as in the IBA's tables. */
#define FIELD(offset, width)	((offset) << 8 | (width))

static inline uint64_t get(const uint8_t *base, unsigned int field)
{
	unsigned int start = field >> 8, width = field & 0xff, end = start + width, i;
	uint64_t value = 0;

	for (i = start / 8; i * 8 < end; i++)
		value = value << 8 | base[i];
	return value >> (-end % 8) & UINT64_MAX >> (64 - width);
}

static inline void put(uint8_t *base, unsigned int field, uint64_t value)
{
	unsigned int width = field & 0xff, end = (field >> 8) + width, i;
	uint64_t mask = UINT64_MAX >> (64 - width) << (-end % 8);

	value <<= -end % 8;
	for (i = (end - 1) / 8; mask; i--, mask >>= 8, value >>= 8)
		base[i] = (base[i] & ~mask) | (value & mask);
}

#define CABLE_ETHERTYPE	0x88b5
#define CABLE_MTU	4200

enum { FRAME_VERSION, FRAME_KIND, FRAME_HOPS, FRAME_LEN = 4 };
enum { KIND_PACKET, KIND_TRAINING };

enum {
	TRAINING_EPOCH		= FIELD(0, 32),
	TRAINING_PEER_EPOCH	= FIELD(32, 32),
	TRAINING_POLLING	= FIELD(64, 8),
	TRAINING_LEN		= 12,
};

enum { LRH_LEN = 8, GRH_LEN = 40, BTH_LEN = 12, DETH_LEN = 8, MAD_LEN = 256, ICRC_LEN = 4 };

enum {
	LRH_VL		= FIELD(0, 4),
	LRH_VERSION	= FIELD(4, 4),
	LRH_SL		= FIELD(8, 4),
	LRH_NEXT	= FIELD(14, 2),
	LRH_DLID	= FIELD(16, 16),
	LRH_WORDS	= FIELD(37, 11),
	LRH_SLID	= FIELD(48, 16),

	GRH_CLASS_FLOW	= FIELD(4, 28),
	GRH_HOP_LIMIT	= FIELD(56, 8),

	BTH_OPCODE	= FIELD(0, 8),
	BTH_PKEY	= FIELD(16, 16),
	BTH_VARIANT	= FIELD(32, 8),
	BTH_QPN		= FIELD(40, 24),
	/* The DETH's, counted from the BTH */
	DETH_QKEY	= FIELD(96, 32),
	DETH_QPN	= FIELD(136, 24),
};

enum { NEXT_BTH = 2, NEXT_GRH };

#define VL_MANAGEMENT	15
#define LID_MULTICAST	0xc000
#define LID_PERMISSIVE	0xffff
#define OPCODE_UD_SEND	0x64
#define PKEY_FULL	0x8000
#define PKEY_DEFAULT	0xffff
#define QKEY_QP1	0x80010000

enum {
	MAD_BASE_VERSION	= FIELD(0, 8),
	MAD_CLASS		= FIELD(8, 8),
	MAD_CLASS_VERSION	= FIELD(16, 8),
	MAD_METHOD		= FIELD(24, 8),
	MAD_STATUS		= FIELD(33, 15),
	MAD_TID			= FIELD(64, 64),
	MAD_ATTRIBUTE		= FIELD(128, 16),
	MAD_MODIFIER		= FIELD(160, 32),

	/* A subnet management packet (SMP) is a MAD for QP0. */
	SMP_RETURNING		= FIELD(32, 1),
	SMP_HOP			= FIELD(48, 8),
	SMP_HOPS		= FIELD(56, 8),
	SMP_MKEY		= FIELD(192, 64),
	SMP_DR_SLID		= FIELD(256, 16),
	SMP_DR_DLID		= FIELD(272, 16),
};

/* In bytes */
enum { MAD_DATA = 64, SMP_DATA_LEN = 64, SMP_PATH = 128, SMP_RETURN_PATH = 192 };

enum { CLASS_SMP = 0x01, CLASS_COUNTERS = 0x04, CLASS_DIRECTED_SMP = 0x81 };
enum { METHOD_GET = 1, METHOD_SET, METHOD_TRAP = 5, METHOD_REPRESS = 7, METHOD_RESPONSE = 0x81 };
enum { BAD_VERSION = 1 << 2, BAD_ATTRIBUTE = 3 << 2, BAD_VALUE = 7 << 2 };

enum {
	PORT_MKEY		= FIELD(0, 64),
	PORT_PREFIX		= FIELD(64, 64),
	PORT_LID		= FIELD(128, 16),
	PORT_SM_LID		= FIELD(144, 16),
	PORT_CAPABILITIES	= FIELD(160, 32),
	PORT_MKEY_LEASE		= FIELD(208, 16),
	PORT_LOCAL_NUMBER	= FIELD(224, 8),
	PORT_WIDTHS_ENABLED	= FIELD(232, 8),
	PORT_WIDTHS		= FIELD(240, 8),
	PORT_WIDTH		= FIELD(248, 8),
	PORT_SPEEDS		= FIELD(256, 4),
	PORT_STATE		= FIELD(260, 4),
	PORT_PHYSICAL		= FIELD(264, 4),
	PORT_DOWN_DEFAULT	= FIELD(268, 4),
	PORT_MKEY_PROTECT	= FIELD(272, 2),
	PORT_SPEED		= FIELD(280, 4),
	PORT_SPEEDS_ENABLED	= FIELD(284, 4),
	PORT_MTU		= FIELD(288, 4),
	PORT_SM_SL		= FIELD(292, 4),
	PORT_VL_CAP		= FIELD(296, 4),
	PORT_VL_HIGH_LIMIT	= FIELD(304, 8),
	PORT_MTU_CAP		= FIELD(332, 4),
	PORT_STALL_AND_LIFE	= FIELD(336, 8),
	PORT_VLS		= FIELD(344, 4),
	PORT_ENFORCE_IN		= FIELD(348, 1),
	PORT_ENFORCE_OUT	= FIELD(349, 1),
	PORT_MKEY_VIOLATIONS	= FIELD(352, 16),
	PORT_GUID_CAP		= FIELD(400, 8),
	PORT_SUBNET_TIMEOUT	= FIELD(411, 5),
	PORT_RESPONSE_TIME	= FIELD(419, 5),
	PORT_ERROR_LIMITS	= FIELD(424, 8),
};

enum { STATE_DOWN = 1, STATE_INIT, STATE_ARMED, STATE_ACTIVE };
enum { PHYSICAL_POLLING = 2, PHYSICAL_DISABLED, PHYSICAL_UP = 5 };

#endif /* SWITCH_WIRE_H */
