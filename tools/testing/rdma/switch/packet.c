// SPDX-License-Identifier: GPL-2.0
/* The headers and the ICRC of a packet. */

#include <endian.h>
#include <string.h>

#include "switch.h"

/* Fill in @p from its frame, which has @room bytes for it. Ethernet may have padded it. */
bool packet_parse(struct packet *p, size_t room)
{
	size_t route;

	p->lrh = p->frame + FRAME_LEN;
	if (room < LRH_LEN || get(p->lrh, LRH_VERSION) || get(p->lrh, LRH_NEXT) < NEXT_BTH)
		return false;

	route = LRH_LEN + (get(p->lrh, LRH_NEXT) == NEXT_GRH ? GRH_LEN : 0);
	p->length = get(p->lrh, LRH_WORDS) * 4;
	if (p->length > room || p->length < route + BTH_LEN + ICRC_LEN)
		return false;

	p->bth = p->lrh + route;
	return true;
}

/* Of a MAD. The fields that may change on the way count as ones; see IBA 7.8.1. */
static uint32_t icrc(const struct packet *p)
{
	uint8_t masked[MAD_FRAME_LEN + GRH_LEN];
	uint32_t crc = ~0U;
	size_t i, bit;

	memcpy(masked, p->lrh, p->length);
	put(masked, LRH_VL, ~0);
	put(masked + (p->bth - p->lrh), BTH_VARIANT, ~0);
	if (get(p->lrh, LRH_NEXT) == NEXT_GRH) {
		memset(masked, 0xff, LRH_LEN);
		put(masked + LRH_LEN, GRH_CLASS_FLOW, ~0);
		put(masked + LRH_LEN, GRH_HOP_LIMIT, ~0);
	}
	for (i = 0; i < p->length - ICRC_LEN; i++)
		for (crc ^= masked[i], bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	return htole32(~crc);
}

/* The MAD in @p, or NULL if it has no whole and undamaged one. */
uint8_t *packet_mad(const struct packet *p)
{
	size_t offset = p->bth - p->lrh + BTH_LEN + DETH_LEN;
	uint32_t crc;

	if (p->length != offset + MAD_LEN + ICRC_LEN || get(p->bth, BTH_OPCODE) != OPCODE_UD_SEND)
		return NULL;

	crc = icrc(p);
	return memcmp(p->lrh + offset + MAD_LEN, &crc, ICRC_LEN) ? NULL : p->lrh + offset;
}

/* Give a MAD its ICRC. */
void packet_seal(struct packet *p)
{
	uint32_t crc = icrc(p);

	memcpy(p->lrh + p->length - ICRC_LEN, &crc, ICRC_LEN);
}

/* Make @p a packet from port 0, in the MAD_FRAME_LEN bytes of @frame. Returns its empty MAD. */
uint8_t *packet_start_mad(struct packet *p, uint8_t *frame, bool smp, unsigned int dlid)
{
	*p = (struct packet) {
		.frame = memset(frame, 0, MAD_FRAME_LEN),
		.lrh = frame + FRAME_LEN,
		.bth = frame + FRAME_LEN + LRH_LEN,
		.length = MAD_FRAME_LEN - FRAME_LEN,
		.in = &sw.ports[0],
	};
	frame[FRAME_VERSION] = 1;
	put(p->lrh, LRH_VL, smp ? VL_MANAGEMENT : 0);
	put(p->lrh, LRH_NEXT, NEXT_BTH);
	put(p->lrh, LRH_DLID, dlid);
	put(p->lrh, LRH_WORDS, p->length / 4);
	put(p->lrh, LRH_SLID, dlid == LID_PERMISSIVE ? LID_PERMISSIVE : own_lid());
	put(p->bth, BTH_OPCODE, OPCODE_UD_SEND);
	put(p->bth, BTH_PKEY, PKEY_DEFAULT);
	put(p->bth, BTH_QPN, !smp);
	put(p->bth, DETH_QKEY, smp ? 0 : QKEY_QP1);
	put(p->bth, DETH_QPN, !smp);
	return p->bth + BTH_LEN + DETH_LEN;
}
