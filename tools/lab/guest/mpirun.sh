#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2317 # the selftests' library calls the cases
# rdma_storm under Open MPI's mpirun, on four nodes. In place of ssh, it enters a node's namespace.

# shellcheck source=/dev/null
. /lab/cluster_lib.sh

four_hosts() {
	cluster 4
	printf '198.18.%d.2 slots=2 # a node\n' 1 2 3 4 >"$TMP/hosts"
	install /dev/stdin "$TMP/rsh" <<-END
		#!/bin/bash
		IFS=. read -r _ _ n _ <<<"\$1"
		exec nsenter --net=/run/netns/rdma-\$n-$ID unshare --uts sh -c "echo node\$n >/proc/sys/kernel/hostname; \${*:2}"
	END
	MPIRUN=(nsenter "--net=/run/netns/rdma-1-$ID" mpirun --allow-run-as-root --bind-to none --prtemca plm_ssh_agent "$TMP/rsh"
		--prtemca plm_ssh_no_tree_spawn 1 -x PATH --hostfile "$TMP/hosts")
	JOB=(rdma_storm --job --hosts "$TMP/hosts" -C 2)
}

# mpirun starts a process for each slot, and one of them is the node.
job_start() {
	four_hosts
	"${MPIRUN[@]}" "${JOB[@]}" --json >"$TMP/report"
	expect_json "$TMP/report" '.completed == 24 and (.peers | length) == 4'
}

reconnect() {
	four_hosts
	"${MPIRUN[@]}" -N 1 "${JOB[@]}" --json -m reconnect >"$TMP/report"
	expect_json "$TMP/report" '.completed == 6 and .phases.outage.count == 6'
}

# The list has a host that mpirun does not know.
node_never_starts() {
	four_hosts
	cut_off 5
	# mpirun 5.0 can crash as it ends a job that has failed, so its own status says little.
	! "${MPIRUN[@]}" -N 1 "${JOB[@]}" -c 198.18.5.2 --wait 10 --timeout 10 >"$TMP/report" || fail "the job passed"
	cat "$TMP/report"
	grep -q '^never_started: 198.18.5.2' "$TMP/report"
	grep -q '^24 set up' "$TMP/report"
}

all_hold() { [ "$(grep -c holding "$TMP/report.err")" = 4 ]; }

node_is_killed() {
	four_hosts
	start report "${MPIRUN[@]}" -N 1 "${JOB[@]}" --json --hold 1000
	wait_until all_hold
	pkill -KILL --oldest --nslist net --ns "$(ip netns pids "rdma-3-$ID" | tail -n 1)" -x rdma_storm
	wait_until is_gone "$PID"
	cat "$TMP"/report{,.err}
	expect_json "$TMP/report" '.ending == "interrupted" and .peers[2].state == "died"'
}

run_tests job_start reconnect node_never_starts node_is_killed
