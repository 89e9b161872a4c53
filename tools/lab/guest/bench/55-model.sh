# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Kernel consumers on rxe's model of an adapter's firmware.

# modelled MICROSECONDS WHAT
modelled() {
	condition firmware_us "$1" "This is a model, not a measurement of an adapter: each command for $2 sleeps for $1 us, in one of 32 slots."
}

# One client, one server and one listener. The baseline's listener cannot opt in.
model_storm() {
	local option=
	! grep -qw rdma_set_parallel_requests /proc/kallsyms || option=parallel
	kernel_listens $option
	next_command
	note "rdma_cm_storm: connect 0.0.0.0 $IP_B $KPORT 300"
	kernel_storm 300
	session_is "$KCLIENT" true
}

# kernel_rate server|client MICROSECONDS [SUFFIX]: that end is slow.
kernel_rate() {
	local dev=$DEV_B
	[ "$1" = server ] || dev=$DEV_A
	firmware_rig
	slow_qps "$dev" "$2" 32
	modelled "$2" "a QP"
	condition slow_end one "Only the end that the row names has the delays. There is one client, and one listener."
	model_storm
	row "model: kernel $1${3:+, ${*:3}}" conn/s higher "$(jq '300e6 / .us' "$TMP/session")"
}

command_counts() {
	local a b
	firmware_rig
	for a in "$RXE_DEBUG"/firmware/*/slow_ah; do [ ! -e "$a" ] || echo 1 >"$a"; done
	condition modelled counts "These are counts of the verbs that are firmware commands on some adapters, in a storm of 300 from the kernel."
	model_storm
	a=$(commands "$DEV_A" {create,modify}_qp) b=$(commands "$DEV_B" {create,modify}_qp)
	row "model: QP commands at each end" count/conn lower "$(jq -n "($a + $b) / 600")"
	end_client
	wait_until nothing_is_left
	a=$(commands "$DEV_A" {create,destroy}_ah) b=$(commands "$DEV_B" {create,destroy}_ah)
	row "model: AH commands in a life" count/conn lower "$(jq -n "($a + $b) / 300")"
	row "model: AH commands with interrupts off" count/conn lower \
		"$(jq -n "($(commands "$DEV_A" irqs_off) + $(commands "$DEV_B" irqs_off)) / 300")"
}

# controllers_are STATE COUNT: with no fork, whose instructions would count.
controllers_are() {
	local file n=0
	for file in /sys/class/nvme/nvme*/state; do ! file_is "$file" "$1" || n=$((n + 1)); done
	[ $n = "$2" ]
}

# The target's port goes and comes back. The time starts with the first QP that it creates after that.
nvme_reconnect_storm() {
	local n began options calls=$RXE_DEBUG/firmware/$HCA_B/create_qp_calls
	# shellcheck source=/dev/null
	. /lab/consumers/rig.sh
	modprobe -a nvme_rdma nvmet_rdma
	add_cable
	add_device "$HCA_A" "$CABLE_A" rxe
	add_device "$HCA_B" "$CABLE_B" rxe
	route_over_cable
	address_cable
	mkdir -p "$NVME_SUBSYSTEM" "$NVME_PORT"
	put "$NVME_SUBSYSTEM" attr_allow_any_host=1
	put "$NVME_PORT" addr_{trtype=rdma,adrfam=ipv4,traddr="$SERVER_IP",trsvcid=4420}
	ln -s "$NVME_SUBSYSTEM" "$NVME_PORT/subsystems/"
	options=transport=rdma,traddr=$SERVER_IP,trsvcid=4420,nqn=$NQN:disk,queue_size=16,reconnect_delay=2,duplicate_connect
	note "32 times: $options"
	for n in {1..32}; do echo "$options" >/dev/nvme-fabrics; done
	defer eval "for file in /sys/class/nvme/nvme*/delete_controller; do echo 1 >\$file; done"

	rm "$NVME_PORT/subsystems/$NQN:disk"
	wait_until controllers_are connecting 32
	wait_until eval "! rdma resource show qp link $HCA_B/1 | grep RC"
	slow_qps "$HCA_B" 500 32
	firmware "$HCA_B" create_qp_calls=0
	ln -s "$NVME_SUBSYSTEM" "$NVME_PORT/subsystems/"
	while file_is "$calls" 0; do pause 0.001; done
	began=${EPOCHREALTIME/./}
	until controllers_are live 32; do pause 0.01; done
	modelled 500 "the target's QPs"
	condition nvme 32 "The kernel's NVMe host has 32 controllers of two queues each, and shares the CPU with the target."
	row "model: NVMe reconnect of 32 controllers" ms lower "$(milliseconds $((${EPOCHREALTIME/./} - began)))"
}

# Stock warns when a device with MRs goes, so leave it; nothing runs after this.
rds_first_contacts() {
	rds_peers 32
	trap - EXIT
	# With 500 us, the one CPU that fills all 64 receive rings is the limit.
	slow_qps "$HCA_B" 5000 32
	firmware "$HCA_B" create_cq_us=5000
	modelled 5000 "the server's QPs and CQs"
	note "rds_load -n 1, from 32 addresses at once"
	timed rds_peers_send -n 1 -o write
	row "model: RDS, first messages of 32 peers" ms lower "$(milliseconds "$MICROSECONDS")"
}

for end in server client; do
	BASELINE=model benchmark model-$end extra instructions kernel_rate $end 500
	# An emulated CPU is about ten times slower than the clock of instructions.
	BASELINE=model benchmark model-wall-$end extra wall kernel_rate $end 5000 wall clock
done
BASELINE=model benchmark model-commands extra instructions command_counts
BASELINE=model benchmark model-nvme extra instructions nvme_reconnect_storm
BASELINE=model benchmark model-rds extra instructions rds_first_contacts
