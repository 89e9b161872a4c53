// SPDX-License-Identifier: GPL-2.0
/*
 * Corners in the life of one connection request, against a mock peer.
 * cm_requests.sh sets the link up.
 */

#define _GNU_SOURCE
#include <linux/userfaultfd.h>
#include <net/if_arp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "cm_mock.h"
#include "cm_ucma.h"
#include "expect.h"

#define PEER		(ROUTED_NET + 1)
#define PORT		7471
#define OTHER_PORT	(PORT ^ 1)
#define DEADLINE_MS	20000
#define REJ_REASON	34
#define REJ_INFO	36
#define REJ_TIMEOUT	4
#define CM_DREQ		0x15
#define CM_DREP		0x16

static uint32_t listener;
static int channel;

FIXTURE(request) {
};

FIXTURE_SETUP(request)
{
	running_case = _metadata;
	/* Reading a page of the program in mid-run would hold up the mock. */
	ASSERT_EQ(0, mlockall(MCL_CURRENT));
	mock_open();
	channel = ucma_open();
	listener = ucma_listen(channel, 1, HOST_ADDR, PORT);
}

/* Each case is a process, whose exit frees everything. */
FIXTURE_TEARDOWN(request)
{
}

static void await(int fd, const char *what)
{
	if (poll(&(struct pollfd) { fd, POLLIN }, 1, DEADLINE_MS) != 1)
		errx(1, "no %s came", what);
}

static struct rdma_ucm_event_resp next_event(int fd, unsigned int type)
{
	struct rdma_ucm_event_resp event;

	while (!ucma_event(fd, &event))
		await(fd, "event");
	EXPECT("the event", event.event, type);
	return event;
}

/* Returns the new ID of the next request, which must have @req's data. */
static uint32_t next_request(int fd, const struct message *req)
{
	struct rdma_ucm_event_resp event = next_event(fd, EVENT_CONNECT_REQUEST);

	EXPECT("the request's data", get_be(event.param.conn.private_data, 4),
	       get_be(req->mad + REQ_DATA, 4));
	return event.id;
}

/* Messages of other types are passed over. */
static struct message next_message(unsigned int attr)
{
	struct message m;

	do {
		while (!mock_receive(&m))
			await(mock_sock, "message");
	} while (attr_of(&m) != attr);
	return m;
}

static struct message next_answer(const struct message *req, unsigned int attr)
{
	struct message m = next_message(attr);

	EXPECT("the answer's ID", get_be(m.mad + CM_REMOTE_ID, 4),
	       get_be(req->mad + CM_LOCAL_ID, 4));
	EXPECT("the answer's TID", memcmp(m.mad + MAD_TID, req->mad + MAD_TID, 8), 0);
	return m;
}

static void establish(int fd, uint32_t id, const struct message *req)
{
	struct message rep;

	ucma_accept(fd, id, 1);
	rep = next_answer(req, CM_REP);
	mock_rtu(&rep);
	EXPECT("the established ID", next_event(fd, EVENT_ESTABLISHED).id, id);
}

/* Serve a request to its end, and return the REJ if it is to be rejected. */
static struct message serve(const struct message *req, bool reject)
{
	struct message rej = {};
	uint32_t id;

	mock_send(req);
	id = next_request(channel, req);
	if (reject) {
		ucma_reject(channel, id);
		rej = next_answer(req, CM_REJ);
	} else {
		establish(channel, id, req);
	}
	EXPECT("the error of the destroy", ucma_destroy(channel, id), 0);
	return rej;
}

/* A REQ that has an old ID is new if one bit differs anywhere else. */
static void reuse_id(bool reject)
{
	static const int changes[] = {
		MAD_TID + 7, REQ_SERVICE + 7, REQ_QPN, REQ_PSN, REQ_DATA, MAD_LEN - 1
	};

	ucma_listen(channel, 1, HOST_ADDR, OTHER_PORT);
	for (int i = 0; i < ARRAY_SIZE(changes); i++) {
		struct message req = new_req(PEER, 100 + i, PORT);

		serve(&req, reject);
		req.mad[changes[i]] ^= 1;
		serve(&req, reject);
	}
}

TEST_F(request, reused_id_after_reject)
{
	reuse_id(true);
}

TEST_F(request, reused_id_after_close)
{
	reuse_id(false);
}

/* The listener's next request is the one that follows the copy. */
static void send_copy(bool reject)
{
	struct message req = new_req(PEER, 100, PORT), next = new_req(PEER, 101, PORT);
	struct message rej = serve(&req, reject), again;

	mock_send(&req);
	if (reject) {
		again = next_answer(&req, CM_REJ);
		EXPECT("the difference of the REJs", memcmp(rej.mad, again.mad, MAD_LEN), 0);
	}
	serve(&next, false);
}

