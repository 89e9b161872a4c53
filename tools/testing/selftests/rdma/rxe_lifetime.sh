#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What an rxe device holds, and gives back: its UDP sockets and its pools.

. "$(dirname "$0")/wire_lib.sh"

FAILSLAB=/sys/kernel/debug/failslab

# Two netdevs with no RDMA device, in a namespace that has never had one.
bare_rig()
{
	need_modules dummy rdma_rxe
	add_ns "$NS_A"
	printf 'link add eth%d up type dummy\n' 0 1 | ip -n "$NS_A" -batch -
	defer del_rdma "$NS_A" "$DEV_A"
	defer del_rdma "$NS_A" "$DEV_B"
}

# sockets_are COUNT: on RoCE's port, over IPv4.
sockets_are()
{
	[ "$("${IN_A[@]}" grep -c ':12B7 ' /proc/net/udp)" = "$1" ]
}

is_reading()
{
	[[ $(<"/proc/$1/wchan") == *pipe* ]]
}

# Both commands are loaded and waiting when they get their line.
adds_at_once()
{
	local round first second to_first to_second

	need_two_cpus
	bare_rig
	for ((round = 0; round < 2; round++)); do
		exec {to_first}> >(exec taskset 1 "${IN_A[@]}" rdma -b -)
		first=$!
		exec {to_second}> >(exec taskset 2 "${IN_A[@]}" rdma -b - {to_first}>&-)
		second=$!
		wait_until is_reading $first
		wait_until is_reading $second
		echo "link add $DEV_A type rxe netdev eth0" >&$to_first
		echo "link add $DEV_B type rxe netdev eth1" >&$to_second
		exec {to_first}>&- {to_second}>&-
		wait $first
		wait $second

		"${IN_A[@]}" rdma link del "$DEV_A"
		sockets_are 1 || fail "the other device has lost its socket"
		"${IN_A[@]}" rdma link del "$DEV_B"
		wait_until sockets_are 0
	done
}

failed_add()
{
	bare_rig
	"${IN_A[@]}" rdma link add "$DEV_A" type rxe netdev eth0
	if "${IN_A[@]}" rdma link add "$DEV_A" type rxe netdev eth1 2>/dev/null; then
		fail "two devices have one name"
	fi
	sockets_are 1 || fail "the first device has lost its socket"
	"${IN_A[@]}" rdma link del "$DEV_A"
	DEADLINE=$((DEADLINE / 5)) wait_until sockets_are 0
}

complaints()
{
	dmesg | grep -cE '(WARNING|BUG: KASAN).*rxe_' || true
}

# pool CASE [ROUNDS]: on CPU 0.
pool()
{
	DEVICE=$DEV_A GID=$GID ROUNDS=${2:-1} \
		harness taskset 1 "${IN_A[@]}" rxe_pool -r "pool.$1"
}

# The failure leaves an empty node in the pool's xarray.
no_memory_for_an_index()
{
	local cache=/sys/kernel/slab/radix_tree_node before

	[[ -e $FAILSLAB && -e $cache/failslab ]] || skip "no CONFIG_FAILSLAB, or no debugfs"
	before=$(complaints)
	pair_rig
	set_file $cache/failslab 1
	set_file $FAILSLAB/cache-filter Y
	set_file $FAILSLAB/task-filter Y
	set_file $FAILSLAB/ignore-gfp-wait N
	set_file $FAILSLAB/verbose 0
	set_file $FAILSLAB/times -1
	set_file $FAILSLAB/space $(($(<$cache/object_size) + 1))
	set_file $FAILSLAB/probability 100
	pool no_memory_for_an_index
	drop_pair
	expect_eq "the number of the kernel's complaints" "$(complaints)" "$before"
}

# destroy_during_a_lookup ROUNDS: it takes KASAN to see a fault, and luck.
destroy_during_a_lookup()
{
	local before

	before=$(complaints)
	pair_rig
	confine_workers 1
	pool destroy_during_a_lookup "$1"
	expect_eq "the number of the kernel's complaints" "$(complaints)" "$before"
}

disruptive "can crash an unpatched kernel"
slow "destroy_during_a_lookup 5000"
run_tests adds_at_once failed_add "destroy_during_a_lookup "{300,5000} no_memory_for_an_index
