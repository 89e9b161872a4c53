// SPDX-License-Identifier: GPL-2.0
/*
 * cm_multicast GROUP SENDER NEAR_RECEIVER FAR_RECEIVER FAR_NETNS
 *
 * Three IDs join the group from those addresses. Each message of the first must
 * reach both others once. They then leave, and the program says so and waits.
 */

#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <netdb.h>
#include <rdma/rdma_verbs.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#define TRY(call)	do { if (call) err(1, "%s", #call); } while (0)
#define MESSAGES	8

struct member {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	struct ibv_ah *ah;
	struct {
		struct ibv_grh grh;
		int number;
	} slots[2 * MESSAGES];
};

static struct sockaddr *parse(const char *text)
{
	struct addrinfo *found, numeric = { .ai_flags = AI_NUMERICHOST };

	if (getaddrinfo(text, NULL, &numeric, &found))
		errx(2, "bad address %s", text);
	return found->ai_addr;
}

/* The ID has no channel, so each call waits for its event. */
static void join(struct member *m, struct sockaddr *group, const char *address)
{
	TRY(rdma_create_id(NULL, &m->id, NULL, RDMA_PS_UDP));
	TRY(rdma_bind_addr(m->id, parse(address)));
	TRY(rdma_create_qp(m->id, NULL, &(struct ibv_qp_init_attr) {
		.qp_type = IBV_QPT_UD, .cap = { MESSAGES, 2 * MESSAGES, 1, 1 },
	}));
	m->mr = rdma_reg_msgs(m->id, m->slots, sizeof(m->slots));
	TRY(!m->mr);
	for (int i = 0; i < 2 * MESSAGES; i++)
		TRY(rdma_post_recv(m->id, NULL, &m->slots[i], sizeof(m->slots[i]), m->mr));
	TRY(rdma_join_multicast(m->id, group, NULL));
	m->ah = ibv_create_ah(m->id->pd, &m->id->event->param.ud.ah_attr);
	TRY(!m->ah || rdma_ack_cm_event(m->id->event));
	m->id->event = NULL;
}

int main(int argc, char **argv)
{
	static struct member members[3];
	struct member *sender = members;
	struct ibv_wc wc;

	if (argc != 6)
		errx(2, "for the usage, see the top of cm_multicast.c");
	for (int i = 0; i < 3; i++) {
		TRY(i == 2 && setns(open(argv[5], O_RDONLY), CLONE_NEWNET));
		join(&members[i], parse(argv[1]), argv[2 + i]);
	}

	alarm(20);
	for (int n = 0; n < MESSAGES; n++) {
		int *number = &sender->slots[2 * MESSAGES - 1].number;

		*number = n;
		TRY(rdma_post_ud_send(sender->id, NULL, number, sizeof(*number), sender->mr,
				      IBV_SEND_SIGNALED, sender->ah, 0xffffff));
		TRY(rdma_get_send_comp(sender->id, &wc) != 1);
		for (int i = 1; i < 3; i++) {
			warnx("message %d for receiver %d", n, i);
			TRY(rdma_get_recv_comp(members[i].id, &wc) != 1);
			if (wc.status || members[i].slots[n].number != n)
				errx(1, "that is wrong, with status %d", wc.status);
		}
	}
	alarm(0);

	for (int i = 0; i < 3; i++)
		TRY(rdma_leave_multicast(members[i].id, parse(argv[1])));
	warnx("left");
	pause();
}
