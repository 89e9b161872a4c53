// SPDX-License-Identifier: GPL-2.0
/*
 * ib_switch_fuzz SEED FRAMES: feed the switch frames that are nearly right. This
 * file stands in for the cables, and checks all that the switch sends on them.
 */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "switch.h"

#define PORTS		17
#define OWN_LID		40
/* Mutated SMPs reprogram the switch until it forwards nothing. */
#define LIFE		500

#define PICK(...) ({						\
	const uint32_t choices[] = { __VA_ARGS__ };		\
	choices[random() % ARRAY_SIZE(choices)];		\
})

static unsigned long statuses[8], traps, relayed, sends;

bool cable_send(struct port *port, const uint8_t *frame, size_t length, bool urgent)
{
	uint8_t copy[CABLE_MTU], *mad;
	struct packet p = { .frame = memcpy(copy, frame, length) };

	if (!port->number || port->number > sw.nr_ports)
		errx(1, "a frame for port %u", port->number);
	if (frame[FRAME_KIND] == KIND_TRAINING)
		return true;
	if (!packet_parse(&p, length - FRAME_LEN) || FRAME_LEN + p.length != length)
		errx(1, "the switch sent a malformed packet");
	if (urgent != (get(p.lrh, LRH_VL) == VL_MANAGEMENT))
		errx(1, "a packet is in the wrong queue");
	if (++sends > PORTS)
		errx(1, "one frame became more than one for each port");

	mad = packet_mad(&p);
	if (!mad && get(p.lrh, LRH_DLID) == LID_PERMISSIVE)
		errx(1, "the switch sent a damaged SMP");
	if (!mad)
		relayed++;
	else if (get(mad, MAD_METHOD) == METHOD_RESPONSE)
		statuses[get(mad, MAD_STATUS) >> 2 & 7]++;
	else if (get(mad, MAD_METHOD) == METHOD_TRAP)
		traps++;
	return random() % 16;
}

void cable_discard(struct port *port)
{
	(void)port;
}

void capture(const struct port *port, const uint8_t *packet, size_t length)
{
	uint8_t copy[CABLE_MTU];

	(void)port;
	/* For the sanitizer to check both ends */
	memcpy(copy, packet, length);
	__asm__ __volatile__("" : : "r"(copy) : "memory");
}

/* As a subnet manager would leave it, with LID n behind port n. */
static void start_again(void)
{
	sw = (struct ib_switch) { .now = sw.now + 1, .unicast_top = OWN_LID };
	switch_init(PORTS);
	put(sw.ports[0].info, PORT_LID, OWN_LID);
	put(sw.ports[0].info, PORT_SM_LID, 1);
	sw.unicast[OWN_LID] = 0;
	memset(sw.multicast[1], 0xff, sizeof(sw.multicast[1]));
	for (struct port *port = sw.ports + 1; port <= sw.ports + sw.nr_ports; port++) {
		port->carrier = true;
		put(port->info, PORT_STATE, PICK(STATE_INIT, STATE_ACTIVE, STATE_ACTIVE));
		put(port->info, PORT_PHYSICAL, PHYSICAL_UP);
		put(port->info, PORT_ENFORCE_IN, random());
		put(port->info, PORT_ENFORCE_OUT, random());
		sw.unicast[port->number] = port->number;
	}
}

static size_t training_frame(uint8_t *frame, const struct port *in)
{
	memcpy(frame, (uint8_t[FRAME_LEN]) { 1, KIND_TRAINING }, FRAME_LEN);
	put(frame + FRAME_LEN, TRAINING_EPOCH, PICK(0, 7, in->epoch, in->peer_epoch));
	put(frame + FRAME_LEN, TRAINING_PEER_EPOCH, PICK(0, in->epoch));
	put(frame + FRAME_LEN, TRAINING_POLLING, PICK(0, 1));
	return FRAME_LEN + TRAINING_LEN;
}

static size_t data_frame(uint8_t *frame)
{
	struct packet p;

	packet_start_mad(&p, frame, false, PICK(random() % 48, LID_MULTICAST + 1, random()));
	put(p.lrh, LRH_NEXT, PICK(NEXT_BTH, NEXT_GRH));
	put(p.lrh, LRH_WORDS, PICK(random() % 20, 71, 81, random() % 1050));
	put(p.bth, BTH_PKEY, PICK(0xffff, 0x7fff, random()));
	return FRAME_LEN + get(p.lrh, LRH_WORDS) * 4;
}

