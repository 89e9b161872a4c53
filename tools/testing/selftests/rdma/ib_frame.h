/* SPDX-License-Identifier: GPL-2.0 */
/* A frame on a software HCA's cable, without its Ethernet header. */
#ifndef IB_FRAME_H
#define IB_FRAME_H

#include <string.h>

#include "wire.h"

#define CABLE_ETHERTYPE	0x88b5
#define MULTICAST_QPN	0xffffff

enum { FRAME_KIND = 1, FRAME_LRH = 4 };
enum { KIND_PACKET, KIND_TRAINING };
enum { LRH_DLID = 2, LRH_WORDS = 4, LRH_SLID = 6, BTH_PKEY = 2, BTH_QPN = 5, BTH_PSN = 9 };
enum { LRH_LEN = 8, GRH_LEN = 40, BTH_LEN = 12, DETH_LEN = 8, ICRC_LEN = 4, MAD_LEN = 256 };
enum { OPCODE_RC_FIRST, OPCODE_RC_SEND = 0x04, OPCODE_RC_ACK = 0x11, OPCODE_UD_SEND = 0x64 };

struct frame {
	size_t length;
	uint8_t bytes[4200];
};

static inline void put_be(uint8_t *bytes, int length, uint64_t value)
{
	for (; length--; value >>= 8)
		bytes[length] = value;
}

static inline bool has_grh(const struct frame *f)
{
	return (f->bytes[FRAME_LRH + 1] & 3) == 3;
}

static inline uint8_t *frame_bth(struct frame *f)
{
	return f->bytes + FRAME_LRH + LRH_LEN + (has_grh(f) ? GRH_LEN : 0);
}

static inline uint32_t icrc(const struct frame *f)
{
	struct frame masked = *f;
	uint8_t *lrh = masked.bytes + FRAME_LRH;
	uint32_t crc = ~0U;
	size_t i, bit;

	frame_bth(&masked)[4] = 0xff;
	lrh[0] |= 0xf0;
	if (has_grh(f)) {
		memset(lrh, 0xff, LRH_LEN);
		lrh[LRH_LEN] |= 0x0f;
		memset(lrh + LRH_LEN + 1, 0xff, 3);
		lrh[LRH_LEN + 7] = 0xff;
	}
	for (i = FRAME_LRH; i + ICRC_LEN < f->length; i++)
		for (crc ^= masked.bytes[i], bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	return ~crc;
}

static inline uint32_t stored_icrc(const struct frame *f)
{
	return __builtin_bswap32(get_be(f->bytes + f->length - ICRC_LEN, ICRC_LEN));
}

static inline void seal(struct frame *f)
{
	put_be(f->bytes + f->length - ICRC_LEN, ICRC_LEN, __builtin_bswap32(icrc(f)));
}

#endif /* IB_FRAME_H */
