// SPDX-License-Identifier: GPL-2.0
/* Link training, by the rules of Documentation/infiniband/rxe_ib.rst. */

#include <stdlib.h>

#include "switch.h"

#define POLL_MS		1000
/* Answers in one POLL_MS that leave at once. Answers must not breed answers. */
#define BURST		4

static bool is_up(const struct port *port)
{
	return state_of(port) != STATE_DOWN;
}

static bool may_train(const struct port *port)
{
	return port->carrier && get(port->info, PORT_PHYSICAL) != PHYSICAL_DISABLED;
}

void link_init(struct port *port)
{
	port->epoch = random() + 1;
	port->peer_epoch = 0;
}

void link_train(struct port *port)
{
	uint8_t frame[FRAME_LEN + TRAINING_LEN] = { 1, KIND_TRAINING };

	if (may_train(port)) {
		put(frame + FRAME_LEN, TRAINING_EPOCH, port->epoch);
		put(frame + FRAME_LEN, TRAINING_PEER_EPOCH, port->peer_epoch);
		put(frame + FRAME_LEN, TRAINING_POLLING, !is_up(port));
		if (!is_up(port))
			set_timer(&port->train_at, POLL_MS);
	}
	cable_send(port, frame, sizeof(frame), true);
}

static void answer_soon(struct port *port)
{
	if (sw.now >= port->burst_start + POLL_MS) {
		port->burst_start = sw.now;
		port->burst = 0;
	}
	if (port->burst++ < BURST)
		set_timer(&port->train_at, 0);
	else if (!port->train_at)
		set_timer(&port->train_at, POLL_MS);
}

void link_down(struct port *port)
{
	if (is_up(port)) {
		if (get(port->info, PORT_PHYSICAL) == PHYSICAL_UP)
			put(port->info, PORT_PHYSICAL, PHYSICAL_POLLING);
		put(port->info, PORT_STATE, STATE_DOWN);
		port->counters[LINK_DOWNED]++;
		link_init(port);
		cable_discard(port);
		raise_trap();
	}
	set_timer(&port->train_at, 0);
}

void link_set_carrier(struct port *port, bool carrier)
{
	if (carrier == port->carrier)
		return;
	port->carrier = carrier;
	link_down(port);
}

void link_receive(struct port *port, const uint8_t *training)
{
	bool heard_us = get(training, TRAINING_PEER_EPOCH) == port->epoch;
	bool polling = get(training, TRAINING_POLLING);
	uint32_t epoch = get(training, TRAINING_EPOCH);

	/* A cable may be looped back. */
	if (!may_train(port) || epoch == port->epoch)
		return;

	if (is_up(port) && (epoch != port->peer_epoch || (!polling && !heard_us))) {
		link_down(port);
		heard_us = false;
	}
	port->peer_epoch = epoch;
	if (!epoch)
		return;

	if (!is_up(port) && heard_us) {
		put(port->info, PORT_PHYSICAL, PHYSICAL_UP);
		put(port->info, PORT_STATE, STATE_INIT);
		raise_trap();
	}
	if (polling)
		answer_soon(port);
}
