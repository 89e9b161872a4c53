# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What this host has. Nothing here loads a module, or asks a driver for a port's state:
# on a stock kernel that waits for RTNL.

# Each has a server on the port that its position gives. The storm's 8 follow, and then 3 with faults.
PERFTESTS=(ib_{write,read,send}_{bw,lat})
FIRST_PORT=${OPT[port]}
# shellcheck disable=SC2034 # serve.sh and run.sh read it
STORM_PORT=$((FIRST_PORT + ${#PERFTESTS[@]}))
# shellcheck disable=SC2034
SLOW_PORT=$((STORM_PORT + 8)) RESTART_PORT=$((STORM_PORT + 9)) DEAD_PORT=$((STORM_PORT + 10))
# shellcheck disable=SC2034
SLOW_MS=2 SLOW_BACKLOG=32 RESTART_AT=256

# perftest_command PROGRAM: set PERFTEST to what both ends must agree on.
perftest_command() {
	local n=0
	while [ "${PERFTESTS[n]}" != "$1" ]; do n=$((n + 1)); done
	PERFTEST=("$1" -d "${OPT[device]}" -R -F -p $((FIRST_PORT + n)))
	case $1 in
	*_bw) PERFTEST+=(-D 4) ;;
	*) PERFTEST+=(-n 1000) ;;
	esac
}

need_device() {
	local devices=("$CLASS"/*)
	[ -n "${OPT[device]:-}" ] || die "--device is missing." "This host has: ${devices[*]##*/}"
	[ -d "$CLASS/${OPT[device]}/ports" ] || die "there is no RDMA device '${OPT[device]}'." "This host has: ${devices[*]##*/}"
}

# read_or FILE DEFAULT
read_or() { cat "$1" 2>/dev/null || echo "$2"; }

driver_of() {
	local driver=$CLASS/$1/device/driver description
	description=$(read_or "$CLASS/$1/node_desc" '')
	if [ -e "$CLASS/$1/parent" ]; then
		echo rxe
	elif [[ $description == 'Software iWARP'* ]]; then
		echo siw
	elif [ -e "$driver" ]; then
		basename "$(readlink -f "$driver")"
	else
		echo unknown
	fi
}

# transport_of DEVICE PORT
transport_of() {
	if [[ $(<"$CLASS/$1/node_type") == *RNIC ]]; then
		echo iWARP
	else
		sed 's/Ethernet/RoCE/' "$CLASS/$1/ports/$2/link_layer"
	fi
}

is_foreign() { grep -qs O "/sys/module/$1/taint"; }

# Print "TOPIC active|absent|unloaded|unknown" for each line of topics.txt. The release name is no evidence.
topic_states() {
	local topic module symbol needs other symbols order=()
	local -A state=() needed=()
	symbols=$(awk 'NR == FNR { sub(/^\?/, "", $3); wanted[$3]; next } { sub(/\..*/, "", $3) } $3 in wanted { print $3 }' \
		"$HERE/topics.txt" /proc/kallsyms 2>/dev/null) || symbols=unreadable
	while read -r topic module symbol needs; do
		[[ $topic == [0-9]* ]] || continue
		order=("$topic" "${order[@]}") needed[$topic]=$needs
		if grep -qxF -- "${symbol#\?}" <<<"$symbols"; then
			state[$topic]=active
		elif [ ! -d "/sys/module/$module" ]; then
			state[$topic]=unloaded
		elif [[ $symbol != [-?]* && $symbols != unreadable || -n $needs && ${state[$needs]} == absent ]]; then
			state[$topic]=absent
		else
			state[$topic]=unknown
		fi
	done <"$HERE/topics.txt"
	for topic in "${order[@]}"; do
		other=${needed[$topic]}
		[[ -z $other || ${state[$topic]} != active || ${state[$other]} != unknown ]] || state[$other]=active
	done
	for topic in "${order[@]}"; do echo "$topic ${state[$topic]}"; done | sort
}