static size_t mad_frame(uint8_t *frame, unsigned int class)
{
	bool directed = class == CLASS_DIRECTED_SMP;
	unsigned int hops = PICK(0, 1, 1, 2, 63, 64), i;
	struct packet p;
	uint8_t *mad;

	mad = packet_start_mad(&p, frame, class != CLASS_COUNTERS,
			       directed ? PICK(LID_PERMISSIVE, OWN_LID) : OWN_LID);
	put(p.lrh, LRH_SLID, 1 + random() % PORTS);
	memcpy(mad, (uint8_t[]) { 1, class, 1, PICK(1, 2, 2, 7, METHOD_RESPONSE) }, 4);
	put(mad, MAD_TID, sw.trap_tid);
	put(mad, MAD_ATTRIBUTE, PICK(0x01, 0x12, 0x15, 0x1d, 0x10 + random() % 16));
	put(mad, MAD_MODIFIER, PICK(0, random() % 20, random() % 800, random(),
				    random() % 20 << 16 | random() % 5,
				    random() % 16 << 28 | random() % 40));
	memcpy(mad + MAD_DATA, sw.ports[random() % PORTS].info, SMP_DATA_LEN);
	for (i = random() % 4; i; i--)
		mad[MAD_DATA + random() % SMP_DATA_LEN] = random();
	if (directed) {
		put(mad, SMP_RETURNING, PICK(0, 0, 1));
		put(mad, SMP_HOPS, hops);
		put(mad, SMP_HOP, PICK(0, 1, hops, hops, hops + 1));
		put(mad, SMP_DR_SLID, PICK(LID_PERMISSIVE, LID_PERMISSIVE, 1, OWN_LID));
		put(mad, SMP_DR_DLID, PICK(LID_PERMISSIVE, LID_PERMISSIVE, 2, OWN_LID));
		for (i = SMP_PATH; i < MAD_LEN; i++)
			mad[i] = random() % (PORTS + 3);
	}
	return MAD_FRAME_LEN;
}

static void one_frame(void)
{
	unsigned int class = PICK(0, CLASS_SMP, CLASS_COUNTERS, CLASS_DIRECTED_SMP), i;
	struct port *in = &sw.ports[1 + random() % PORTS];
	uint8_t frame[CABLE_MTU + 8] = {}, *exact;
	struct packet p = { .frame = frame };
	size_t length;

	if (random() % 32)
		length = class ? mad_frame(frame, class) : data_frame(frame);
	else
		length = training_frame(frame, in);
	for (i = PICK(0, 0, 1, 1, 2, 8); i; i--)
		frame[random() % PICK(FRAME_LEN + 64, length)] ^= PICK(1 << random() % 8, random());
	if (random() % 8 && packet_parse(&p, length - FRAME_LEN) &&
	    p.length <= MAD_FRAME_LEN + GRH_LEN)
		packet_seal(&p);
	if (!(random() % 16))
		length = random() % (length + 4);

	/* Then the sanitizer sees a byte too many. */
	exact = memcpy(malloc(length), frame, length);
	sends = 0;
	switch_receive(in, exact, length);
	free(exact);

	sends = 0;
	sw.now += PICK(0, 0, 1, 300);
	run_timers();
	if (sw.next_timer && sw.next_timer < sw.now)
		errx(1, "a timer is in the past");
}

int main(int argc, char **argv)
{
	long frames = argc == 3 ? atol(argv[2]) : 0, i;

	if (frames < 20 * LIFE)
		errx(2, "give a seed, and a number of frames from %d", 20 * LIFE);
	printf("seed %d, %ld frames\n", atoi(argv[1]), frames);
	fflush(stdout);
	srandom(atoi(argv[1]));
	for (i = 0; i < frames; i++) {
		if (!(i % LIFE))
			start_again();
		one_frame();
	}

	printf("relayed %lu, traps %lu, answered %lu; bad version %lu, attribute %lu, value %lu\n",
	       relayed, traps, statuses[0], statuses[BAD_VERSION >> 2],
	       statuses[BAD_ATTRIBUTE >> 2], statuses[BAD_VALUE >> 2]);
	if (!relayed || !traps || !statuses[0] || !statuses[BAD_VERSION >> 2] ||
	    !statuses[BAD_ATTRIBUTE >> 2] || !statuses[BAD_VALUE >> 2])
		errx(1, "the frames did not reach every part of the switch");
	return 0;
}
