#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Clock: instructions
# Slow: it runs four switches and two subnet managers.
#
# All nodes of a fat tree send to all others in connected mode, on two partitions
# with limited and full members. Meanwhile OpenSM moves their keys, fails over to
# a standby and loses links, SOAK_CHANGES times in an order that SEED picks.
#
# A node may send on the wrong partition only for WINDOW_MS after the manager has
# written its table. Each P_Key query takes 1 ms here, so reading the table once
# takes 32 ms. The rest of the bound is for a CPU that all nodes share.

. "$(dirname "$0")/ib_switch_lib.sh"

: "${SEED:=1}" "${SOAK_CHANGES:=12}" "${LEAVES:=2}" "${WINDOW_MS:=1000}"
DEADLINE=600

# A case's own output is shown only when it ends.
exec {PROGRESS}>&1
progress()
{
	ktap_print_msg "$1" >&"$PROGRESS"
}

guids()
{
	local n list=()

	for ((n = 1; n <= NODES; n++)); do
		((!($1 >> n - 1 & 1))) || list+=("${GUID[n]}=$2")
	done
	(IFS=,; echo "${list[*]}")
}

# OpenSM leaves a key in its slot unless that is slot 0, for which FIRST names a
# partition. The third has no interfaces, and is there to take the others' place.
write_partitions()
{
	local p lines=()

	for p in 1 2 3; do
		lines+=("p$p=$p, ipoib")
		((p != FIRST)) || lines[-1]+=", indx0"
		lines[-1]+=" : $(guids "${FULL[p]}" full)"
		((MEMBERS[p] == FULL[p])) ||
			lines[-1]+=",$(guids $((MEMBERS[p] ^ FULL[p])) limited)"
	done
	partitions "${lines[@]}"
}

# Each node is left out of one partition at most, and each partition has a full member.
draw_members()
{
	local n p

	MEMBERS=(0 0 0 0) FIRST=$(((FIRST + 1 + RANDOM % 2) % 4))
	for ((n = 0; n < NODES; n++)); do
		p=$((RANDOM % 4))
		((MEMBERS[1] |= (p != 1) << n, MEMBERS[2] |= (p != 2) << n, 1))
		((MEMBERS[3] |= (p != 3) << n, 1))
	done
	for p in 1 2 3; do
		n=$((1 << RANDOM % NODES))
		MEMBERS[p]=$((MEMBERS[p] | n)) FULL[p]=$((MEMBERS[p] & RANDOM | n))
	done
}

# Each node has the keys of its partitions, and no others.
tables_are_written()
{
	local n p table key

	for ((n = 1; n <= NODES; n++)); do
		read -rd '' table <"$RXE_DEBUG/devices/$NODE$n/pkey_table" || true
		[[ $table == *=0xffff* ]] || return
		for p in 1 2 3; do
			if ((MEMBERS[p] >> n - 1 & 1)); then
				key="=0x$((FULL[p] >> n - 1 & 1 ? 8 : 0))00$p"
				[[ $table == *$key* ]] || return
				[[ $p != "$FIRST" || $table == 0$key* ]] || return
			else
				[[ $table != *=0x[08]00$p* ]] || return
			fi
		done
	done
}

# Once it has used all slots, OpenSM can write a table that lacks one of the keys.
# The members are then drawn again, as they are if its sweep is late.
move_keys()
{
	local draw end

	for draw in {1..30}; do
		draw_members
		write_partitions
		kill -HUP "${MANAGER[@]}"
		for ((end = SECONDS + 3; SECONDS < end; )); do
			if tables_are_written; then
				# Within the window, limited members may hear each other.
				pause "$((WINDOW_MS / 1000)).$(printf %03d $((WINDOW_MS % 1000)))"
				return
			fi
			pause 0.1
		done
		progress "change $i, draw $draw: the tables are not right yet"
	done
	fail "the tables are never right"
}

# start_manager N: on that node, which is 1 or the last.
start_manager()
{
	mkdir -p "$TMP/sm$1"
	: >"$TMP/sm$1/log"
	OSM_CACHE_DIR=$TMP/sm$1 OSM_TMP_DIR=$TMP/sm$1 opensm -F "$TMP/opensm.conf" \
		-g "${GUID[$1]}" -P "$TMP/partitions" -f "$TMP/sm$1/log" -d2 -t 500 -s 0 \
		>/dev/null &
	MANAGER[$1]=$!
}

stop_managers()
{
	local pid

	for pid in "${MANAGER[@]}"; do
		stop "$pid"
	done
	ip link set "p$ID-1" down
}

# A manager that comes back takes over again if its GUID is the lower, so both happen.
one_is_master()
{
	local n lid

	for MASTER in "${!MANAGER[@]}"; do
		read -r lid <"/sys/class/infiniband/$NODE$MASTER/ports/1/lid"
		for ((n = 1; n <= NODES; n++)); do
			file_is "/sys/class/infiniband/$NODE$n/ports/1/sm_lid" "$lid" || continue 2
		done
		nodes_are ACTIVE
		return
	done
	return 1
}

fail_over()
{
	local old

	wait_until one_is_master
	old=$MASTER
	stop "${MANAGER[old]}"
	unset 'MANAGER[old]'
	wait_until one_is_master
	start_manager "$old"
	wait_until grep -q 'Entering \(STANDBY\|MASTER\)' "$TMP/sm$old/log"
}

