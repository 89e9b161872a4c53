// SPDX-License-Identifier: GPL-2.0
/*
 * qp_script DEVICE GID_INDEX < SCRIPT
 *
 * Drive QPs that have no peer, and print what they put on interfaces named
 * eth*, one JSON object a packet. A script has one command a line:
 *
 *   rc|uc|ud DEPTH		create a QP, which the later commands use
 *   connect IP QPN LABEL	RESET to RTS; UD only notes the destination
 *   repath IP LABEL		a new address vector, by way of SQD
 *   refuse IP LABEL		the same in RTS, which must fail
 *   reset
 *   send			post one, and print packets up to that one
 *   race			change the path from two threads, again and again
 *   flush IP			FLUSH with no key to a new local QP; print the status
 *   cpu N			move to that CPU
 *   watch N			print the next N packets
 *   sh COMMAND			run it, with the QP's number in $QPN
 */

#define _GNU_SOURCE
#include <net/if.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "verbs.h"
#include "wire.h"

#define OPCODE_SEND_ONLY	4	/* in the low five bits */

static struct ibv_ah_attr path = { .is_global = 1, .port_num = 1, .grh.hop_limit = 64 };
static unsigned int dest_qpn;
static struct ibv_qp *qp;
static int wire;

static void set_path(const char *ip, unsigned int label)
{
	char mapped[80];

	snprintf(mapped, sizeof(mapped), "%s%s", strchr(ip, ':') ? "" : "::ffff:", ip);
	if (inet_pton(AF_INET6, mapped, &path.grh.dgid) != 1)
		errx(1, "bad address %s", ip);
	path.grh.flow_label = label;
}

static int try_modify(enum ibv_qp_state state, int mask)
{
	struct ibv_qp_attr attr = { .qp_state = state, .ah_attr = path };

	return ibv_modify_qp(qp, &attr, IBV_QP_STATE | mask);
}

static void modify(enum ibv_qp_state state, int mask)
{
	errno = try_modify(state, mask);
	if (errno)
		err(1, "moving to state %d", state);
}

static void start(void)
{
	if (qp->qp_type != IBV_QPT_UD || qp->state != IBV_QPS_RTS)
		start_qp(qp, (struct ibv_qp_attr) { .ah_attr = path, .dest_qp_num = dest_qpn });
}

static void repath(void)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	modify(IBV_QPS_SQD, 0);
	do {
		if (ibv_query_qp(qp, &attr, IBV_QP_STATE, &init))
			errx(1, "cannot query the QP");
	} while (attr.sq_draining);
	/* uverbs adds the port, which UC allows only without IBV_QP_STATE. */
	errno = ibv_modify_qp(qp, &(struct ibv_qp_attr) { .ah_attr = path }, IBV_QP_AV);
	if (errno)
		err(1, "changing the path");
	modify(IBV_QPS_RTS, 0);
}

/* Return: the opcode. */
static unsigned int print_packet(void)
{
	char name[IF_NAMESIZE];
	struct packet p;

	do
		wire_next(wire, &p);
	while (!p.outgoing || !if_indextoname(p.link.sll_ifindex, name) ||
	       strncmp(name, "eth", 3));

	printf("{\"dev\": \"%s\", \"hop\": %u, \"label\": %u, \"sport\": %u, ",
	       name, p.frame[ETH_ALEN - 1], p.label, p.sport);
	printf("\"opcode\": %u, \"from\": %u, \"to\": %u, \"psn\": %u}\n",
	       p.opcode, qp ? qp->qp_num : 0, p.qpn, p.psn);
	return p.opcode;
}

static void send_one(void)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND }, *bad;

	if (qp->qp_type == IBV_QPT_UD) {
		wr.wr.ud.remote_qpn = dest_qpn;
		wr.wr.ud.ah = ibv_create_ah(pd, &path);
		if (!wr.wr.ud.ah)
			err(1, "creating an AH");
	}
	errno = ibv_post_send(qp, &wr, &bad);
	if (errno)
		err(1, "posting");
	while ((print_packet() & 0x1f) != OPCODE_SEND_ONLY)
		;
	if (qp->qp_type == IBV_QPT_UD)
		ibv_destroy_ah(wr.wr.ud.ah);
}

