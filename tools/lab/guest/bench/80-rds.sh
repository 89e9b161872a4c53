# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# RDS: register 4 KiB in a message, have the peer write it, and release it.

# rds_rate frmr|fmr UNIT [SUFFIX]: stock has no FMR.
#
# A pool invalidates its released MRs once a fifth of it is dirty. By default that
# is 70,000 of them, which these runs do not reach. RDS_POOL= makes it smaller.
rds_rate() {
	local threads release command
	[ "$1 $KERNEL" != 'fmr stock' ] || return 0
	modprobe rds_rdma ${RDS_POOL:+"rds_ib_mr_8k_pool_size=$RDS_POOL"}
	rds_rig rxe "$1"
	rds_server 8
	if [ -n "${RDS_POOL:-}" ]; then
		condition mr_pool_size "$RDS_POOL" "The pool is set to $RDS_POOL memory regions (rds_ib_mr_8k_pool_size)."
	else
		condition mr_pool_size default "The pool of memory regions has its default size, so this run never has to clean it."
	fi
	condition proposal rxe-softirq "A gain on rxe needs the proposal that runs a lone registration in a softirq."
	# Stock warns when a device with MRs goes, so leave it; nothing runs after this.
	[ "$KERNEL" != stock ] || trap - EXIT
	for release in use-once invalidate; do
		for threads in 1 8; do
			command=("${RDS_CLIENT[@]}" --no-check -s 4096 -o write -m message -r "$release" -T "$threads")
			next_command
			note "${command[@]}" -n $((4000 / threads))
			# The first round connects, and fills a small pool.
			timed "${command[@]}" -n $((1000 / threads)) 2>/dev/null
			timed "${command[@]}" -n $((4000 / threads)) 2>/dev/null
			row "RDS ${1^^} $release x $threads${RDS_POOL:+/$RDS_POOL}${3:+, $3}" "$2" higher "$(jq .per_second "$TMP/timed")"
		done
	done
}

for method in frmr fmr; do
	benchmark rds-$method extra wall rds_rate $method op/s
	benchmark rds-cost-$method extra instructions rds_rate $method op/Ginstr counted
done
