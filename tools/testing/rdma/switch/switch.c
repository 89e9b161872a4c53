// SPDX-License-Identifier: GPL-2.0
/* The switch's state, and the two ways into it: a frame and the clock. */

#include <string.h>

#include "switch.h"

struct ib_switch sw;

void switch_init(unsigned int nr_ports)
{
	unsigned int n;

	sw.nr_ports = nr_ports;
	memset(sw.unicast, 0xff, sizeof(sw.unicast));
	for (n = 0; n <= nr_ports; n++) {
		sw.ports[n].number = n;
		put(sw.ports[n].pkeys, FIELD(0, 16), PKEY_DEFAULT);
		port_info_init(&sw.ports[n]);
		if (n)
			link_init(&sw.ports[n]);
	}
}

static void receive_packet(struct packet *p)
{
	struct port *in = p->in;
	bool smp = get(p->lrh, LRH_VL) == VL_MANAGEMENT;

	capture(in, p->lrh, p->length);
	if (state_of(in) < (smp ? STATE_INIT : STATE_ARMED) || (!smp && get(p->lrh, LRH_VL))) {
		in->counters[smp ? VL15_DROPPED : RELAY_ERRORS]++;
		return;
	}
	in->counters[RCV_PACKETS]++;
	in->counters[RCV_WORDS] += p->length / 4;

	if (smp && get(p->lrh, LRH_DLID) == LID_PERMISSIVE)
		agent_receive(p);
	else
		forward(p);
}

/* The frame is without its Ethernet header, and may be changed. */
void switch_receive(struct port *in, uint8_t *frame, size_t length)
{
	bool known = length >= FRAME_LEN && length <= CABLE_MTU && frame[FRAME_VERSION] == 1;
	struct packet p = { .frame = frame, .in = in };

	if (known && frame[FRAME_KIND] == KIND_TRAINING && length >= FRAME_LEN + TRAINING_LEN)
		link_receive(in, frame + FRAME_LEN);
	else if (known && frame[FRAME_KIND] == KIND_PACKET && packet_parse(&p, length - FRAME_LEN))
		receive_packet(&p);
	else
		in->counters[RCV_ERRORS]++;
}

static void wake_at(msec time)
{
	if (time && (!sw.next_timer || time < sw.next_timer))
		sw.next_timer = time;
}

void set_timer(msec *timer, msec delay)
{
	*timer = sw.now + delay;
	wake_at(*timer);
}

static bool expires(msec *timer)
{
	if (*timer && *timer <= sw.now) {
		*timer = 0;
		return true;
	}
	wake_at(*timer);
	return false;
}

void run_timers(void)
{
	if (!expires(&sw.next_timer))
		return;

	for (struct port *port = sw.ports + 1; port <= sw.ports + sw.nr_ports; port++) {
		if (expires(&port->retrain_at))
			link_down(port);
		if (expires(&port->train_at))
			link_train(port);
	}
	if (expires(&sw.trap_at))
		send_trap();
}
