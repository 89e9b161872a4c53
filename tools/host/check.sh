# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# rdma-fabric check: reads files, and nothing else. Each fact is a line of fields, of which the first is its kind.

# The drivers, by their PCI driver's name too, that ask ethtool for a port's rate.
ETH_RATE='rxe|siw|bnxt.*|cxgb4|erdma|hns.*|ionic|ice|i40e|idpf|mana|enic'

# The modules, drivers and transports in use
has=()

fact() { local IFS=$'\t'; echo "$*"; }

module_facts() {
	local module
	for module in ib_core ib_cm rdma_cm ib_ipoib rds_rdma; do
		[ ! -d /sys/module/$module ] || has+=("$module")
		! is_foreign $module || fact foreign $module
	done
}

port_facts() {
	local port device driver transport counter
	for port in "$CLASS"/*/ports/*; do
		device=${port#"$CLASS"/} device=${device%%/*}
		driver=$(driver_of "$device") transport=$(transport_of "$device" "${port##*/}")
		has+=("$driver" "$transport")
		[[ $transport == InfiniBand || ! $driver =~ ^($ETH_RATE)$ ]] || has+=(eth-rate)
		fact port "$device/${port##*/}" "$transport" "$driver"
		for counter in "$port"/cm_{tx_retries,rx_drops}/*; do
			fact counter "$device/${port##*/}" "${counter#"$port"/}" "$(<"$counter")"
		done
	done
}

topic_facts() {
	local topic word concerns text
	local -A state
	while read -r topic word; do
		state[$topic]=$word
		fact topic "$topic" "$word"
	done < <(topic_states)
	while read -r topic concerns text; do
		[[ $topic == [0-9]* && " ${has[*]} " =~ \ ($concerns)\  ]] || continue
		case ${state[$topic]} in
		absent) fact fault "$topic" "$text" ;;
		unknown) fact doubt "$topic" "$text" ;;
		esac
	done <"$HERE/faults.txt"
}

limit_facts() {
	local file
	fact limit locked_memory_kib "$(ulimit -l)"
	fact limit open_files "$(ulimit -n)"
	fact limit processes "$(ulimit -u)"
	for file in /proc/sys/net/{ipv4/{ip_local_port_range,neigh/default/gc_thresh3},rdma_ucm/max_backlog} \
		/sys/module/{ib_core/parameters/{send,recv}_queue_size,ib_cm/parameters/roce_first_timeout_ms}; do
		[ ! -r "$file" ] || fact limit "${file##*/}" "$(xargs <"$file")"
	done
}

# shellcheck disable=SC2016 # awk's fields
as_text() {
	awk -F'\t' -v release="$(uname -r)" '
		function section(title, kind) { printf "\n%s:\n%s", title, kind in lines ? lines[kind] : "  none\n" }
		function add(kind, text) { lines[kind] = lines[kind] "  " text "\n" }
		$1 == "foreign" { add($1, "WARNING: " $2 " is not this kernel\047s own. A vendor\047s OFED may shadow it.") }
		$1 == "port" { add($1, $2 ": " $3 ", driver " $4) }
		$1 == "counter" && $4 { add("port", "  " $3 " " $4) }
		$1 == "topic" { add($1, sprintf("%-20s %s", $2, $3 == "unloaded" ? "its module is not loaded" : $3)) }
		$1 == "fault" || $1 == "doubt" { add($1, $3 " (" $2 ")") }
		$1 == "limit" { add($1, $2 ": " $3) }
		END {
			printf "Kernel: %s\n%s", release, lines["foreign"]
			section("Ports, with their CM retries and drops", "port")
			section("Topics", "topic")
			section("Known faults of Linux 7.3 that apply here", "fault")
			if ("doubt" in lines)
				section("Unknown, as the kernel does not show whether it has the fix", "doubt")
			section("Limits", "limit")
		}'
}

as_json() {
	jq -Rn --arg release "$(uname -r)" -f "$HERE/check.jq"
}

[ -z "${OPT[json]:-}" ] || need_programs jq
{ module_facts; port_facts; topic_facts; limit_facts; } | if [ -n "${OPT[json]:-}" ]; then as_json; else as_text; fi
