# SPDX-License-Identifier: GPL-2.0
# Variables on the command line reach the scripts through the environment.

LAB := tools/lab

SCRIPTS := bench report test test-hosts test-outside soak shell apply install mail tree export check check-each check-builds

.PHONY: help tools deb rpm $(SCRIPTS)
.NOTPARALLEL:

define HELP
Run
  make bench        stock against patched, in one table   B=name|all|list RUNS=2
  make test         KUnit and selftests under KASAN and lockdep
                                                          T=name|all|list KERNEL=stock
                                                          CASES=word SEED=1 MINUTES=30
  make shell        a root shell in a guest               KERNEL=stock FLAVOUR=perf
                                                          RUN=script FABRIC=ib
  make report RESULT=file   print a saved benchmark again     HTML=page
  make test-hosts   install the packages in clean guests, and use them
  make test-outside rdma-core's tests, NVMe, NFS, SRP and RNBD, on stock and patched
                                                          T=roce|ib|nvme|consumers
  make soak         all faults, with allocations failing  MINUTES=30 FLAVOUR=kcsan
  make tools        build rdma_storm and rds_load, into build/

Use the series
  make apply LINUX=dir      commit it to your own Linux 7.3 clone
  make deb, make rpm        a test kernel and the tools   HOST_CONFIG=file|lab KERNEL=stock
  make install      tools, selftests and man pages        PREFIX=/usr/local
  make mail TOPIC=name LINUX=dir   write a posting        VERSION=2 RESULT=file

Change the series
  make tree         a kernel git tree with the series, in linux/      TREE=dir
  make export       write that tree's commits to patches/ and the view
  make check        export round trip, view, checkpatch, kernel-doc, shellcheck
  make check-each   every patch builds with no new W=1 or sparse warning   WHOLE=1
  make check-builds each topic alone, 32-bit, clang, options off, 6.12   T=name

Everywhere
  LINUX=clone|tarball   the base, in place of Debian's     JOBS=n   build jobs
  LAB_CACHE=dir         default ~/.cache/rdma-lab          FROM=tree  build linux/ as it is

The manual starts at Documentation/lab.md.
endef

help:
	@: $(info $(HELP))

$(SCRIPTS):
	@$(LAB)/$@.sh

deb rpm:
	@$(LAB)/package.sh $@

tools:
	@$(LAB)/packages.sh tools
	@mkdir -p build
	@$(MAKE) --no-print-directory -C tools/testing/rdma O=../../../build
