#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Random RC programs over a faulty link, checked against a model; see
# transport_model.c. A seed decides both the program and the link's faults,
# but not the timing, so a failure can take several runs to come back.
#
#   SEED     the first seed
#   SEEDS    how many seeds each case runs
#   MINUTES  instead, each case goes on with further seeds for that long, past
#            any failure, and prints a verdict for each
#   LINK     one of LINKS below, for every seed
#   PACKETS  about how many packets a program sends, without retries

. "$(dirname "$0")/ib_lib.sh"
. "$(dirname "$0")/wire_lib.sh"

LINKS=(delay loss reorder duplicate rate all clean)
: "${SEED:=1}" "${PACKETS:=400}"
# The transport is the same on both, so only RoCE gets every kind of link.
declare -A DEFAULT_SEEDS=([roce]=${#LINKS[@]} [ib]=3)

# draw CHOICE...: set DRAWN. $RANDOM would differ between versions of bash.
draw()
{
	STATE=$(((STATE * 1103515245 + 12345) & 0x7fffffff))
	shift $(((STATE >> 12) % $#))
	DRAWN=$1
}

# choose_fault KIND: set FAULT to arguments for netem.
choose_fault()
{
	case $1 in
	clean) draw "" ;;
	delay) draw "delay "{200us,1ms,1ms,5ms} ;;
	rate) draw "rate "{10,20,50}mbit ;;
	loss) draw {"","delay 1ms "}"loss "{1,2,5}% ;;
	duplicate) draw {"","delay 1ms "}"duplicate "{2,10,30}% ;;
	reorder) draw "delay "{1ms,3ms}" reorder "{2,10}% "delay 2ms 300us" ;;
	all) draw "delay 2ms "{"","200us "}"reorder 3% duplicate 5% loss "{1,3}% ;;
	*) fail "LINK is '$1', and not one of: ${LINKS[*]}" ;;
	esac
	FAULT=$DRAWN
}

# shape NETDEV FAULT SEED [TC_OPTION...]: only between programs, because rxe
# can take a packet that is dropped locally for a fatal error. The limit is
# large for the same reason.
shape()
{
	local seeded=${NETEM_SEEDS:+seed $3}

	{
		echo "qdisc replace dev $1 root pfifo"
		echo "qdisc del dev $1 root"
		[ -z "$2" ] || echo "qdisc add dev $1 root netem limit 1000000 $2 $seeded"
	} | tc "${@:4}" -batch -
}

# shape_roce|shape_ib FAULT_FROM_A FAULT_FROM_B SEED
shape_roce()
{
	shape eth0 "$1" "$3" -n "$NS_A"
	shape eth0 "$2" $(($3 + 1000000)) -n "$NS_B"
}

shape_ib()
{
	shape "$CABLE_A" "$1" "$3"
	shape "$CABLE_B" "$2" $(($3 + 1000000))
}

rig_roce()
{
	pair_rig
	ENDS=("$DEV_A" "$DEV_B" "$GID")
}

# The subnet manager has to go, or it would act on the datagrams that it loses.
rig_ib()
{
	ib_ports
	start_sm
	wait_until port_is "$PORT_A" ACTIVE
	wait_until port_is "$PORT_B" ACTIVE
	stop "$SM"
	ENDS=("$HCA_A" "$HCA_B" 0)
}

# run_seed roce|ib SEED
run_seed()
{
	local kind=${LINK:-${LINKS[$2 % ${#LINKS[@]}]}} verdict=pass from_a from_b output

	STATE=$(($2 * 2654435761 & 0x7fffffff))
	choose_fault "$kind"
	from_a=$FAULT
	choose_fault "$kind"
	from_b=$FAULT
	# Half of the links are clean in one direction.
	draw "" "" from_a from_b
	[ -z "$DRAWN" ] || printf -v "$DRAWN" ""
	"shape_$1" "$from_a" "$from_b" "$2"

	output=$(transport_model "${ENDS[@]}" "$2" "$PACKETS" $((DEADLINE / 4)) 2>&1) ||
		verdict=FAIL
	echo "$1 seed $2 $verdict ($kind): ${output%%$'\n'*}"
	[ "$verdict" = FAIL ] || return 0

	FAILED+=("$2")
	[ -z "${MINUTES:-}" ] || return 0
	echo "${output#*$'\n'}"
	echo "netem had '$from_a' from A, and '$from_b' from B"
}

# model roce|ib
model()
{
	local seed=$SEED count=${SEEDS:-${DEFAULT_SEEDS[$1]}} end

	need_modules sch_netem
	need_programs tc transport_model
	[[ $(tc qdisc add netem help 2>&1) != *seed* ]] || NETEM_SEEDS=1
	"rig_$1"
	defer "shape_$1" "" "" 0

	FAILED=()
	if [ -n "${MINUTES:-}" ]; then
		for ((end = SECONDS + MINUTES * 60; SECONDS < end; seed++)); do
			run_seed "$1" "$seed"
		done
	else
		for (( ; seed < SEED + count && !${#FAILED[@]}; seed++)); do
			run_seed "$1" "$seed"
		done
	fi
	[ "${#FAILED[@]}" = 0 ] ||
		fail "failed seeds: ${FAILED[*]}; repeat one with: CASES='model $1'" \
			"SEED=${FAILED[0]} SEEDS=1 PACKETS=$PACKETS ${LINK:+LINK=$LINK }$0"
}

disruptive "can crash an unpatched kernel"
run_tests "model "{roce,ib}