# The link that was cut before comes back.
lose_link()
{
	if [ -n "${CUT:-}" ]; then
		ip link set "$CUT" up
	fi
	CUT=u$ID-$((1 + RANDOM % LEAVES))-$((1 + RANDOM % 2))
	ip link set "$CUT" down
}

everybody_is_heard()
{
	echo "${MEMBERS[1]} ${FULL[1]} ${MEMBERS[2]} ${FULL[2]}" >&"$TO_MESH"
	read -rt "$DEADLINE" -u "$FROM_MESH" _ && return
	kill "$MESH" || true
	wait "$MESH" || true
	fail "$1: $(cat "$TMP"/{mesh.err,partitions} "$RXE_DEBUG/devices/$NODE"*/pkey_table)"
}

all_queries()
{
	awk '{ sum += $1 } END { print sum }' "$RXE_DEBUG/devices/$NODE"*/query_pkey_calls
}

no_node_queries()
{
	QUERIES=$(all_queries)
	pause 1
	[ "$(all_queries)" = "$QUERIES" ]
}

build_mesh()
{
	local n p

	need_rxe_ib
	need_modules ib_ipoib
	need_programs opensm ip_mesh ib_sniff
	new_devices_get pkey_table_len 32
	fat_tree "$LEAVES" 2
	for ((n = 1; n <= NODES; n++)); do
		GUID[n]=$(port_guid "$NODE$n")
		echo 1000 >"$RXE_DEBUG/devices/$NODE$n/query_pkey_delay_us"
	done
	n=$(((1 << NODES) - 1))
	MEMBERS=(0 "$n" "$n" "$n") FULL=(0 "$n" 3 1) FIRST=0
	write_partitions
	printf '%s\n' "sminfo_polling_timeout 1000" "polling_retry_number 2" >"$TMP/opensm.conf"
	defer stop_managers
	start_manager 1
	wait_until one_is_master
	start_manager "$NODES"
	wait_until grep -q 'Entering \(STANDBY\|MASTER\)' "$TMP/sm$NODES/log"

	address_nodes datagram
	for ((n = 1; n <= NODES; n++)); do
		for p in 1 2; do
			ip -n "$NODE_NS$n" -batch - <<-EOF
				link add c$p link ib0 type ipoib pkey $((0x8000 + p)) mode connected
				link set c$p addrgenmode none mtu 65520
				address add 10.$p.0.$n/24 dev c$p
				link set c$p up
			EOF
			wait_until has_carrier "$NODE_NS$n" "c$p"
		done
	done
}

start_traffic()
{
	local namespaces

	mapfile -t namespaces < <(seq -f "/run/netns/$NODE_NS%g" "$NODES")
	start sniff ib_sniff $(seq -f "$NODE_CABLE%g" "$NODES")
	SNIFFER=$PID
	wait_until grep -q listening "$TMP/sniff.err"
	mkfifo "$TMP"/{to,from}
	ip_mesh "${namespaces[@]}" <"$TMP/to" >"$TMP/from" 2>"$TMP/mesh.err" &
	MESH=$!
	defer stop "$MESH"
	exec {TO_MESH}>"$TMP/to" {FROM_MESH}<"$TMP/from"
}

# The manager writes its own node's table with no SMP on a cable. There the last
# write to any table counts, which a probe records on the sniffer's clock.
table_writes()
{
	sed -nE 's/.* ([0-9]+)\.([0-9]{6}): rdma_.*/written \1\2/p' "$TRACE"
}

check_window()
{
	table_writes >"$TMP/writes"
	sort -nk2 "$TMP"/{writes,sniff} | awk -v bound="$WINDOW_MS" -v least="$SOAK_CHANGES" \
		-v own="-(1|$NODES):" '
		$1 == "written" { written = $2 }
		$1 == "wrong" {
			wrong++
			age = $5 ~ own && $2 - written < $3 ? $2 - written : $3
			if (age > latest) latest = age
			if (age > bound * 1000 && late++ < 10) print
		}
		$1 == "checked" { checked = $2; missed = $4 }
		END {
			printf "%d packets checked, %d missed; %d wrong, the latest after %d ms\n",
				checked, missed, wrong, latest / 1000
			# No wrong packet in so many changes would mean that none could be seen.
			exit late || missed || checked < least || (least >= 12 && !wrong)
		}' || fail "the window of $WINDOW_MS ms does not hold, or was not seen"
}

soak()
{
	local changes=(move_keys{,,,} fail_over lose_link) change i began
	local -A longest=() count=()

	echo "SEED=$SEED"
	build_mesh
	probe set_pkey_table
	echo tai >"${TRACE%/*}/trace_clock"
	wait_until no_node_queries
	start_traffic
	everybody_is_heard "at the start"
	expect_eq "the queries of the first connections" $(($(all_queries) - QUERIES)) 0

	RANDOM=$SEED
	for ((i = 0; i < SOAK_CHANGES; i++)); do
		change=${changes[i < 6 ? 5 - i : RANDOM % 6]}
		$change
		began=$SECONDS
		everybody_is_heard "after change $i, $change"
		count[$change]=$((count[$change] + 1))
		(((i + 1) % 20)) || progress "$((i + 1)) changes in $SECONDS s"
		((SECONDS - began < longest[$change])) || longest[$change]=$((SECONDS - began))
	done
	for change in "${!count[@]}"; do
		echo "$change, ${count[$change]} times: all was heard within ${longest[$change]} s"
	done

	kill "$SNIFFER"
	wait "$SNIFFER"
	check_window
}

disruptive "loads IPoIB, which then takes every InfiniBand port"
run_tests soak
