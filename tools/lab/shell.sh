#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A root shell in a guest, or with RUN= a script in its place.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/lab/choice.sh
. "$LAB/choice.sh"
# shellcheck source=tools/lab/qemu.sh
. "$LAB/qemu.sh"

one_of KERNEL "${KERNEL:=patched}" "${KNOWN_KERNELS[@]}"
one_of FLAVOUR "${FLAVOUR:=debug}" debug perf kcsan
one_of CLOCK "${CLOCK:=wall}" wall instructions
one_of FABRIC "${FABRIC:=none}" none ib
[[ $FABRIC = none || $KERNEL =~ hca|patched ]] || die "$KERNEL has no software HCA." "Use KERNEL=hca or KERNEL=patched."
memory=()
if [ -n "${NODES:-}" ]; then
	[ "$FABRIC" = ib ] || die "NODES= counts the nodes of an InfiniBand subnet." "Add FABRIC=ib."
	positive NODES "$NODES"
	((NODES >= 2 && NODES <= 254)) || die "NODES=$NODES is not from 2 to 254."
	memory=(-m $((2048 + 48 * NODES)))
fi
need_patched_for_choice
[ "$FABRIC" = none ] || need_baseline hca FABRIC=ib
[ -z "${RUN:-}" ] || [ -f "$RUN" ] || die "RUN=$RUN is not a file."
say_choice
"$TOOLS/deps.sh" source kernel tools guest
kernel=$("$LAB/kernel.sh" "$FLAVOUR" "$KERNEL")
prepare_guest "$kernel"
scratch
[ "$FABRIC" = none ] || echo "bash /lab/fabric.sh ${NODES:-}" >"$SCRATCH/setup"

if [ -z "${RUN:-}" ]; then
	say "Selftests and tools are in /opt/tests/rdma. Leave with 'exit', or Ctrl-A X."
	boot "$kernel" "$SCRATCH" 0 "${memory[@]}"
	cat "$SCRATCH/qemu" >&2
	[ "$(cat "$SCRATCH/status" 2>/dev/null)" != 2 ] || die "the fabric did not come up:" "$(<"$SCRATCH/out")"
	exit
fi

cp "$RUN" "$SCRATCH/job"
boot "$kernel" "$SCRATCH" "${TIMEOUT:-600}" "${memory[@]}"
cat "$SCRATCH/out"
fault=$(guest_fault "$SCRATCH")
[ -z "$fault" ] || { head -n 150 "$SCRATCH/console" >&2; die "$fault"; }
exit "$(<"$SCRATCH/status")"
