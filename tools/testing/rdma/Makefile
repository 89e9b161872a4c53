# SPDX-License-Identifier: GPL-2.0
# Needs only librdmacm and libibverbs. O= names the output directory.

O ?= .
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes
SOURCES := $(wildcard storm/*.c)
SWITCH := $(filter-out %/fuzz.c,$(wildcard switch/*))

all: $(O)/rdma_storm $(O)/rds_load $(O)/ib_switch

$(O)/rdma_storm: $(SOURCES) storm/storm.h
	$(CC) -D_GNU_SOURCE= $(WARNINGS) $(CFLAGS) $(EXTRA_CFLAGS) $(LDFLAGS) \
		-o "$@" $(SOURCES) -lrdmacm -libverbs

$(O)/rds_load: $(wildcard rds/*)
	$(CC) -D_GNU_SOURCE= $(WARNINGS) $(CFLAGS) $(EXTRA_CFLAGS) $(LDFLAGS) \
		-o "$@" $(filter %.c,$^) -pthread

$(O)/ib_switch: $(SWITCH)
	$(CC) -D_GNU_SOURCE= $(WARNINGS) $(CFLAGS) $(EXTRA_CFLAGS) $(LDFLAGS) \
		-o "$@" $(filter %.c,$^)

$(O)/ib_switch_fuzz: $(filter-out %/main.c %/netdev.c %/capture.c,$(wildcard switch/*))
	$(CC) -D_GNU_SOURCE= $(WARNINGS) $(CFLAGS) $(EXTRA_CFLAGS) $(LDFLAGS) \
		-fsanitize=address,undefined -fno-sanitize-recover -o "$@" $(filter %.c,$^)

# Needs neither root nor a network. SEED= and FUZZ_FRAMES= choose the frames.
fuzz: $(O)/ib_switch_fuzz
	"$<" $(or $(SEED),1) $(or $(FUZZ_FRAMES),300000)

install: all
	install -D -t "$(DESTDIR)$(PREFIX)/bin" "$(O)/rdma_storm" "$(O)/rds_load" "$(O)/ib_switch"
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man1" *.1

clean:
	$(RM) "$(O)/rdma_storm" "$(O)/rds_load" "$(O)/ib_switch" "$(O)/ib_switch_fuzz"

.PHONY: all fuzz install clean
