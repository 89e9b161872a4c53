#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2034 # the tests use these variables
#
# rxe's model of firmware, and storms from the kernel, on the pair of
# rdma_lib.sh. See Documentation/infiniband/rxe_firmware.rst.

# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/cm_lib.sh"

KSTORM=/sys/kernel/debug/rdma_cm_storm
KPORT=9000

# commands DEVICE COMMAND...: how many of those it has had since firmware_rig.
commands()
{
	local name n sum=0

	for name in "${@:2}"; do
		read -r n <"$RXE_DEBUG/firmware/$1/${name}_calls"
		sum=$((sum + n))
	done
	echo $sum
}

# firmware DEVICE FILE=VALUE...
firmware()
{
	local setting

	for setting in "${@:2}"; do
		echo "${setting#*=}" >"$RXE_DEBUG/firmware/$1/${setting%=*}"
	done
}

# slow_qps DEVICE MICROSECONDS SLOTS
slow_qps()
{
	firmware "$1" {create,modify,destroy}_qp_us="$2" slots="$3"
}

reset_firmware()
{
	local file

	for file in "$RXE_DEBUG"/firmware/{"$DEV_A","$DEV_B"}/*; do
		[ ! -e "$file" ] || echo 0 >"$file"
	done
}

# A pair with pinned neighbours, and two sessions: KCLIENT in A and KSERVER in B.
firmware_rig()
{
	need_switch firmware
	need_modules rdma_cm_storm
	rdma_pair
	pin_neighbours
	reset_firmware
	defer reset_firmware
	exec {KSERVER}<>$KSTORM {KCLIENT}<>$KSTORM
	defer end_client
	defer end_server
}

end_client()
{
	exec {KCLIENT}>&-
}

end_server()
{
	exec {KSERVER}>&-
}

# kernel_listens [OPTION]
kernel_listens()
{
	"${IN_B[@]}" echo listen 0.0.0.0 $KPORT "$@" >&"$KSERVER"
}

# kernel_connects COUNT [READS]: it does not wait.
kernel_connects()
{
	"${IN_A[@]}" echo connect 0.0.0.0 "$IP_B" $KPORT "$@" >&"$KCLIENT"
}

# session_is SESSION JQ_CONDITION: once its own connections have settled. The
# result stays in $TMP/session.
session_is()
{
	timeout "$DEADLINE" dd count=1 status=none <&"$1" >"$TMP/session" &&
		jq -e "$2" "$TMP/session" >/dev/null
}

# kernel_storm COUNT [READS]: both ends must have them all.
kernel_storm()
{
	kernel_connects "$@"
	session_is "$KCLIENT" ".established == $1" || fail "the client has $(<"$TMP/session")"
	wait_until session_is "$KSERVER" ".established == $1"
}

# objects qp|cm_id: on the pair, other than QP1 and listeners.
objects()
{
	rdma resource show "$1" |
		awk -v pair="^($DEV_A|$DEV_B)/" \
			'$2 ~ pair && !/GSI|LISTEN/ { n++ } END { print n + 0 }'
}

nothing_is_left()
{
	[ "$(objects qp) $(objects cm_id)" = "0 0" ]
}
