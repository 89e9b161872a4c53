# SPDX-License-Identifier: GPL-2.0
obj-$(CONFIG_INFINIBAND_KUNIT_TEST) += ib_eth_rate_kunit.o
obj-$(CONFIG_INFINIBAND_KUNIT_TEST) += ib_udp_sport_kunit.o
obj-$(CONFIG_INFINIBAND_KUNIT_TEST) += ib_sa_path_kunit.o
