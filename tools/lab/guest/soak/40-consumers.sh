# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# NVMe, NFS, SRP and RNBD, with every byte checked.

# shellcheck source=tools/lab/guest/consumers/rig.sh
. /lab/consumers/rig.sh

consumer_is_well() {
	data_is_right "$1"
	[ ! -e "$TMP/$1.trouble" ] || fail "$(<"$TMP/$1.trouble")"
}

# A fault's own commands may fail for lack of memory.
attempt() { "$@" || true; }

# consumer_through NAME FAULT...
consumer_through() {
	local fault
	consumer_rig "$1"
	defer eval "[ ! -e $PORT_B ] || (end_consumer_rig)"
	each connect
	each traffic_flows
	consumer_is_well "$1"
	for fault in "${@:2}"; do
		disturb attempt "$fault"
		rm -f "$TMP/$1.trouble"
		[ "$fault" != reconnects ] || reconnects
		"after_$fault"
		each traffic_flows
		if [ -e "$TMP/$1.trouble" ]; then
			# A client may give up when an allocation fails, but a new one must work.
			echo "total: $1 had to be connected again after $fault"
			rm "$TMP/$1.trouble"
			each disconnect
			each connect
			each traffic_flows
		fi
		consumer_is_well "$1"
	done
	end_consumer_rig
	consumer_is_well "$1"
}

# Only the debug kernel has their modules.
if [ "$FLAVOUR" = debug ]; then
	for name in "${ALL_CONSUMERS[@]}"; do SCENARIOS+=("consumer_through $name ${CONSUMER_FAULTS[*]}"); done
fi
