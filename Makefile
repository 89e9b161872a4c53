# SPDX-License-Identifier: GPL-2.0
# Variables on the command line reach the scripts through the environment.

# Each of these runs the script of its name, in that folder of tools/.
queue := apply mail tree export index figures check
lab := bench bench-each test test-hosts test-outside soak shell check-each check-builds

TARGETS := help $(queue) $(lab) report deb rpm tools install

.PHONY: $(TARGETS)
.NOTPARALLEL:

# The variables that each target reads. Any other on the command line is an error.
vars.any := LAB_CACHE JOBS PATH SHELL TMPDIR http_proxy https_proxy
vars.base := LINUX DEBIAN_MIRROR KERNEL_MIRROR
vars.series := $(vars.base) FROM TREE
vars.guest := $(vars.series) QEMU ACCEL TCG_THREADS CPUS

takes.bench := SET TOPIC B RUNS RESULT HTML RDS_POOL TIMEOUT BOOT_ARGS $(vars.guest)
takes.bench-each := TOPIC PATCH B RUNS RDS_POOL TIMEOUT BOOT_ARGS QEMU $(vars.base)
takes.report := RESULT HTML
takes.test := SET TOPIC T KERNEL CASES SEED SEEDS MINUTES LINK CYCLES FUZZ_FRAMES SOAK_CHANGES \
	CLOCK TIMEOUT GUESTS $(vars.guest)
takes.test-hosts := $(vars.guest)
takes.test-outside := T TIMEOUT BOOT_ARGS $(vars.guest)
takes.soak := MINUTES FLAVOUR SEED CASES $(vars.guest)
takes.shell := SET TOPIC KERNEL FLAVOUR RUN FABRIC NODES CLOCK TIMEOUT BOOT_ARGS $(vars.guest)
takes.tools := SELFTESTS CC CFLAGS EXTRA_CFLAGS LDFLAGS $(vars.series)
takes.apply := SET TOPIC $(vars.base)
takes.deb := SET TOPIC HOST_CONFIG KERNEL OUT $(vars.series)
takes.rpm := $(takes.deb)
takes.install := PREFIX DESTDIR $(takes.tools)
takes.mail := TOPIC PATCH SELFTESTS VERSION RESULT OUT $(vars.base)
takes.tree := TREE $(vars.base)
takes.export := TREE FORCE
takes.check := $(vars.base)
takes.check-each := WHOLE $(vars.base)
takes.check-builds := T $(vars.base)

override goals := $(or $(MAKECMDGOALS),help)
override taken := $(strip $(foreach goal,$(goals),$(takes.$(goal))))
override given := $(foreach name,$(.VARIABLES),$(if $(findstring command line,$(origin $(name))),$(name)))
override ignored := $(sort $(filter-out $(taken) $(vars.any),$(given)))
# A goal that does not exist gets make's own error.
ifeq ($(filter-out $(TARGETS),$(goals)),)
$(if $(ignored),$(error 'make $(goals)' would ignore $(ignored:%=%=). It takes: $(sort $(taken) LAB_CACHE JOBS)))
endif

define HELP
Run
  make bench        stock against patched, in one table   B=name|all|list RUNS=2
  make test         KUnit and selftests under KASAN and lockdep
                                                          T=name|all|list KERNEL=stock
                                                          CASES=word SEED=1 MINUTES=30
  make shell        a root shell in a guest               KERNEL=stock FLAVOUR=perf
                                                          RUN=script FABRIC=ib NODES=8
  make report RESULT=file   print a saved benchmark again     HTML=page
  make test-hosts   install the packages in clean guests, and use them
  make test-outside rdma-core's tests, NVMe, NFS, SRP, RNBD and MPI, on stock and patched
                                                          T=roce|ib|subnet|middleware|nvme|consumers
  make soak         all faults, with allocations failing  MINUTES=30 FLAVOUR=kcsan
  make tools        rdma_storm, rds_load and ib_switch, into build/  SELFTESTS=1

Use the series
  make apply LINUX=dir      commit what your clone of Linux 7.3.8 or later lacks of it
  make deb, make rpm        a test kernel and the tools   HOST_CONFIG=file|lab KERNEL=stock
  make install      the host tools and man pages          PREFIX=/usr/local SELFTESTS=1
  make mail TOPIC=name LINUX=dir   write a posting        PATCH=1 SELFTESTS=0 VERSION=2

Change the series
  make tree         a kernel git tree with the series, in linux/      TREE=dir
  make export       write that tree's commits to patches/ and the view
  make index        write patches/README.md again, after a change to a cover
  make figures      write the manual's figures again, from Documentation/results/
  make check        export round trip, view, index, figures, checkpatch, kernel-doc, shellcheck
  make check-each   every patch builds with no new W=1 or sparse warning   WHOLE=1
  make check-builds each topic alone, 32-bit, clang, options off, 6.12   T=name
  make bench-each TOPIC=name B=name   a benchmark before and after each patch   PATCH=1,2

Part of the series, for apply, test, bench, shell, deb and rpm
  SET=all|production|core|fixes     TOPIC=name,...  those topics and what they need

Wherever a kernel is built
  LINUX=clone|tarball   the base, in place of Debian's     JOBS=n   build jobs
  LAB_CACHE=dir         default ~/.cache/rdma-lab          FROM=tree  build linux/ as it is

A variable that the target would ignore is an error, which lists those that it takes.
The manual starts at Documentation/lab.md.
endef

help:
	@: $(info $(HELP))

$(queue):
	@tools/queue/$@.sh

$(lab):
	@tools/lab/$@.sh

report:
	@tools/report/report.sh

deb rpm:
	@tools/lab/package.sh $@

# Only the selftests need the kernel source, so they are built if that is asked for or named.
ifneq ($(filter-out 0 1,$(SELFTESTS)),)
$(error SELFTESTS=$(SELFTESTS) is neither 0 nor 1)
else ifeq ($(or $(SELFTESTS),$(if $(filter LINUX FROM,$(given)),1)),1)
selftests := tools/deps.sh source tools && tests=$$(tools/lab/userspace.sh)
else
selftests := tests=
endif

tools:
	@$(selftests) && tools/host/build.sh build "$$tests"

install:
	@$(selftests) && tools/host/install.sh "$$tests"