TEST_F(request, copy_after_reject)
{
	send_copy(true);
}

TEST_F(request, copy_after_close)
{
	send_copy(false);
}

/* Move the listener and its unread request, and close the old channel. */
static void migrate(const struct message *req)
{
	int old = channel;

	mock_send(req);
	await(old, "request");
	channel = ucma_open();
	ucma_migrate(old, listener, channel);
	close(old);
}

TEST_F(request, migrate_and_accept)
{
	struct message req = new_req(PEER, 100, PORT);

	migrate(&req);
	establish(channel, next_request(channel, &req), &req);
}

TEST_F(request, migrate_and_destroy)
{
	struct message req = new_req(PEER, 100, PORT), rej;
	int64_t destroyed;

	migrate(&req);
	/* A REJ that the close has caused would leave meanwhile. */
	poll(&(struct pollfd) { mock_sock, POLLIN }, 1, 100);
	destroyed = now();
	EXPECT("the error of the destroy", ucma_destroy(channel, listener), 0);
	rej = next_answer(&req, CM_REJ);
	EXPECT("whether the request outlived the old channel", rej.time >= destroyed, true);
}

TEST_F(request, destroy_unread)
{
	struct message req = new_req(PEER, 100, PORT);
	uint32_t id = ucma_create(channel, 1);

	/* ucma gives out the lowest number that is free. */
	ucma_destroy(channel, id);
	mock_send(&req);
	await(channel, "request");
	if (!ucma_destroy(channel, id)) {
		ucma_destroy(channel, listener);
		errx(1, "an ID was destroyed before its event was read");
	}

	if (next_request(channel, &req) != id)
		errx(KSFT_SKIP, "another program took the number of the ID");
	establish(channel, id, &req);
	EXPECT("the error of the destroy", ucma_destroy(channel, id), 0);
}

/* Requests wait for their sender's neighbour entry, and keep their order. */
TEST_F(request, late_neighbour)
{
	const uint32_t peer = ON_LINK_NET + 1;
	struct message reqs[5];

	for (int i = 0; i < ARRAY_SIZE(reqs); i++) {
		reqs[i] = new_req(peer, 100 + i, PORT);
		mock_send(&reqs[i]);
	}
	EXPECT("the number of early events", poll(&(struct pollfd) { channel, POLLIN }, 1, 300), 0);
	mock_arp_reply(peer, NEIGHBOUR_MAC);
	for (int i = 0; i < ARRAY_SIZE(reqs); i++)
		next_request(channel, &reqs[i]);
}

/* A sender that gives up knows no ID of the listener's, so it names its own. */
TEST_F(request, timeout_rej)
{
	uint32_t ids[8];

	for (int i = 0; i < ARRAY_SIZE(ids); i++) {
		struct message req = new_req(PEER, 100 + i, PORT);

		mock_send(&req);
		ids[i] = next_request(channel, &req);
		ucma_accept(channel, ids[i], 1);
	}
	for (int i = 0; i < ARRAY_SIZE(ids); i++) {
		struct message rej = new_message(PEER, CM_REJ, 100 + i);

		put_be(rej.mad + REJ_REASON, 2, REJ_TIMEOUT);
		put_be(rej.mad + REJ_INFO, 8, guid_of(PEER));
		mock_send(&rej);
		EXPECT("the rejected ID", next_event(channel, EVENT_REJECTED).id, ids[i]);
		ucma_destroy(channel, ids[i]);
	}
}

/* Send @count requests, and let the CM queue them. It answers the DREQ last. */
static void queue_requests(struct message *reqs, uint32_t peer, int count)
{
	struct message dreq = new_message(peer, CM_DREQ, 1);

	for (int i = 0; i < count; i++) {
		reqs[i] = new_req(peer, (peer & 0xff) * 100 + i, PORT);
		mock_send(&reqs[i]);
	}
	mock_send(&dreq);
	next_message(CM_DREP);
}

/* The turns survive a migration, and the rest is freed with the listener. */
TEST_F(request, peers_take_turns)
{
	struct message busy[6], other[2];
	int old = channel;

	queue_requests(busy, PEER, ARRAY_SIZE(busy));
	queue_requests(other, PEER + 1, ARRAY_SIZE(other));
	next_request(channel, &busy[0]);
	next_request(channel, &other[0]);

	channel = ucma_open();
	ucma_migrate(old, listener, channel);
	next_request(channel, &busy[1]);
	next_request(channel, &other[1]);
	next_request(channel, &busy[2]);
	next_request(channel, &busy[3]);

	EXPECT("the error of the destroy", ucma_destroy(channel, listener), 0);
	next_answer(&busy[4], CM_REJ);
	next_answer(&busy[5], CM_REJ);
}

