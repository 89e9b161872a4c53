# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Which source a kernel is built from. SET= and TOPIC= narrow the patched one.

# shellcheck source=tools/queue/patches.sh
. "$QUEUE/patches.sh"

# A baseline other than stock has one topic, and what that depends on.
declare -A BASELINE_TOPIC=([hca]=60-soft-ib [model]=26-hca-model)
declare -A BASELINE_TITLE=([hca]='the software HCA' [model]='the model of firmware')
# shellcheck disable=SC2034 # the commands check KERNEL= against it
KNOWN_KERNELS=(patched stock hca model)

choose_topics
[[ -z $CHOICE || ${FROM:-} != tree ]] ||
	die "FROM=tree builds the work tree whole, so it cannot go with $CHOICE." "Run 'make export', and leave FROM out."

# kernel_commit KERNEL
kernel_commit() {
	case $1 in
	stock) "$QUEUE/base.sh" ;;
	patched) "$QUEUE/series.sh" "${CHOSEN[@]}" ;;
	*) "$QUEUE/series.sh" "${BASELINE_TOPIC[$1]}" ;;
	esac
}

# For a command in which the choice has no other effect than on the kernel.
need_patched_for_choice() {
	[[ -z $CHOICE || $KERNEL == patched ]] || die "$CHOICE chooses the patched kernel's topics, and KERNEL=$KERNEL would ignore it."
}

# need_baseline hca|model WHAT: the patched kernel must have that baseline's topic too.
need_baseline() {
	local topic=${BASELINE_TOPIC[$1]}
	[[ -z $CHOICE || " ${CHOSEN[*]} " == *" $topic "* ]] ||
		die "$2 needs ${BASELINE_TITLE[$1]}, which $CHOICE leaves out." "Add it: TOPIC=${TOPIC:+$TOPIC,}$topic"
}

# What follows "-rdma-" in a package's release. rdma-fabric takes "patched" for the whole series.
release_name() {
	if [ -z "$CHOICE" ]; then
		echo "$KERNEL"
	else
		tr ', ' '\n' <<<"${SET:-} ${TOPIC:-}" | sed '/^$/d; s/-.*//' | paste -sd-
	fi
}
