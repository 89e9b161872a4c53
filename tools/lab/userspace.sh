#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Build the series' selftests and tools unless they are cached; print their folder.
# Stock and patched kernels get the same ones: those of the topics in $TESTS_OF, or else all.

# shellcheck source=tools/lab/lib.sh
. "$(dirname "$0")/lib.sh"

read -ra topics <<<"${TESTS_OF:-}"
commit=$("$QUEUE/series.sh" "${topics[@]}")
paths=(scripts/subarch.include tools/scripts tools/testing/rdma tools/net/ynl/pyynl
	tools/testing/selftests/{lib.mk,kselftest.h,kselftest_harness.h,kselftest,net/lib/{sh,py},net/rds,rdma})
out=$CACHE/userspace/$(repo_git ls-tree "$commit" -- "${paths[@]}" | digest)

build() {
	local tests=$SCRATCH/tools/testing/selftests
	repo_git archive "$commit" -- "${paths[@]}" | tar -x -C "$SCRATCH"
	make -C "$tests/rdma" -j"$JOBS"
	make -s -C "$tests/rdma" COLLECTION=rdma emit_tests >"$tests/list"
	make -C "$tests/net/rds"
	# Python's helpers look for ynl here once the tests count as installed.
	mv "$SCRATCH/tools/net/ynl" "$tests/net/lib"
	touch "$tests/kselftest-list.txt"
	mkdir -p "${out%/*}"
	mv -T "$tests" "$out"
}

lock userspace
if [ ! -d "$out" ]; then
	scratch
	step "Building the selftests and tools" build
fi
echo "$out"
