/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ib_switch. Only main.c, netdev.c and capture.c make system calls, so that
 * fuzz.c can drive all the rest.
 */
#ifndef SWITCH_H
#define SWITCH_H

#include <stdbool.h>
#include <stddef.h>

#include "wire.h"

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))

#define MAX_PORTS	254
#define MAX_GROUPS	1024
#define MAX_PKEYS	128
/* A directed route cannot be longer either. */
#define MAX_HOPS	64

/* Milliseconds. A timer that is 0 is not running. */
typedef uint64_t msec;

enum counter {
	LINK_DOWNED, RCV_ERRORS, RELAY_ERRORS, XMIT_DISCARDS, XMIT_CONSTRAINT, RCV_CONSTRAINT,
	OVERRUNS, VL15_DROPPED, XMIT_WORDS, RCV_WORDS, XMIT_PACKETS, RCV_PACKETS,
	NR_COUNTERS
};

/* Port 0 is the switch's own, and has no cable. */
struct port {
	unsigned int number;
	uint8_t info[SMP_DATA_LEN];		/* PortInfo, as on the wire */
	uint8_t pkeys[MAX_PKEYS * 2];		/* likewise */
	uint64_t counters[NR_COUNTERS];
	uint64_t cleared[2][NR_COUNTERS];	/* for the basic and the extended ones */

	bool carrier;
	uint32_t epoch, peer_epoch;
	msec train_at, retrain_at;
	msec burst_start;
	unsigned int burst;			/* answers to training since then */
};

struct packet {
	uint8_t *frame, *lrh, *bth;
	size_t length;				/* from the LRH to the ICRC */
	struct port *in;
};

struct ib_switch {
	char name[SMP_DATA_LEN];
	uint64_t guid;
	unsigned int nr_ports;
	struct port ports[1 + MAX_PORTS];

	uint8_t unicast[LID_MULTICAST];		/* the port for each LID */
	uint16_t multicast[MAX_GROUPS][16];	/* a bit for each port */
	unsigned int unicast_top, lifetime;
	bool ports_changed;

	msec now, next_timer;
	msec mkey_expiry;
	msec trap_at, trap_gap;
	uint64_t trap_tid;
};

extern struct ib_switch sw;

static inline unsigned int state_of(const struct port *port)
{
	return get(port->info, PORT_STATE);
}

static inline unsigned int own_lid(void)
{
	return get(sw.ports[0].info, PORT_LID);
}

/* switch.c */
void switch_init(unsigned int nr_ports);
void switch_receive(struct port *in, uint8_t *frame, size_t length);
void set_timer(msec *timer, msec delay);
void run_timers(void);

/* link.c */
void link_init(struct port *port);
void link_set_carrier(struct port *port, bool carrier);
void link_receive(struct port *port, const uint8_t *training);
void link_train(struct port *port);
void link_down(struct port *port);

/* packet.c */
bool packet_parse(struct packet *p, size_t room);
uint8_t *packet_mad(const struct packet *p);
void packet_seal(struct packet *p);
uint8_t *packet_start_mad(struct packet *p, uint8_t *frame, bool smp, unsigned int dlid);

#define MAD_FRAME_LEN	(FRAME_LEN + LRH_LEN + BTH_LEN + DETH_LEN + MAD_LEN + ICRC_LEN)

/* forward.c */
void forward(struct packet *p);
void transmit(struct port *out, struct packet *p);
bool admits_pkey(const struct port *port, const struct packet *p);

/* agent.c */
void agent_receive(struct packet *p);
void raise_trap(void);
void send_trap(void);

/* sma.c and pma.c work on the MAD in place, and return its status. */
bool mkey_admits(const uint8_t *smp);
unsigned int sma_answer(uint8_t *smp, struct port *in);
unsigned int pma_answer(uint8_t *mad);

/* portinfo.c */
void port_info_init(struct port *port);
bool port_info_set(struct port *port, const uint8_t *info);

/* netdev.c. An urgent frame overtakes those that wait. Returns false if it is lost. */
bool cable_send(struct port *port, const uint8_t *frame, size_t length, bool urgent);
void cable_discard(struct port *port);
void cables_open(char **names, int epoll);
uint64_t cables_guid(void);
void cable_ready(unsigned int number, unsigned int events);

/* capture.c */
void capture_open(const char *path, char **names);
void capture(const struct port *port, const uint8_t *packet, size_t length);
bool capture_flush(void);

#endif /* SWITCH_H */
