/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Random numbers that depend on nothing but the seed. Nothing may draw one in a
 * place that timing decides, or a seed would not always be the same program.
 */
#ifndef MODEL_RANDOM_H
#define MODEL_RANDOM_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static uint64_t random_state;

/* SplitMix64, which gives unrelated sequences for neighbouring seeds. */
static uint64_t random64(void)
{
	uint64_t value = random_state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

static uint32_t below(uint32_t limit)
{
	return random64() % limit;
}

static bool one_in(uint32_t n)
{
	return !below(n);
}

#define ONE_OF(...) ({						\
	static const uint32_t choices[] = { __VA_ARGS__ };	\
	choices[below(sizeof(choices) / sizeof(uint32_t))];	\
})

/* The length must be a multiple of eight. */
static void fill_randomly(uint8_t *bytes, size_t length)
{
	for (size_t i = 0; i < length; i += sizeof(uint64_t)) {
		uint64_t value = random64();

		memcpy(bytes + i, &value, sizeof(value));
	}
}

#endif /* MODEL_RANDOM_H */
