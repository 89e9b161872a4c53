/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */

#ifndef RXE_UPPER_H
#define RXE_UPPER_H

#include "rxe.h"

struct rxe_dev *rxe_upper_find_dev(struct sk_buff *skb);
void rxe_upper_note_vlan(struct sk_buff *skb);
bool rxe_upper_is_local(struct net_device *ndev, const struct rxe_av *av);
bool rxe_upper_admits(struct rxe_qp *qp, struct sk_buff *skb);

int rxe_add_gid(const struct ib_gid_attr *attr, void **context);
int rxe_del_gid(const struct ib_gid_attr *attr, void **context);
void rxe_upper_net_exit(struct net *net);

#endif /* RXE_UPPER_H */
