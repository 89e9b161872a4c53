# SPDX-License-Identifier: GPL-2.0
obj-$(CONFIG_INFINIBAND_CM_STORM) += rdma_cm_storm.o
