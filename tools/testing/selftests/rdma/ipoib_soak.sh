#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Under connected-mode traffic on two children, shuffle HCA_A's P_Key table, flap
# the cable and restart OpenSM, SOAK_CHANGES times in an order that SEED picks.
# Packets may be on the wrong partition only from the start of a change until
# all QPs have their new index. On an HCA the P_Key queries decide how long that
# takes, so after a shuffle it may cost no more than two reads of the table.

. "$(dirname "$0")/ib_lib.sh"

: "${SEED:=1}" "${SOAK_CHANGES:=12}"

# Each child whose key is in the table has a UD QP, and no QP with another key.
flushed()
{
	awk -v pds="${PDS[*]}" '
		BEGIN { split(pds, list); for (n in list) child[list[n]] = n }
		/=/ { present[substr($0, length($0))] += /=0x[08]00/ }
		$4 in child && $3 != "RESET" && $3 != "ERR" {
			wrong += $6 !~ "^0x[08]00" child[$4]
			open[child[$4]] += $2 == "UD" && $3 == "RTS"
		}
		END { for (n in list) wrong += present[n] && !open[n]; exit wrong }
	' "$DEBUG_A/pkey_table" "$DEBUG_A/qps"
}

# Few slots, so that the keys often take each other's. One may go for a while.
shuffle()
{
	local slots=(1 2 3 127) keys=(1 2 0 0) entries=() i n

	[ $((RANDOM % 4)) != 0 ] || keys[RANDOM % 2]=0
	for i in "${slots[@]}"; do
		n=$((RANDOM % ${#keys[@]}))
		printf -v 'entries[i]' '%d=0x%04x' "$i" \
			$((keys[n] ? keys[n] | RANDOM % 2 << 15 : 0))
		keys=("${keys[@]:0:n}" "${keys[@]:n+1}")
	done
	set_pkeys "${entries[@]}"
}

flap()
{
	ip link set "$CABLE_B" down
	wait_until port_is "$PORT_A" DOWN
	ip link set "$CABLE_B" up
	wait_until port_is "$PORT_A" INIT
	wait_until port_is "$PORT_B" INIT
	sweep
}

restart()
{
	stop "$SM"
	start_sm
}

replies()
{
	grep -c 'bytes from' "$TMP/ping$1"
}

replies_reach()
{
	[ "$(replies "$1")" -ge "$2" ]
}

soak()
{
	local changes=(shuffle{,,,} flap restart) change i n from sniffer before after

	echo "SEED=$SEED"
	partitions "p=0x0001, ipoib : ALL=limited, SELF=full" \
		"q=0x0002, ipoib : ALL=limited, SELF=full"
	ib_fabric connected
	start sniff ib_sniff "$CABLE_A"
	sniffer=$PID
	wait_until grep -q listening "$TMP/sniff.err"
	for n in 1 2; do
		add_child $n
		PDS[n]=$(pd_of c$n)
		start ping$n "${IN_A[@]}" ping -i 0.2 -s 3000 -p "0${n}a5c3" "10.$n.0.2"
	done

	RANDOM=$SEED
	for ((i = 0; i < SOAK_CHANGES; i++)); do
		change=${changes[RANDOM % 6]} from=${EPOCHREALTIME/./}
		read -r before <"$DEBUG_A/query_pkey_calls"
		$change
		wait_until flushed
		read -r after <"$DEBUG_A/query_pkey_calls"
		echo "window $from ${EPOCHREALTIME/./} $change $((after - before))" >>"$TMP/windows"
		for n in 1 2; do
			grep -q "=0x[08]00$n" "$DEBUG_A/pkey_table" || continue
			wait_until replies_reach $n $(($(replies $n) + 2))
		done
		flushed || fail "after change $i: $(cat "$DEBUG_A"/{pkey_table,qps})"
	done

	kill "$sniffer"
	wait "$sniffer"
	expect_status 1 grep -E 'wrong data|BAD CHECKSUM|DUP' "$TMP"/ping[12]
	awk -v least="$SOAK_CHANGES" '
		$1 == "window" {
			from[++n] = $2; to[n] = $3
			if ($4 == "shuffle" && $5 > longest) longest = $5
		}
		$1 == "wrong" {
			for (i = 1; i <= n && ($2 < from[i] || $2 > to[i]); i++);
			if (i > n) { print; outside++ } else inside++
		}
		$1 == "checked" { checked = $2; missed = $4 }
		END {
			printf "%d packets checked, %d missed; wrong: %d in a window, %d outside\n",
				checked, missed, inside, outside
			printf "longest window of a shuffle: %d queries\n", longest
			exit outside || missed || checked < least || longest > 2 * 128
		}' "$TMP/windows" "$TMP/sniff"
}

disruptive "loads IPoIB, which then takes every InfiniBand port"
slow soak
run_tests soak
