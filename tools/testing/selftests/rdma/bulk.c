// SPDX-License-Identifier: GPL-2.0
/*
 * bulk [-q TOS] [-6] serve ADDRESS
 * bulk [-q TOS] [-t ACK_TIMEOUT] write|read|send ADDRESS SIZE COUNT DEPTH
 * bulk tcp-serve ADDRESS
 * bulk tcp ADDRESS SIZE COUNT DEPTH
 *
 * Move COUNT messages over one rdma-cm connection, DEPTH at a time, on any kind
 * of device. Nothing polls. The client prints the time and the path MTU as JSON.
 * The end that gets the data checks the last DEPTH messages, and exits with 1 if
 * they are wrong. With -6, a server on :: takes no IPv4. For comparison, tcp
 * moves as many bytes over a socket, unchecked.
 */

#include <endian.h>
#include <err.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TRY(call)	do { if (call) err(1, "%s", #call); } while (0)
#define MAX_READS	16

/* The private data of the request and of the reply, in little endian */
struct job {
	uint64_t address;
	uint32_t key, opcode, size, count, depth;
};

static struct rdma_event_channel *channel;
static struct rdma_cm_id *id;
static struct ibv_mr *mr;
static uint8_t *buffer;
static struct job job;

static void swap_job(struct job *j)
{
	*j = (struct job) {
		htole64(j->address), htole32(j->key), htole32(j->opcode),
		htole32(j->size), htole32(j->count), htole32(j->depth),
	};
}

/* The events of the handshake bring the peer's job. */
static void await(enum rdma_cm_event_type type, struct job *from_peer)
{
	struct rdma_cm_event *event;

	TRY(rdma_get_cm_event(channel, &event));
	if (event->event != type)
		errx(1, "%s %d", rdma_event_str(event->event), event->status);
	if (from_peer) {
		memcpy(from_peer, event->param.conn.private_data, sizeof(*from_peer));
		swap_job(from_peer);
	}
	id = event->id;
	rdma_ack_cm_event(event);
}

static void shake_hands(int (*call)(struct rdma_cm_id *, struct rdma_conn_param *))
{
	struct job own = job;

	own.address = (uintptr_t)buffer;
	own.key = mr->rkey;
	swap_job(&own);
	TRY(call(id, &(struct rdma_conn_param) {
		.private_data = &own, .private_data_len = sizeof(own),
		.responder_resources = MAX_READS, .initiator_depth = MAX_READS,
		.retry_count = 7, .rnr_retry_count = 7,
	}));
}

static uint8_t pattern(size_t offset)
{
	return (uint32_t)offset * 2654435761U >> 24;
}

/* The byte after the messages is for fence(). */
static void prepare(bool has_data, uint32_t receives)
{
	size_t length = (size_t)job.size * job.depth;

	TRY(rdma_create_qp(id, NULL, &(struct ibv_qp_init_attr) {
		.qp_type = IBV_QPT_RC, .cap = { job.depth + 1, receives + 1, 1, 1 },
		.sq_sig_all = 1,
	}));
	buffer = malloc(length + 1);
	TRY(!buffer);
	for (size_t i = 0; i < length; i++)
		buffer[i] = has_data ? pattern(i) : ~pattern(i);
	mr = ibv_reg_mr(id->pd, buffer, length + 1, IBV_ACCESS_LOCAL_WRITE |
			IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
	TRY(!mr);
}

static void check_data(void)
{
	for (size_t i = 0; i < (size_t)job.size * job.depth; i++)
		if (buffer[i] != pattern(i))
			errx(1, "byte %zu is wrong", i);
}

static struct ibv_sge message(uint32_t n)
{
	size_t offset = (size_t)(n % job.depth) * job.size;

	return (struct ibv_sge) { (uintptr_t)buffer + offset, job.size, mr->lkey };
}

static void post(enum ibv_wr_opcode opcode, struct ibv_sge sge, const struct job *peer)
{
	struct ibv_send_wr *bad, wr = {
		.opcode = opcode, .sg_list = &sge, .num_sge = 1,
		.wr.rdma = { peer->address + sge.addr - (uintptr_t)buffer, peer->key },
	};

	TRY(ibv_post_send(id->qp, &wr, &bad));
}

static struct ibv_wc complete(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	void *unused;

	while (!ibv_poll_cq(cq, 1, &wc)) {
		TRY(ibv_req_notify_cq(cq, 0));
		if (ibv_poll_cq(cq, 1, &wc))
			break;
		TRY(ibv_get_cq_event(cq->channel, &cq, &unused));
		ibv_ack_cq_events(cq, 1);
	}
	if (wc.status != IBV_WC_SUCCESS)
		errx(1, "%s", ibv_wc_status_str(wc.status));
	return wc;
}

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* On iWARP, only a read shows that the messages before it have arrived. */
static long long fence(const struct job *peer)
{
	struct ibv_sge sge = { (uintptr_t)buffer + (size_t)job.size * job.depth, 1, mr->lkey };

	post(IBV_WR_RDMA_READ, sge, peer);
	complete(id->send_cq);
	return now_ns();
}

static void serve(struct sockaddr *address)
{
	uint32_t receives;

	TRY(rdma_bind_addr(id, address) || rdma_listen(id, 1));
	warnx("listening");
	await(RDMA_CM_EVENT_CONNECT_REQUEST, &job);
	receives = job.opcode == IBV_WR_SEND ? job.count : 0;
	prepare(job.opcode == IBV_WR_RDMA_READ, receives);
	for (uint32_t n = 0; n < receives; n++) {
		struct ibv_sge sge = message(n);
		struct ibv_recv_wr *bad, wr = { .sg_list = &sge, .num_sge = 1 };

		TRY(ibv_post_recv(id->qp, &wr, &bad));
	}
	shake_hands(rdma_accept);
	await(RDMA_CM_EVENT_ESTABLISHED, NULL);
	await(RDMA_CM_EVENT_DISCONNECTED, NULL);
	rdma_disconnect(id);

	while (receives--)
		if (complete(id->recv_cq).byte_len != job.size)
			errx(1, "a message has the wrong length");
	check_data();
}

static void transfer(struct sockaddr *address)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	long long start;
	struct job peer;

	TRY(rdma_resolve_addr(id, NULL, address, 20000));
	await(RDMA_CM_EVENT_ADDR_RESOLVED, NULL);
	TRY(rdma_resolve_route(id, 20000));
	await(RDMA_CM_EVENT_ROUTE_RESOLVED, NULL);
	prepare(job.opcode != IBV_WR_RDMA_READ, 0);
	shake_hands(rdma_connect);
	await(RDMA_CM_EVENT_ESTABLISHED, &peer);
	TRY(ibv_query_qp(id->qp, &attr, IBV_QP_PATH_MTU, &init));

	start = fence(&peer);
	for (uint32_t n = 0; n < job.count + job.depth; n++) {
		if (n >= job.depth)
			complete(id->send_cq);
		if (n < job.count)
			post(job.opcode, message(n), &peer);
	}
	printf("{\"ns\": %lld, \"mtu\": %d}\n", fence(&peer) - start, 128 << attr.path_mtu);

	check_data();
	TRY(rdma_disconnect(id));
	await(RDMA_CM_EVENT_DISCONNECTED, NULL);
}

