#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Late, repeated and missing packets from a scripted peer; see rxe_peer.c.

. "$(dirname "$0")/wire_lib.sh"

# Nobody has these addresses, so only the packet socket hears what they get.
PEER_IP=192.0.2.77 PEER_MAC=02:00:00:00:00:77

# peer CASE
peer()
{
	pair_rig
	ip -n "$NS_A" neigh replace $PEER_IP lladdr $PEER_MAC dev eth0 nud permanent
	DEVICE=$DEV_A GID=$GID DEVICE_MAC=$MAC_A PEER_IP=$PEER_IP PEER_MAC=$PEER_MAC \
		PEER_NETNS=/run/netns/$NS_B harness "${IN_A[@]}" rxe_peer -r "rxe.$1"
}

reset_beside_an_error()
{
	need_two_cpus
	peer reset_beside_an_error
}

overtaken_ack()
{
	need_two_cpus
	need_modules sch_netem
	pair_rig
	tc -n "$NS_B" qdisc add dev eth0 root netem limit 10000 slot 100ms 100ms
	defer tc -n "$NS_B" qdisc del dev eth0 root
	confine_workers 2
	taskset -p 1 $BASHPID >/dev/null
	peer overtaken_ack
}

disruptive "can crash an unpatched kernel"
run_tests "peer "{stale_ack,slow_link_acks,ack_during_a_resend,duplicate_comes_first} \
	overtaken_ack \
	"peer replay_"{empty_read,empty_read_after_a_write,read_after_an_empty_write,flush} \
	"peer "{flush_takes_a_credit,cold_neighbour_burst} reset_beside_an_error \
	"peer sqd_"{starts_no_work,retries,on_a_wrapped_queue,behind_a_bind,to_rts}
