#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# outside.sh roce|ib|nvme: run that suite, with its verdicts in /io/verdicts.

# shellcheck source=/dev/null
. /opt/tests/rdma/ib_lib.sh

# rdma-core's tests, less those for one vendor's hardware. They crash in pyverbs
# unless each has a process of its own. test_resize_cq shrinks a CQ while its sends
# are in flight, and so overruns it in one run of five, on stock too.
pyverbs() {
	cp -r /usr/share/doc/rdma-core/tests "$TMP"
	cd "$TMP" || exit
	gunzip tests/*.gz
	rm tests/test_{mlx5,efa,cuda}*
	PYTHONPATH=tests python3 -c 'import args_parser, pytest; args_parser.parser.parse_args()
import tests.args_parser as own; own.parser.args = args_parser.parser.args
pytest.main("--forked --timeout=120 -v -p no:cacheprovider --assert=plain --tb=short".split() +
	["--deselect=tests/test_cq.py::CQTest::test_resize_cq", "tests"])' --dev "$@" |
		tee /io/pytest | awk '$1 ~ /::/ && $2 ~ /^(PASSED|FAILED|ERROR|SKIPPED)$/ { print $2, $1; fflush() }' >/io/verdicts
}

roce() {
	add_cable
	ip address add "$IP_A/24" dev "$CABLE_A"
	need_modules rdma_rxe rdma_ucm
	add_hca "$HCA_A" "$CABLE_A" rxe
	wait_until has_gid "$HCA_A" ffff:c000
	pyverbs "$HCA_A" --gid "$(basename "$(grep -ls ffff:c000 "$PORT_A"/gids/[0-7])")"
}

ib() {
	need_modules ib_ipoib
	ib_ports
	start_sm
	ip address add "$IP_A/24" dev ib0
	ip link set ib0 up
	wait_until file_is /sys/class/net/ib0/operstate up
	pyverbs "$HCA_A"
}

# 16 MiB go through NVMe over RDMA into a file, and come back.
nvme() {
	local target=/sys/kernel/config/nvmet name=nqn.2000-01.invalid.lab:disk sum
	need_modules nvmet_rdma nvme_rdma rdma_rxe
	add_cable
	add_hca "$HCA_A" "$CABLE_A" rxe
	add_hca "$HCA_B" "$CABLE_B" rxe
	# shellcheck source=/dev/null
	. /opt/tests/rdma/rds_lib.sh
	# shellcheck disable=SC2034 # address_ends reads it
	LINK=rxe
	address_ends

	truncate -s 16M "$TMP/disk"
	mkdir -p "$target/subsystems/$name/namespaces/1" $target/ports/1
	cd "$target/subsystems/$name" || exit
	echo 1 >attr_allow_any_host
	echo -n "$TMP/disk" >namespaces/1/device_path
	echo 1 >namespaces/1/buffered_io
	echo 1 >namespaces/1/enable
	cd $target/ports/1 || exit
	echo rdma >addr_trtype
	echo ipv4 >addr_adrfam
	echo "$RDS_B" >addr_traddr
	echo 4420 >addr_trsvcid
	ln -s "$target/subsystems/$name" subsystems/

	head -c 16M /dev/urandom >"$TMP/data"
	sum=$(sha256sum <"$TMP/data")
	command nvme connect -t rdma -a "$RDS_B" -w "$RDS_A" -s 4420 -n $name -q nqn.2000-01.invalid.lab:host \
		-I 00000000-0000-4000-8000-000000000001 -Q 16
	wait_until test -b /dev/nvme0n1
	dd if="$TMP/data" of=/dev/nvme0n1 bs=1M oflag=direct conv=fsync
	expect_eq "the target's file" "$(sha256sum <"$TMP/disk")" "$sum"
	expect_eq "what is read back" "$(dd if=/dev/nvme0n1 bs=1M iflag=direct | sha256sum)" "$sum"
	command nvme disconnect -n $name
	echo PASSED transfer >/io/verdicts
}

make_tmp
run_case "$1"
