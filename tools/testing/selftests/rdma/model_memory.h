/* SPDX-License-Identifier: GPL-2.0 */
/* The model: each request takes effect once, as a whole, and in posting order. */
#ifndef MODEL_MEMORY_H
#define MODEL_MEMORY_H

#include "model_types.h"

static void gather(uint8_t *bytes, const uint8_t *area, const struct pieces *pieces)
{
	for (int i = 0; i < pieces->count; i++) {
		memcpy(bytes, area + pieces->at[i].offset, pieces->at[i].length);
		bytes += pieces->at[i].length;
	}
}

static void scatter(uint8_t *area, const struct pieces *pieces, const uint8_t *bytes,
		    uint32_t length)
{
	for (int i = 0; i < pieces->count; i++) {
		uint32_t part = length < pieces->at[i].length ? length : pieces->at[i].length;

		memcpy(area + pieces->at[i].offset, bytes, part);
		bytes += part;
		length -= part;
	}
}

static uint64_t word_at(const uint8_t *target, uint32_t offset)
{
	uint64_t word;

	memcpy(&word, target + offset, sizeof(word));
	return word;
}

/* A write stops after that many bytes. */
static void change_target(uint8_t *target, const struct flow *flow,
			  const struct request *request, uint32_t length)
{
	static uint8_t message[MAX_LENGTH];
	uint64_t word;

	switch (request->kind) {
	case WRITE:
	case WRITE_IMM:
		gather(message, flow->expected->source, &request->local);
		memcpy(target + request->remote, message, length);
		return;
	case FETCH_ADD:
		word = word_at(target, request->remote) + request->operand;
		break;
	case CMP_SWAP:
		if (word_at(target, request->remote) != request->operand)
			return;
		word = request->swap;
		break;
	case ATOMIC_WRITE:
		word = request->operand;
		break;
	default:
		return;
	}
	memcpy(target + request->remote, &word, sizeof(word));
}

static void model_request(struct flow *flow, const struct request *request)
{
	struct memory *memory = flow->expected;
	static uint8_t message[MAX_LENGTH];

	if (returns_data(request))
		scatter(memory->landing, &request->local, memory->target + request->remote,
			request->length);
	if (is_send(request)) {
		gather(message, memory->source, &request->local);
		scatter(memory->inbox, &request->receive, message, request->length);
	}
	change_target(memory->target, flow, request, request->length);
}

/*
 * Whether the target is what the round's first n requests make of it, for some
 * n from least to most. If torn is set, a write may end after any packet.
 */
static bool target_is_a_prefix(const struct flow *flow, int least, int most, bool torn)
{
	static uint8_t target[AREA_SIZE];

	memcpy(target, flow->old_target, AREA_SIZE);
	for (int n = 0; ; n++) {
		const struct request *request = &flow->requests[n];

		if (n >= least && !memcmp(target, flow->actual->target, AREA_SIZE))
			return true;
		if (n >= most)
			return false;
		for (uint32_t length = setup.mtu;
		     torn && n >= least && is_write(request) && length < request->length;
		     length += setup.mtu) {
			change_target(target, flow, request, length);
			if (!memcmp(target, flow->actual->target, AREA_SIZE))
				return true;
		}
		change_target(target, flow, request, request->length);
	}
}

#endif /* MODEL_MEMORY_H */
