# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Which source a kernel is built from. SET= and TOPIC= narrow the patched one.

# shellcheck source=tools/queue/patches.sh
. "$QUEUE/patches.sh"

HCA_TOPIC=60-soft-ib

choose_topics
[[ -z $CHOICE || ${FROM:-} != tree ]] ||
	die "FROM=tree builds the work tree whole, so it cannot go with $CHOICE." "Run 'make export', and leave FROM out."

# kernel_commit stock|hca|patched: hca is stock with the software HCA and what that depends on.
kernel_commit() {
	case $1 in
	stock) "$QUEUE/base.sh" ;;
	hca) "$QUEUE/series.sh" $HCA_TOPIC ;;
	patched) "$QUEUE/series.sh" "${CHOSEN[@]}" ;;
	esac
}

# For a command in which the choice has no other effect than on the kernel.
need_patched_for_choice() {
	[[ -z $CHOICE || $KERNEL == patched ]] || die "$CHOICE chooses the patched kernel's topics, and KERNEL=$KERNEL would ignore it."
}

# need_hca WHAT
need_hca() {
	[[ -z $CHOICE || " ${CHOSEN[*]} " == *" $HCA_TOPIC "* ]] ||
		die "$1 needs the software HCA, which $CHOICE leaves out." "Add it: TOPIC=${TOPIC:+$TOPIC,}$HCA_TOPIC"
}

# What follows "-rdma-" in a package's release. rdma-fabric takes "patched" for the whole series.
release_name() {
	if [ -z "$CHOICE" ]; then
		echo "$KERNEL"
	else
		tr ', ' '\n' <<<"${SET:-} ${TOPIC:-}" | sed '/^$/d; s/-.*//' | paste -sd-
	fi
}
