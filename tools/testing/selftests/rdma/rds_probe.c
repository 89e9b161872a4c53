// SPDX-License-Identifier: GPL-2.0
/*
 * One socket owns memory and another uses it, while a pair of bystanders shares
 * their connection. rds_lib.sh sets the addresses OWNER and PEER, and the
 * commands COMMAND1 and COMMAND2 that some cases run at certain points.
 */

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../rdma/rds/message.h"
#include "expect.h"

#define PAGE	4096
#define BATCHES	"ib_rdma_mr_inv_batches"
#define MIB	1048576

struct end {
	int sock;
	struct address address;
};

static struct end owner, peer, bystanders[2];
static uint8_t *memory, *local;

static struct end open_end(const char *host, unsigned int port)
{
	return (struct end) { open_socket(host, port, 40), parse_address(host, port) };
}

FIXTURE(probe) {
};

FIXTURE_SETUP(probe)
{
	running_case = _metadata;
	owner = open_end(setting("OWNER"), 5000);
	peer = open_end(setting("PEER"), 5000);
	bystanders[0] = open_end(setting("OWNER"), 5001);
	bystanders[1] = open_end(setting("PEER"), 5001);
	memory = mmap(NULL, 3 * MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	local = memory + 2 * MIB;
}

/* Each case is a process, whose exit frees everything. */
FIXTURE_TEARDOWN(probe)
{
}

static void run_command(void)
{
	static int done;

	EXPECT("the command's status", system(setting(done++ ? "COMMAND2" : "COMMAND1")), 0);
}

static void take_message(struct end *end)
{
	struct received got;
	char byte;

	EXPECT("a message's length", receive_message(end->sock, &byte, 1, &got), 1);
}

static void bystanders_talk(void)
{
	for (int i = 0; i < 2; i++) {
		EXPECT("sending", send_message(bystanders[i].sock, &bystanders[!i].address, "b", 1,
					       0, NULL, 0), 0);
		take_message(&bystanders[!i]);
	}
}

static long counter(const char *name)
{
	static struct rds_info_counter all[256];
	socklen_t size = sizeof(all);

	if (getsockopt(owner.sock, SOL_RDS, RDS_INFO_COUNTERS, all, &size) < 0)
		err(1, "reading the counters");
	for (size_t i = 0; i < size / sizeof(*all); i++)
		if (!strcmp((char *)all[i].name, name))
			return all[i].value;
	errx(1, "RDS does not count %s", name);
}

static int send_region(void *start, size_t length, rds_rdma_cookie_t *cookie)
{
	struct rds_get_mr_args args = region(start, length, 0, cookie);

	return send_message(owner.sock, &peer.address, "m", 1, RDS_CMSG_RDMA_MAP, &args,
			    sizeof(args));
}

/* In the one way that every kernel has. */
static rds_rdma_cookie_t share(size_t length)
{
	rds_rdma_cookie_t cookie;

	bystanders_talk();
	EXPECT("registering", send_region(memory, length, &cookie), 0);
	take_message(&peer);
	return cookie;
}

static int operate(int type, const void *args, size_t length)
{
	struct received got;

	EXPECT("starting", send_message(peer.sock, &owner.address, "o", 1, type, args, length), 0);
	if (receive_message(peer.sock, NULL, 0, &got) < 0)
		err(1, "waiting for the operation");
	if (got.notice == RDS_RDMA_SUCCESS)
		take_message(&owner);
	return got.notice;
}

/* The owner's disconnect may get ahead of its NAK. */
static bool refused(int notice)
{
	return notice == RDS_RDMA_REMOTE_ERROR || notice == RDS_RDMA_DROPPED;
}

static struct rds_rdma_args write_args(rds_rdma_cookie_t cookie, size_t offset, uint64_t flags)
{
	static struct rds_iovec from;

	from = (struct rds_iovec) { (uintptr_t)local, 8 };
	return (struct rds_rdma_args) {
		cookie, { offset, 8 }, (uintptr_t)&from, 1, RDS_RDMA_READWRITE | flags
	};
}

/* Whether a write gets through. One that does not has changed nothing. */
static bool writable(rds_rdma_cookie_t cookie, size_t offset)
{
	struct rds_rdma_args args = write_args(cookie, offset, RDS_RDMA_NOTIFY_ME);
	int status;

	bystanders_talk();
	local[0] = memory[offset] + 1;
	status = operate(RDS_CMSG_RDMA_ARGS, &args, sizeof(args));
	EXPECT("whether the data arrived", memory[offset] == local[0], !status);
	bystanders_talk();
	return !status;
}

TEST_F(probe, stale_key)
{
	rds_rdma_cookie_t cookie = share(PAGE), next;
	struct rds_rdma_args args = write_args(cookie, 0, RDS_RDMA_NOTIFY_ME);

	/* Nothing has come back, so the message with the cookie is not acked. */
	EXPECT("freeing", free_mr(owner.sock, cookie, RDS_RDMA_INVALIDATE), 0);
	local[0] = memory[0] + 1;
	EXPECT("a write at once", refused(operate(RDS_CMSG_RDMA_ARGS, &args, sizeof(args))), true);
	EXPECT("whether the data arrived", memory[0] == local[0], false);

	next = share(PAGE);
	EXPECT("the new key", writable(next, 0), true);
	EXPECT("the old key", writable(cookie, 0), false);
	EXPECT("past the end", writable(next, PAGE), false);
}

/* A bad key breaks the connection while the owner holds a region. */
TEST_F(probe, reconnect)
{
	rds_rdma_cookie_t cookie = share(PAGE);
	long resets = counter("conn_reset");

	EXPECT("a bad key", writable(cookie ^ 0x80, 0), false);
	EXPECT("whether it reconnected", counter("conn_reset") > resets, true);
	EXPECT("the held key", writable(cookie, 0), true);
	EXPECT("freeing", free_mr(owner.sock, cookie, RDS_RDMA_INVALIDATE), 0);
	EXPECT("the freed key", writable(cookie, 0), false);
}

TEST_F(probe, atomics)
{
	struct rds_atomic_args args = {
		.cookie = share(PAGE), .local_addr = (uintptr_t)local, .flags = RDS_RDMA_NOTIFY_ME,
	};
	uint64_t *word = (uint64_t *)memory, *old = (uint64_t *)local;
	long resets = counter("conn_reset");

	*word = 40;
	args.fadd.add = 2;
	EXPECT("fetch and add", operate(RDS_CMSG_ATOMIC_FADD, &args, sizeof(args)), 0);
	EXPECT("the values", *old << 8 | *word, 40 << 8 | 42);
	args.cswp.compare = 42;
	args.cswp.swap = 7;
	EXPECT("compare and swap", operate(RDS_CMSG_ATOMIC_CSWP, &args, sizeof(args)), 0);
	EXPECT("the values", *old << 8 | *word, 42 << 8 | 7);

	args.m_fadd.nocarry_mask = 0x80;
	EXPECT("a masked one", operate(RDS_CMSG_MASKED_ATOMIC_FADD, &args, sizeof(args)),
	       RDS_RDMA_OTHER_ERROR);
	args.remote_addr = 4;
	EXPECT("a misaligned one", send_message(peer.sock, &owner.address, "o", 1,
						RDS_CMSG_ATOMIC_FADD, &args, sizeof(args)), EINVAL);
	bystanders_talk();
	EXPECT("the resets", counter("conn_reset"), resets);

	args.remote_addr = 0;
	args.cookie ^= 0x80;
	EXPECT("a bad key", refused(operate(RDS_CMSG_ATOMIC_FADD, &args, sizeof(args))), true);
	bystanders_talk();
	EXPECT("the word", *word, 7);
}

TEST_F(probe, bad_arguments)
{
	rds_rdma_cookie_t good = share(PAGE), cookie = good ^ 0x80;
	struct rds_rdma_args args = write_args(good, 0, 0);
	long resets = counter("conn_reset");

	EXPECT("no length", send_region(memory, 0, &cookie), EINVAL);
	EXPECT("too long", send_region(memory, MIB + 2 * PAGE, &cookie), EMSGSIZE);
	EXPECT("wrapping", send_region((void *)-8L, 16, &cookie), EINVAL);
	EXPECT("unmapped", send_region((void *)PAGE, 16, &cookie), EFAULT);
	EXPECT("read-only", send_region("constant", 8, &cookie), EFAULT);
	EXPECT("nowhere for the cookie", send_region(memory, 16, (void *)PAGE), EFAULT);
	EXPECT("freeing an unknown cookie", free_mr(owner.sock, cookie, 0), EINVAL);
	EXPECT("freeing another's", free_mr(bystanders[0].sock, good, 0), EINVAL);
	EXPECT("sending an unknown cookie",
	       send_message(owner.sock, &peer.address, "d", 1, RDS_CMSG_RDMA_DEST, &cookie, 8),
	       EINVAL);
	args.remote_vec.bytes = 4;
	EXPECT("more than the remote length",
	       send_message(peer.sock, &owner.address, "o", 1, RDS_CMSG_RDMA_ARGS, &args,
			    sizeof(args)), EINVAL);

	EXPECT("the good key", writable(good, 0), true);
	EXPECT("the resets", counter("conn_reset"), resets);
}

/* Needs rds_ib_mr_1m_pool_size=8. */
TEST_F(probe, exhausted_pool)
{
	rds_rdma_cookie_t cookies[9];
	int i;

	for (i = 0; i < 8; i++)
		cookies[i] = share(4 * PAGE);
	EXPECT("one too many", send_region(memory, 4 * PAGE, &cookies[8]), EAGAIN);
	EXPECT("the other pool", writable(share(PAGE), 0), true);
	EXPECT("freeing", free_mr(owner.sock, cookies[0], 0), 0);
	EXPECT("the one that takes its place", writable(share(4 * PAGE), 0), true);
}

/* No connection is ever made, so there is no data QP to post on. */
TEST_F(probe, batches)
{
	long waits = counter(BATCHES), regions = counter("ib_rdma_mr_inv");
	static rds_rdma_cookie_t cookies[600];
	int i;

	for (i = 0; i < 600; i += 2) {
		EXPECT("RDS_GET_MR", get_mr(owner.sock, region(memory, PAGE, 0, &cookies[i])), 0);
		EXPECT("RDS_GET_MR_FOR_DEST",
		       get_mr_for(owner.sock, &peer.address,
				  region(memory, PAGE, 0, &cookies[i + 1])), 0);
	}
	for (i = 0; i < 600; i++)
		EXPECT("freeing", free_mr(owner.sock, cookies[i], 0), 0);
	EXPECT("flushing", free_mr(owner.sock, 0, 0), 0);
	EXPECT("the invalidations", counter("ib_rdma_mr_inv") - regions, 600);
	EXPECT("the waits for them", counter(BATCHES) - waits, 3);
	run_command();
}

/* Register and free without a connection. Returns 0 or an errno. */
static int cycle(size_t length, uint64_t flags)
{
	rds_rdma_cookie_t cookie;

	return get_mr(owner.sock, region(memory, length, 0, &cookie)) ?:
	       free_mr(owner.sock, cookie, flags);
}

TEST_F(probe, one_region)
{
	EXPECT("registering", cycle(PAGE, RDS_RDMA_INVALIDATE), 0);
}

/* No region is held, so a device with few MRs is enough for any number of them. */
static void recycle(size_t length)
{
	for (int i = 0; i < 600; i++)
		if (cycle(length, 0))
			err(1, "registration %d of %zu bytes", i, length);
}

TEST_F(probe, recycle_small)
{
	recycle(PAGE);
}

TEST_F(probe, recycle_large)
{
	recycle(4 * PAGE);
}

/* In these two, the commands stop the device's completions and start them again. */
TEST_F(probe, dead_invalidation)
{
	rds_rdma_cookie_t cookie = share(PAGE);

	run_command();
	EXPECT("freeing", free_mr(owner.sock, cookie, RDS_RDMA_INVALIDATE), 0);
	run_command();
	EXPECT("the freed key", writable(cookie, 0), false);
	EXPECT("a new key", writable(share(PAGE), 0), true);
}

TEST_F(probe, dead_registration)
{
	rds_rdma_cookie_t cookie = share(PAGE);

	run_command();
	EXPECT("whether registering fails", !!cycle(PAGE, 0), true);
	run_command();
	EXPECT("the held key", writable(cookie, 0), true);
	EXPECT("a new key", writable(share(PAGE), 0), true);
}

/* The command stops the device's completions, and then the device is removed. */
TEST_F(probe, dead_device)
{
	share(PAGE);
	run_command();
	EXPECT("registering", cycle(PAGE, 0), ENODEV);
}

/* The commands remove the owner's device, and add it again. */
TEST_F(probe, removal)
{
	rds_rdma_cookie_t cookie = share(MIB);

	run_command();
	EXPECT("sending a revoked cookie",
	       send_message(owner.sock, &peer.address, "d", 1, RDS_CMSG_RDMA_DEST, &cookie, 8),
	       ENODEV);
	run_command();
	EXPECT("the revoked key", writable(cookie, 0), false);
	EXPECT("freeing it", free_mr(owner.sock, cookie, RDS_RDMA_INVALIDATE), 0);
	EXPECT("a new key", writable(share(PAGE), 0), true);
}

/* A silent write is not signaled, so it is still in the ring when the command runs. */
TEST_F(probe, silent_write)
{
	struct rds_rdma_args args = write_args(share(PAGE), 0, RDS_RDMA_SILENT);

	local[0] = 1;
	EXPECT("starting", send_message(peer.sock, &owner.address, NULL, 0, RDS_CMSG_RDMA_ARGS,
					&args, sizeof(args)), 0);
	alarm(40);
	while (!__atomic_load_n(memory, __ATOMIC_ACQUIRE))
		usleep(1000);
	alarm(0);
	run_command();
}

TEST_HARNESS_MAIN
