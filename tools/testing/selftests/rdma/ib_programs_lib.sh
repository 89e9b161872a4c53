#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Stock programs on an InfiniBand fabric, and what they must say. Nothing here
# assumes that both ports are on one machine.

# shellcheck disable=SC2034
PROGRAMS=(ibv_{rc,uc,ud,srq}_pingpong ib_{send,write,read,atomic}_bw ib_send_lat
	rping mckey cmtime rdma_storm)

# program_pair NAME HCA OWN_IP SERVER_IP: set the arrays SERVER_ARGS and CLIENT_ARGS.
# shellcheck disable=SC2034
program_pair()
{
	case $1 in
	ibv_*) SERVER_ARGS=(-d "$2" -n 20 -e -c) ;;&
	ib_*) SERVER_ARGS=(-d "$2" -n 20 -F) ;;&
	ibv_* | ib_*) CLIENT_ARGS=("${SERVER_ARGS[@]}" "$4") ;;
	rping) SERVER_ARGS=(-s -C 5 -V) CLIENT_ARGS=(-c -C 5 -V -a "$4") ;;
	# The server wants 10. The client destroys its QP with the last ones unsent.
	mckey) SERVER_ARGS=(-m 239.0.2.1 -b "$3") CLIENT_ARGS=("${SERVER_ARGS[@]}" -s -C 2000) ;;
	cmtime) SERVER_ARGS=(-b "$3" -c 20) CLIENT_ARGS=(-s "$4" -c 20 -t 20000) ;;
	rdma_storm) SERVER_ARGS=(--server) CLIENT_ARGS=(-c "$4" -C 20 -M 5000 -t "$DEADLINE") ;;
	esac
}

# program_is_ready NAME [PREFIX...]: its server, whose output is in $TMP/server.
program_is_ready()
{
	case $1 in
	ibv_* | ib_*) [ -n "$("${@:2}" ss -Hltn 'sport = :18515')" ] ;;
	mckey) grep -q joined "$TMP/server" ;;
	*) rdma resource show cm_id | grep "LISTEN.*comm $1" ;;
	esac
}

# end_server NAME PID: those that end by themselves must be content.
end_server()
{
	case $1 in
	cmtime | rdma_storm) stop "$2" ;;
	*)
		(wait_until is_gone "$2") || fail "$1's server: $(cat "$TMP/server"{,.err})"
		wait "$2" || fail "$1's server: $(cat "$TMP/server"{,.err})"
		;;
	esac
}

# says PATTERN COMMAND...
says()
{
	local output

	output=$("${@:2}" 2>&1) || fail "${*:2}: $output"
	[[ $output =~ $1 ]] || fail "${*:2} does not say '$1': $output"
}

# check_diagnostics HCA PEER_LID PEER_GUID SM_LID
check_diagnostics()
{
	local on=(-C "$1" -t 5000) guid=${3#0x}

	says 'State: Active.*Rate: 10.*Link layer: InfiniBand' ibstat "$1"
	says "Ca	1 \"H-$guid\"" ibnetdiscover "${on[@]}"
	says "PortGuid:\.*$3" smpquery "${on[@]}" -D nodeinfo 0,1
	says "Lid:\.*$2.*LinkState:\.*Active" smpquery "${on[@]}" portinfo "$2"
	says '0: 0xffff.*128 pkeys capacity' smpquery "${on[@]}" pkeys "$2"
	says "port_guid\.*$3" saquery "${on[@]}" NR "$2"
	says 'ff12:401b:ffff::ffff:ffff' saquery "${on[@]}" -g
	says "sm lid $4 .*SMINFO_MASTER" sminfo "${on[@]}"
	says 'PortRcvErrors:\.*0.*PortRcvPkts:\.*[1-9]' perfquery "${on[@]}" "$2" 1
	says 'PortRcvPkts:\.*[1-9]' perfquery "${on[@]}" -x -r "$2" 1
	says 'PortRcvPkts:\.*[1-5][^0-9]' perfquery "${on[@]}" -x "$2" 1
}

# ibping_answers HCA LID
ibping_answers()
{
	[[ $(ibping -C "$1" -t 2000 -c 1 -L "$2") == *'1 received'* ]]
}

# check_ipoib MODE PEER_HOST_NUMBER [PREFIX...]: ib0 and c1 are up at both ends.
check_ipoib()
{
	local in=("${@:3}") fragments=want mtu=2044 address

	[ "$1" != connected ] || fragments="do" mtu=65520
	says "mtu $mtu .*mode $1" "${in[@]}" ip -d link show ib0
	says 'driver: ib_ipoib.*bus-info: rxe_ib' "${in[@]}" ethtool -i ib0
	for address in "192.0.2.$2" "2001:db8::$2" "10.1.0.$2"; do
		wait_until "${in[@]}" ping -c 1 -W 2 "$address"
		says ' 0% packet loss' "${in[@]}" ping -c 1 -W "$DEADLINE" \
			-s 60000 -M "$fragments" "$address"
	done
}

# send_file FILE ADDRESS [PREFIX...]: to a tcp_sink.
send_file()
{
	# shellcheck disable=SC2016
	"${@:3}" bash -c 'cat "$0" >"/dev/tcp/$1/5001"' "$1" "$2"
}
