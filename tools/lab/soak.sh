#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Run guest/soak.sh for MINUTES= on a debugging kernel, and judge it.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=tools/lab/qemu.sh
. "$LAB/qemu.sh"
# shellcheck source=tools/report/tally.sh
. "$TOOLS/report/tally.sh"

# Take the reports of the races that known-races lists out of the console.
drop_known_races() {
	mv "$io/console" "$io/console.whole"
	tr -d '\r' <"$io/console.whole" | sed -E 's/\.(isra|constprop|part|cold)(\.[0-9]+)?//g; s/ \[[a-z_]+\]//g' |
		{ grep -avFf <(sed '/^#/d; /^$/d; s/^/KCSAN: data-race in /' "$LAB/known-races") || true; } >"$io/console"
	sed -n 's/.*BUG: KCSAN: /new: /p' "$io/console" | sort -u
}

one_of FLAVOUR "${FLAVOUR:=debug}" debug kcsan
positive MINUTES "${MINUTES:=30}"
positive SEED "${SEED:=1}"
"$TOOLS/deps.sh" source kernel tools guest
options='kmemleak=on hung_task_panic=1'
if [ "$FLAVOUR" = kcsan ]; then
	# CPUs that take turns hardly ever race, and KCSAN's defaults watch too seldom and too briefly for a slow guest.
	: "${TCG_THREADS:=multi}"
	options+=' kcsan.skip_watch=97 kcsan.udelay_task=500 kcsan.udelay_interrupt=100 kcsan.interrupt_watcher=1'
fi
kernel=$("$LAB/kernel.sh" "$FLAVOUR" patched)
prepare_guest "$kernel" nfs-kernel-server
lock "soak-$FLAVOUR"
io=$CACHE/log/soak-$FLAVOUR
rm -rf "$io"
mkdir "$io"
echo "SEED=$SEED CASES=$(printf %q "${CASES:-}") bash /lab/soak.sh $FLAVOUR $MINUTES" >"$io/job"

say "The output and the console are in $io"
# The first round is always finished, which can take most of an hour under emulation.
BOOT_ARGS=$options step "Soaking the $FLAVOUR kernel" boot "$kernel" "$io" $((MINUTES * 60 + 3600))
[ "$FLAVOUR" != kcsan ] || drop_known_races
tally soak "$io/out" "$(cat "$io/status" 2>/dev/null)" "$(guest_fault "$io")" >"$io/verdicts"
grep ^FAIL "$io/verdicts" || true
sed -n 's/^# total: //p' "$io/out"
summary "$io/verdicts"
