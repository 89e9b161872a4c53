#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Late, repeated and missing packets from a scripted peer; see rxe_peer.c.

. "$(dirname "$0")/wire_lib.sh"

peer()
{
	with_peer rxe_peer "$1"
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