/* Three places, which the first peer takes. Two more peers get one each. */
TEST_F(request, full_backlog)
{
	struct rdma_ucm_bind_ip bind = { .id = ucma_create(channel, 1) };
	struct rdma_ucm_listen listen = { .id = bind.id, .backlog = 3 };
	struct rdma_ucm_event_resp event;
	struct message reqs[4][5];

	ucma_destroy(channel, listener);
	put_sockaddr(&bind.addr, HOST_ADDR, PORT);
	UCMA(channel, BIND_IP, &bind);
	UCMA(channel, LISTEN, &listen);

	for (int i = 0; i < ARRAY_SIZE(reqs); i++)
		queue_requests(reqs[i], PEER + i, ARRAY_SIZE(reqs[i]));
	for (int i = 0; i < 3; i++)
		next_request(channel, &reqs[i][0]);
	next_request(channel, &reqs[0][1]);
	next_request(channel, &reqs[0][2]);
	EXPECT("whether there is another event", ucma_event(channel, &event), false);
}

static void set_neighbour(uint64_t mac)
{
	struct arpreq arp = {
		.arp_ha.sa_family = ARPHRD_ETHER, .arp_flags = ATF_PERM, .arp_dev = "eth0",
	};

	put_sockaddr(&arp.arp_pa, NEIGHBOUR_ADDR, 0);
	put_be((uint8_t *)arp.arp_ha.sa_data, ETH_ALEN, mac);
	if (ioctl(mock_sock, SIOCSARP, &arp))
		err(2, "SIOCSARP");
}

/* ucma holds the channel's mutex while it copies an event to @page. */
static void *read_event(void *page)
{
	ucma_event(channel, page);
	return NULL;
}

struct destroyer {
	uint32_t id;
	int policy;
};

static void *destroy_id(void *arg)
{
	const struct destroyer *destroyer = arg;
	struct sched_param param = { destroyer->policy == SCHED_FIFO };

	if (setpriority(PRIO_PROCESS, 0, -20) || sched_setscheduler(0, destroyer->policy, &param))
		err(KSFT_SKIP, "raising the priority");
	EXPECT("the error of the destroy", ucma_destroy(channel, destroyer->id), 0);
	return NULL;
}

/* Returns a userfaultfd, whose closing lets the faults on @page end. */
static int stall_page(void **page)
{
	struct uffdio_register reg = { .mode = UFFDIO_REGISTER_MODE_MISSING };
	int uffd = syscall(SYS_userfaultfd, O_NONBLOCK);
	struct uffdio_api api = { .api = UFFD_API };

	reg.range.len = sysconf(_SC_PAGESIZE);
	*page = mmap(NULL, reg.range.len, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	reg.range.start = (uintptr_t)*page;
	if (uffd < 0 || ioctl(uffd, UFFDIO_API, &api) || ioctl(uffd, UFFDIO_REGISTER, &reg))
		err(KSFT_SKIP, "userfaultfd");
	return uffd;
}

/*
 * The event for a new MAC address takes the ID's handler_mutex, and waits for
 * the channel's. A destroy queues for the handler_mutex, and then the callback
 * for the REQ's last timeout does. The destroy must wait for that callback.
 */
static void race_send_error(int policy)
{
	struct destroyer destroyer = { ucma_create(channel, 1), policy };
	pthread_t reader, thread;
	struct message req;
	void *page;
	int uffd;

	ucma_resolve_addr(channel, destroyer.id, NEIGHBOUR_ADDR, PORT);
	next_event(channel, EVENT_ADDR_RESOLVED);
	ucma_resolve_route(channel, destroyer.id);
	/* Its event stays for the reader. */
	await(channel, "route");
	ucma_connect(channel, destroyer.id, 0);
	for (int sends = 0; sends < 16; sends++)
		req = next_message(CM_REQ);

	uffd = stall_page(&page);
	ucma_must("pthread_create", pthread_create(&reader, NULL, read_event, page));
	await(uffd, "page fault");
	/* User space cannot see these three queue, so each is given ample time. */
	set_neighbour(NEIGHBOUR_MAC + 1);
	usleep(200000);
	set_neighbour(NEIGHBOUR_MAC);
	ucma_must("pthread_create", pthread_create(&thread, NULL, destroy_id, &destroyer));
	sleep(usual_timeout(&req) / MS / 1000 + 3);

	close(uffd);
	pthread_join(reader, NULL);
	pthread_join(thread, NULL);
}

/* This is for KASAN. The scheduler decides whether the destroy gets ahead. */
TEST_F(request, destroy_at_send_error)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
	race_send_error(SCHED_BATCH);
	race_send_error(SCHED_FIFO);
}

TEST_HARNESS_MAIN
