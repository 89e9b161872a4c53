#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make bench" boots the kernels in alternating pairs, and saves each row with its conditions.

# shellcheck source=tools/lab/tests/lib.sh
. "$(dirname "$0")/lib.sh"

# The kernels are empty folders. A boot runs the real benchmark's files on this host, with
# the stand-ins of guest.sh. It is listed in boots, and the one that STOP_AT numbers is interrupted.
toy_bench() {
	toy_project
	toy_topic 60-soft-ib 'Depends: 10-toy'
	toy_topic 70-other 'Depends: none'
	truncate -s 0 project/tools/deps.sh
	cat >project/tools/lab/kernel.sh <<-'END'
		#!/bin/bash
		mkdir -p "$LAB_CACHE/$2/lib/modules/7.3.0" && touch "$LAB_CACHE/$2/config" && echo "$LAB_CACHE/$2"
	END
	cat >>project/tools/lab/qemu.sh <<-'END'
		kernel_commit() { echo "$1"; }
		prepare_guest() { QEMU=echo TCG_THREADS=multi ROOTFS=/nowhere TESTS=/nowhere ACCEL=tcg; }
		boot() {
			echo "${1##*/}" >>"$TOP/../boots"
			touch "$2"/{out,console,qemu}
			[ "$(wc -l <"$TOP/../boots")" != "${STOP_AT:-}" ] || echo 'terminating on signal 2' >"$2/qemu"
			echo 0 | tee "$2/status" >"$2/tainted"
			(cd "$2" && export TOOLS && eval "$(sed "s|/lab/bench.sh|$TOP/../guest.sh|" job)")
		}
	END
	cat >guest.sh <<-'END'
		set -e
		declare -A bodies
		benchmark() { bodies[$1]=${*:4}; }
		for file in "$TOOLS"/report/rows.sh "$TOOLS"/lab/guest/bench/*.sh; do . "$file"; done
		for name in rdma_pair pin_neighbours start wait_until cm_rig drop_first modprobe rds_rig rds_server partitions \
			ib_fabric add_child ip mount defer firmware_is_idle children_up children_answer unused_key_arrives keys_move; do
			eval "$name() { :; }"
		done
		timed() { echo '{"end": {"sum_received": {"bits_per_second": 838860800}}, "per_second": 5}' >"$TMP/timed"; }
		storm() {
			echo '{"ending": "timeout", "phases": {"connect": {"max_ms": 300}}}'
			[ "$KERNEL" = patched ]
		}
		SAMPLES=$PWD/samples STORM=(storm)
		for BENCHMARK; do
			TMP=$(mktemp -dp "$PWD")
			DEBUG_A=$TMP
			mkdir() { command mkdir -p "$1"/class/net/c{1..16} && echo 0 | tee "$1"/class/net/c{1..16}/carrier_changes; }
			mkdir "$TMP/sys"
			(${bodies[$BENCHMARK]})
		done
	END
}

# saved NAME FILTER: of the row of that name.
saved() { jq -c --arg name "$1" ".rows[] | select(.name == \$name) | $2" result; }

kernels_take_turns_to_go_first() {
	toy_bench
	lab bench B=tcp,retry RUNS=3 RESULT="$PWD/result" >table
	expect_eq "$(xargs <boots)" 'stock patched patched stock stock patched'
	expect_eq "$(saved 'connect, first REQ lost' '.pairs[1], .verdict' | xargs)" \
		'{run:2,first:patched,stock:6000,patched:300,censored:[stock]} better'
	expect_eq "$(saved 'TCP on the same link' '[.stock, .control, .interval, .verdict]')" '[[100,100,100],true,[1,1],"no difference seen"]'
	expect_eq "$(jq -c '[.version, .control.moved]' result)" '[1,false]'
	grep -q '^connect, first REQ lost \[1\] .* better' table
	grep -q '^\[1\] .*which are a proposal' table
}

half_a_pair_is_run_again() {
	toy_bench
	STOP_AT=4 refused interrupted bench B=tcp RESULT="$PWD/result"
	lab bench B=tcp RESULT="$PWD/result"
	expect_eq "$(sed 1,4d boots | xargs)" 'patched stock'
	expect_eq "$(saved 'TCP on the same link' '[.pairs[].run]')" '[1,2]'
}

rows_carry_their_conditions() {
	local values='[.conditions[] | {(.name): .value}] | add'
	toy_bench
	lab bench B=tcp,ipoib-pkeys,rds-cost RDS_POOL=2048 RUNS=1 RESULT="$PWD/result" HTML="$PWD/page" >table
	expect_eq "$(saved 'IPoIB unused key' "$values")" '{"baseline_patches":3,"query_delay_us":4000,"pkey_table_entries":128}'
	expect_eq "$(saved 'RDS FRMR use-once x 1/2048, counted' "$values | [.clock, .mr_pool_size]")" '["instructions",2048]'
	expect_eq "$(saved 'RDS FMR use-once x 1/2048, counted' '[.stock, .pairs]')" '[[],[]]'
	expect_eq "$(saved 'TCP on the same link' .conditions)" '[]'
	for file in table page; do
		grep -qF 'IPoIB unused key, queries [1,2,3]' $file
		grep -q '\[1\] The baseline is not stock: it has 3 patches' $file
		grep -q '\[2\] The firmware is modelled: a delay of 4 ms' $file
	done
}

condition_is_replaced_and_ended() {
	# shellcheck source=tools/report/rows.sh
	. "$HERE/../../report/rows.sh"
	TMP=$PWD SAMPLES=samples CLOCK=wall BENCHMARK=toy
	condition held 1 Held once.
	condition held twice 'Held "twice".'
	row first ms lower 1
	condition held
	row second ms lower 1
	expect_eq "$(jq -sc 'map(.conditions)' samples)" '[[{"name":"held","value":"twice","text":"Held \"twice\"."}],[]]'
}

# The kernel is the list of the commits that the real series.sh gives, and the one row counts them.
toy_steps() {
	toy_bench
	toy_cache linux
	cover 10-toy 'Depends: none'
	cat >project/tools/lab/kernel.sh <<-'END'
		#!/bin/bash
		. "$(dirname "$0")/lib.sh"
		. "$LAB/choice.sh"
		commit=$(kernel_commit "$2")
		repo_git log --format=%s --invert-grep --grep='^topic: ' "$("$QUEUE/base.sh")..$commit" >"$LAB_CACHE/kernel"
		echo "$LAB_CACHE/$(wc -l <"$LAB_CACHE/kernel")"
	END
	cat >>guest.sh <<-'END'
		row patches count lower "$(wc -l <"$LAB_CACHE/kernel")"
		[ "$(wc -l <"$LAB_CACHE/kernel")" != "${BREAK_AT:-}" ] || broken_row
	END
}

each_patch_is_measured_alone() {
	toy_steps
	lab bench-each TOPIC=10-toy B=tcp >table
	expect_eq "$(xargs <boots)" '0 0 1 1 2 2'
	expect_eq "$(grep -E '^[0-9]|patches' table | xargs)" \
		'1. Add first patches: 0 0 -> 1 1 count 2. Add second patches: 1 1 -> 2 2 count'
	grep -q ^EMULATED table
	lab bench-each TOPIC=10-toy,70-other PATCH=2 B=retry RUNS=1 >table
	expect_eq "$(grep -E '^[0-9]|patches' table | xargs)" '2. Add second patches: 2 -> 3 count'
	grep -q 'which are a proposal' table
}

bad_steps_are_refused() {
	toy_steps
	refused 'no topic is named' bench-each B=tcp
	refused 'no benchmark is named' bench-each TOPIC=10-toy
	refused 'B=udp matches nothing' bench-each TOPIC=10-toy B=tcp,udp
	refused 'PATCH=3 is not the number' bench-each TOPIC=10-toy B=tcp PATCH=1,3
	refused 'needs the software HCA' bench-each TOPIC=10-toy B=ipoib-pkeys
	[ ! -e boots ]
	BREAK_AT=2 refused 'some benchmarks broke' bench-each TOPIC=10-toy B=tcp RUNS=1
	grep -q 'tcp: none -> FAILED' log
}

run_cases kernels_take_turns_to_go_first half_a_pair_is_run_again rows_carry_their_conditions condition_is_replaced_and_ended \
	each_patch_is_measured_alone bad_steps_are_refused
