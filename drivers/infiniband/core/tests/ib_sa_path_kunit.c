// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* ib_sa_pack_path() against the table that ib_sa_unpack_path() reads. */

#include <kunit/test.h>
#include <linux/prandom.h>
#include <rdma/ib_sa.h>

#define ROUNDS	1000
#define SEED	64

static void packing_undoes_unpacking(struct kunit *test)
{
	u8 wire[64] __aligned(8), packed[64] __aligned(8);
	struct rnd_state random;
	struct sa_path_rec rec;
	int i;

	prandom_seed_state(&random, SEED);
	for (i = 0; i < ROUNDS; i++) {
		prandom_bytes_state(&random, wire, sizeof(wire));
		prandom_bytes_state(&random, packed, sizeof(packed));
		ib_sa_unpack_path(wire, &rec);

		/* Bits beyond a field's width must not reach its neighbour. */
		rec.flow_label |= cpu_to_be32(0xfff00000);
		rec.numb_path |= 0x80;
		rec.sl |= 0xf0;
		rec.mtu |= 0xc0;
		rec.rate |= 0xc0;
		rec.packet_life_time |= 0xc0;
		ib_sa_pack_path(&rec, packed);

		/* Reserved bits */
		wire[44] &= 0x8f;
		memset(wire + 58, 0, 6);
		KUNIT_ASSERT_MEMEQ(test, packed, wire, sizeof(wire));
	}
}

static struct kunit_case ib_sa_path_cases[] = {
	KUNIT_CASE(packing_undoes_unpacking),
	{}
};

static struct kunit_suite ib_sa_path_suite = {
	.name = "ib_sa_path",
	.test_cases = ib_sa_path_cases,
};

kunit_test_suite(ib_sa_path_suite);

MODULE_DESCRIPTION("KUnit tests for the packing of a path record");
MODULE_LICENSE("Dual BSD/GPL");