static void serve_tcp(struct addrinfo *address)
{
	int sock = socket(address->ai_family, SOCK_STREAM, 0);
	static char sink[65536];

	TRY(bind(sock, address->ai_addr, address->ai_addrlen) || listen(sock, 1));
	warnx("listening");
	sock = accept(sock, NULL, NULL);
	while (read(sock, sink, sizeof(sink)) > 0)
		;
	close(sock);
}

static void transfer_tcp(struct addrinfo *address)
{
	int sock = socket(address->ai_family, SOCK_STREAM, 0);
	long long start;

	buffer = calloc(1, job.size);
	TRY(!buffer || connect(sock, address->ai_addr, address->ai_addrlen));
	start = now_ns();
	for (uint32_t n = 0; n < job.count; n++)
		TRY(write(sock, buffer, job.size) != job.size);
	TRY(shutdown(sock, SHUT_WR) || read(sock, buffer, 1));
	printf("{\"ns\": %lld}\n", now_ns() - start);
}

int main(int argc, char **argv)
{
	struct addrinfo *found, numeric = { .ai_flags = AI_NUMERICHOST };
	int letter, only_ipv6 = 0;

	channel = rdma_create_event_channel();
	TRY(!channel || rdma_create_id(channel, &id, NULL, RDMA_PS_TCP));
	while ((letter = getopt(argc, argv, "q:t:6")) != -1) {
		int name = letter == 'q' ? RDMA_OPTION_ID_TOS : RDMA_OPTION_ID_ACK_TIMEOUT;

		if (letter == '?')
			return 2;
		if (letter == '6')
			only_ipv6 = 1;
		else
			TRY(rdma_set_option(id, RDMA_OPTION_ID, name,
					    &(uint8_t) { atoi(optarg) }, 1));
	}
	TRY(rdma_set_option(id, RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &only_ipv6, sizeof(int)));
	argv += optind;
	argc -= optind;
	if (argc < 2 || argc != (strstr(argv[0], "serve") ? 2 : 5) ||
	    getaddrinfo(argv[1], "7174", &numeric, &found))
		errx(2, "for the usage, see the top of bulk.c");
	if (argc == 2) {
		if (!strcmp(argv[0], "tcp-serve"))
			serve_tcp(found);
		else
			serve(found->ai_addr);
		return 0;
	}

	job = (struct job) {
		.opcode = !strcmp(argv[0], "write") ? IBV_WR_RDMA_WRITE :
			  !strcmp(argv[0], "read") ? IBV_WR_RDMA_READ : IBV_WR_SEND,
		.size = atoi(argv[2]), .count = atoi(argv[3]), .depth = atoi(argv[4]),
	};
	if (!job.depth || job.depth > job.count)
		errx(2, "DEPTH is not from 1 to COUNT");
	if (!strcmp(argv[0], "tcp"))
		transfer_tcp(found);
	else
		transfer(found->ai_addr);
	return 0;
}
