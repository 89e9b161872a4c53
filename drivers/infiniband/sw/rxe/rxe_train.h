/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A train is one UDP GSO skb that holds a run of RC packets, each with its BTH
 * and its ICRC. Whoever segments it gets ordinary RoCEv2 packets.
 */

#ifndef RXE_TRAIN_H
#define RXE_TRAIN_H

#include "rxe.h"

/* A train that is being filled */
struct rxe_train {
	struct sk_buff *skb;
	struct rxe_pkt_info pkt;	/* the packet that is next */
	const skb_frag_t *frag;		/* which holds it */
	struct rxe_train_gate *gate;
	struct rxe_icrc_run run;
	u32 filled;
};

u32 rxe_train_begin(struct rxe_train *train, struct rxe_qp *qp,
		    struct rxe_train_gate *gate, u32 payload);
void rxe_train_seal(struct rxe_train *train, u32 payload);
void rxe_train_send(struct rxe_train *train);
void rxe_train_lost(struct rxe_train_gate *gate);

bool rxe_train_rcv_whole(struct rxe_dev *rxe, struct sk_buff *skb);
void rxe_train_rcv_split(struct rxe_dev *rxe, struct sock *sk, struct sk_buff *skb);
void rxe_train_count(struct sk_buff *skb);
bool rxe_train_next(struct rxe_pkt_info *pkt);
bool rxe_train_follow(struct rxe_pkt_info *pkt);

#endif /* RXE_TRAIN_H */
