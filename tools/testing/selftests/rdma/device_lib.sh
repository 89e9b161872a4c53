#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2034 # the tests use these variables
#
# A named device and a peer, as drivers/net has them. The settings come from the
# environment, or from the file rdma.config beside the tests:
#
#   RDMA_DEV     the local device, as mlx5_0, or mlx5_0/2 for its second port
#   LOCAL_V4     the IPv4 address of its netdev
#   REMOTE_V4    that of the peer's
#   REMOTE_TYPE  ssh or netns
#   REMOTE_ARGS  user@host, or the name of the namespace
#
# Programs are copied to the peer, which needs the same architecture and
# rdma-core. Without RDMA_DEV, the tests make two rxe devices of their own.

# shellcheck source=/dev/null
. "$(dirname "${BASH_SOURCE[0]}")/rds_lib.sh"

SETTINGS=(RDMA_DEV LOCAL_V4 REMOTE_V4 REMOTE_TYPE REMOTE_ARGS)

# The environment wins.
read_config()
{
	local name value n=0

	[ -e "$RDMA_TESTS/rdma.config" ] || return 0
	while IFS='=' read -r name value; do
		n=$((n + 1))
		[ -n "$name" ] || continue
		is_among "$name" "${SETTINGS[@]}" ||
			bail_out "rdma.config, line $n: '$name' is not one of: ${SETTINGS[*]}"
		[ -n "${!name:-}" ] || printf -v "$name" %s "$value"
	done < <(awk '{ gsub(/\357\273\277|#.*|^[ \t]*export |["\047 \t\r]/, ""); print }' \
		"$RDMA_TESTS/rdma.config")
}

check_settings()
{
	local name

	for name in "${SETTINGS[@]}"; do
		[ -n "${!name:-}" ] ||
			bail_out "$name is not set; a named device needs all of: ${SETTINGS[*]}"
	done
	[[ $RDMA_DEV == */* ]] || RDMA_DEV+=/1
	[ -d "/sys/class/infiniband/${RDMA_DEV/\///ports/}" ] ||
		bail_out "this host has no port $RDMA_DEV"
	[ -n "$(ip -o address show to "$LOCAL_V4/32")" ] ||
		bail_out "this host has no address $LOCAL_V4"
	case $REMOTE_TYPE in
	ssh) REMOTE=(ssh -o BatchMode=yes -o ConnectTimeout=30 "$REMOTE_ARGS") ;;
	netns) REMOTE=(nsenter "--net=/run/netns/$REMOTE_ARGS" sh -c) ;;
	*) bail_out "REMOTE_TYPE is '$REMOTE_TYPE', not ssh or netns" ;;
	esac
	remote true </dev/null || bail_out "cannot run a command on $REMOTE_ARGS"
}

# remote COMMAND_LINE
remote()
{
	"${REMOTE[@]}" "$*"
}

device_settings()
{
	read_config
	REMOTE=(sh -c)
	[ -z "${RDMA_DEV:-}${LOCAL_V4:-}${REMOTE_V4:-}${REMOTE_TYPE:-}${REMOTE_ARGS:-}" ] ||
		check_settings
}

# Sets DEVICE and PORT, which is the port's folder in sysfs.
device_rig()
{
	if [ -z "${RDMA_DEV:-}" ]; then
		shared_rds_rig rxe frmr
		RDMA_DEV=$HCA_A/1 LOCAL_V4=$RDS_A REMOTE_V4=$RDS_B
	fi
	DEVICE=${RDMA_DEV%/*}
	PORT=/sys/class/infiniband/${RDMA_DEV/\///ports/}
	NETDEV=$(ip -j address show to "$LOCAL_V4/32" | jq -r 'map(.ifname // empty)[0]')
	STORM=(rdma_storm --json --timeout "$DEADLINE" --bind "$LOCAL_V4" --connect "$REMOTE_V4")
}

# remote_server PROGRAM OPTION...: until the case ends. It ends when its input
# does, since ssh passes no signal on.
remote_server()
{
	local folder

	need_programs "$1"
	folder=$(remote "d=\$(mktemp -d) && cat >\$d/$1 && chmod +x \$d/$1 && echo \$d" \
		<"$(command -v "$1")")
	mkfifo "$TMP/input"
	: >"$TMP/server.err"
	remote "$folder/$* & cat; kill \$!; wait; rm -r $folder" \
		<"$TMP/input" >"$TMP/server" 2>"$TMP/server.err" &
	SERVER=$!
	exec {SERVER_INPUT}>"$TMP/input"
	defer end_remote_server
	wait_until test -s "$TMP/server.err"
	grep -q listening "$TMP/server.err" || fail "$1 on the peer: $(<"$TMP/server.err")"
}

end_remote_server()
{
	exec {SERVER_INPUT}>&-
	wait "$SERVER"
}

is_roce()
{
	file_is "$PORT/link_layer" Ethernet && file_is "$PORT/../../node_type" '*CA'
}

# The index of the GID that rdma-cm would use
local_gid()
{
	local file gid

	is_roce || { echo 0; return; }
	# shellcheck disable=SC2086 # four numbers
	printf -v gid 'ffff:%02x%02x:%02x%02x$' ${LOCAL_V4//./ }
	for file in "$PORT"/gids/*; do
		grep -qs "$gid" "$file" || continue
		grep -qs v2 "$PORT/gid_attrs/types/${file##*/}" || continue
		echo "${file##*/}"
		return
	done
	fail "$RDMA_DEV has no RoCE v2 GID for $LOCAL_V4"
}