static void *change_path_often(void *unused)
{
	struct ibv_qp_attr attr = { .ah_attr = path, .max_dest_rd_atomic = 128 };
	int i;

	for (i = 0; i < 2000; i++)
		if (ibv_modify_qp(qp, &attr, IBV_QP_AV | IBV_QP_MAX_DEST_RD_ATOMIC))
			errx(1, "changing the path");
	return NULL;
}

static void race(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, change_path_often, NULL))
		errx(1, "cannot start a thread");
	change_path_often(NULL);
	pthread_join(thread, NULL);
}

/* No QP has responder resources. */
static void flush(void)
{
	struct ibv_send_wr wr = { .opcode = WR_FLUSH }, *bad;
	struct ibv_qp *first = qp;
	struct ibv_wc wc;

	qp = create_qp(IBV_QPT_RC, 1, NULL);
	dest_qpn = first->qp_num;
	start();
	dest_qpn = qp->qp_num;
	qp = first;
	start();

	if (ibv_post_send(qp, &wr, &bad))
		errx(1, "cannot post a FLUSH");
	alarm(20);
	while (!ibv_poll_cq(cq, 1, &wc))
		;
	printf("{\"status\": %d}\n", wc.status);
}

static void move_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "CPU %d", cpu);
}

static void shell(const char *command)
{
	char number[16];

	snprintf(number, sizeof(number), "%u", qp ? qp->qp_num : 0);
	if (setenv("QPN", number, 1) || system(command))
		errx(1, "failed: %s", command);
}

static void run(const char *line)
{
	unsigned int n;
	char ip[64];

	if (sscanf(line, "rc %u", &n) == 1) {
		qp = create_qp(IBV_QPT_RC, n, NULL);
	} else if (sscanf(line, "uc %u", &n) == 1) {
		qp = create_qp(IBV_QPT_UC, n, NULL);
	} else if (sscanf(line, "ud %u", &n) == 1) {
		qp = create_qp(IBV_QPT_UD, n, NULL);
	} else if (sscanf(line, "connect %63s %u %u", ip, &dest_qpn, &n) == 3) {
		set_path(ip, n);
		start();
	} else if (sscanf(line, "repath %63s %u", ip, &n) == 2) {
		set_path(ip, n);
		repath();
	} else if (sscanf(line, "refuse %63s %u", ip, &n) == 2) {
		set_path(ip, n);
		if (!try_modify(IBV_QPS_RTS, IBV_QP_AV))
			errx(1, "a new path in RTS was not refused");
	} else if (!strcmp(line, "reset\n")) {
		modify(IBV_QPS_RESET, 0);
	} else if (!strcmp(line, "send\n")) {
		send_one();
	} else if (!strcmp(line, "race\n")) {
		race();
	} else if (sscanf(line, "flush %63s", ip) == 1) {
		set_path(ip, 0);
		flush();
	} else if (sscanf(line, "cpu %u", &n) == 1) {
		move_to_cpu(n);
	} else if (sscanf(line, "watch %u", &n) == 1) {
		while (n--)
			print_packet();
	} else if (!strncmp(line, "sh ", 3)) {
		shell(line + 3);
	} else {
		errx(2, "bad command: %s", line);
	}
}

int main(int argc, char **argv)
{
	char line[512];

	if (argc != 3)
		errx(2, "usage: qp_script DEVICE GID_INDEX < SCRIPT");
	setlinebuf(stdout);
	open_device(argv[1]);
	path.grh.sgid_index = atoi(argv[2]);
	wire = wire_open();

	while (fgets(line, sizeof(line), stdin))
		run(line);
	return 0;
}
