/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */

#ifndef RXE_DEBUGFS_H
#define RXE_DEBUGFS_H

#include <linux/types.h>

/*
 * What a new device offers. Clients read a device's abilities once, so these
 * are sampled when it is added.
 */
struct rxe_defaults {
	bool	fmr;
	bool	mem_mgt_ext;
	bool	srq;
	u16	pkey_table_len;
};

extern struct rxe_defaults rxe_defaults;
/* Has a folder for each InfiniBand device. */
extern struct dentry *rxe_debugfs_devices;
/* No InfiniBand port reports an event, as those of mlx5 do not while it probes. */
extern bool rxe_drop_port_events;

void rxe_debugfs_init(void);
void rxe_debugfs_exit(void);

#endif /* RXE_DEBUGFS_H */
