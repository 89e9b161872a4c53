// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Switches for tests, which let a new device pose as lesser hardware.
 */

#include <linux/debugfs.h>

#include "rxe.h"
#include "rxe_debugfs.h"
#include "rxe_habits.h"

struct rxe_defaults rxe_defaults = {
	.mem_mgt_ext = true,
	.srq = true,
	.pkey_table_len = 128,
};

static struct dentry *rxe_debugfs_root;
struct dentry *rxe_debugfs_devices;
bool rxe_drop_port_events;

static int pkey_table_len_get(void *data, u64 *len)
{
	*len = READ_ONCE(rxe_defaults.pkey_table_len);
	return 0;
}

static int pkey_table_len_set(void *data, u64 len)
{
	if (!len || len > RXE_IB_MAX_PKEYS)
		return -ERANGE;

	WRITE_ONCE(rxe_defaults.pkey_table_len, len);
	return 0;
}

DEFINE_DEBUGFS_ATTRIBUTE(pkey_table_len_fops, pkey_table_len_get,
			 pkey_table_len_set, "%llu\n");

void rxe_debugfs_init(void)
{
	struct dentry *root = debugfs_create_dir(KBUILD_MODNAME, NULL);

	if (IS_ENABLED(CONFIG_INFINIBAND_FMR))
		debugfs_create_bool("fmr", 0600, root, &rxe_defaults.fmr);
	debugfs_create_bool("mem_mgt_ext", 0600, root, &rxe_defaults.mem_mgt_ext);
	debugfs_create_bool("srq", 0600, root, &rxe_defaults.srq);
	if (IS_ENABLED(CONFIG_RDMA_RXE_IB)) {
		debugfs_create_file_unsafe("pkey_table_len", 0600, root, NULL,
					   &pkey_table_len_fops);
		debugfs_create_bool("drop_port_events", 0600, root,
				    &rxe_drop_port_events);
		rxe_debugfs_devices = debugfs_create_dir("devices", root);
	}
	rxe_habits_add_files(root);
	rxe_debugfs_root = root;
}

void rxe_debugfs_exit(void)
{
	debugfs_remove(rxe_debugfs_root);
}
