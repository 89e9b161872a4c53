// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Flow control of requests, so that their responses fit the receive queue.
 *
 * An agent has a window of requests outstanding, and the others wait for it in
 * the order of their posting. Requests that get no answer hold their slots until
 * they time out, so a few dead nodes can fill the window for minutes.
 *
 * A client that names destinations therefore gets a way past that queue. A
 * destination may have one request outstanding beside the window, and one more
 * for each that it answers. It loses that credit when it lets a request time
 * out, and then shares the window with the other silent ones. No destination
 * has more than a window outstanding in all.
 *
 * Those extra requests go through lanes: one for the first of a destination that
 * has answered, one for the first of a stranger, and one for any more. A lane has
 * a limit too, but forgets the unanswered requests in it at every tick. So silence
 * delays a lane by a tick, not by a timeout. A request that takes a lane keeps its
 * place in the line for the window, and so loses nothing if it is repeated.
 *
 * The third lane only replaces requests that later ones have overtaken. While
 * answers come in order, the window is full because the path is slow, and more
 * requests would overflow its queues.
 *
 * Everything here is protected by the agent's lock.
 */

#include <linux/slab.h>

#include "mad_priv.h"

#define FC_TICK		DIV_ROUND_UP(HZ, 50)
/* The most destinations that are remembered while they have no requests */
#define FC_MAX_IDLE	1024

static struct ib_mad_agent_private *fc_agent(struct ib_mad_fc *fc)
{
	return container_of(fc, struct ib_mad_agent_private, fc);
}

void ib_mad_fc_init(struct ib_mad_fc *fc, unsigned int window,
		    work_func_t send_backlog)
{
	fc->window = window;
	fc->dests = RB_ROOT;
	fc->next_tick = jiffies;
	fc->known.limit = DIV_ROUND_UP(window, 2);
	fc->strangers.limit = DIV_ROUND_UP(window, 4);
	fc->more.limit = DIV_ROUND_UP(window, 2);
	INIT_LIST_HEAD(&fc->more.waiting);
	INIT_LIST_HEAD(&fc->known.waiting);
	INIT_LIST_HEAD(&fc->strangers.waiting);
	INIT_LIST_HEAD(&fc->line);
	INIT_LIST_HEAD(&fc->idle);
	INIT_DELAYED_WORK(&fc->work, send_backlog);
}

/* The agent has no request left. */
void ib_mad_fc_cleanup(struct ib_mad_fc *fc)
{
	struct ib_mad_fc_dest *dest, *next;

	list_for_each_entry_safe(dest, next, &fc->idle, turn)
		kfree(dest);
}

static int dest_cmp(const void *key, const struct rb_node *node)
{
	return memcmp(key, &rb_entry(node, struct ib_mad_fc_dest, node)->key,
		      sizeof(struct ib_mad_dest));
}

static bool dest_less(struct rb_node *a, const struct rb_node *b)
{
	return dest_cmp(&rb_entry(a, struct ib_mad_fc_dest, node)->key, b) < 0;
}

/* A request without a record only waits for the window. */
static struct ib_mad_fc_dest *dest_get(struct ib_mad_fc *fc,
				       const struct ib_mad_dest *key)
{
	struct ib_mad_fc_dest *dest;

	if (!key->addr.global.subnet_prefix && !key->addr.global.interface_id)
		return NULL;

	dest = rb_entry_safe(rb_find(key, &fc->dests, dest_cmp),
			     struct ib_mad_fc_dest, node);
	if (!dest) {
		dest = kzalloc_obj(*dest, GFP_ATOMIC | __GFP_NOWARN);
		if (!dest)
			return NULL;
		INIT_LIST_HEAD(&dest->backlog);
		INIT_LIST_HEAD(&dest->turn);
		INIT_LIST_HEAD(&dest->backoff.requests);
		dest->backoff.oldest_answered_at = jiffies;
		dest->key = *key;
		rb_add(&dest->node, &fc->dests, dest_less);
	} else if (!dest->requests) {
		list_del_init(&dest->turn);
		fc->nr_idle--;
		dest->credit = 0;
	}

	/* A new request may find out whether the destination is back. */
	if (!dest->outstanding && !dest->credit)
		dest->credit = 1;
	dest->requests++;
	return dest;
}

static void dest_put(struct ib_mad_fc *fc, struct ib_mad_fc_dest *dest)
{
	if (--dest->requests)
		return;

	if (dest->answers) {
		list_add_tail(&dest->turn, &fc->idle);
		if (++fc->nr_idle <= FC_MAX_IDLE)
			return;
		dest = list_first_entry(&fc->idle, struct ib_mad_fc_dest, turn);
		list_del(&dest->turn);
		fc->nr_idle--;
	}
	rb_erase(&dest->node, &fc->dests);
	kfree(dest);
}

/* Return: the lane in which @dest may send another request, if any. */
static struct ib_mad_fc_lane *dest_lane(struct ib_mad_fc *fc,
					const struct ib_mad_fc_dest *dest)
{
	if (dest->extra >= dest->credit || dest->outstanding >= fc->window)
		return NULL;
	if (dest->extra)
		return &fc->more;
	return dest->answers ? &fc->known : &fc->strangers;
}

/* Only an answer opens a lane that is closed. */
static bool lane_is_closed(struct ib_mad_fc *fc, struct ib_mad_fc_lane *lane)
{
	return lane == &fc->more && fc->last_sent - fc->last_answered >= fc->window;
}

/* Keep @dest in line for as long as it has use for a lane. */
static void dest_line_up(struct ib_mad_fc *fc, struct ib_mad_fc_dest *dest)
{
	struct ib_mad_fc_lane *lane =
		list_empty(&dest->backlog) ? NULL : dest_lane(fc, dest);

	if (lane == dest->lane)
		return;
	dest->lane = lane;
	list_del_init(&dest->turn);
	if (lane)
		list_add_tail(&dest->turn, &lane->waiting);
}

static bool window_has_room(struct ib_mad_fc *fc,
			    const struct ib_mad_fc_dest *dest)
{
	return fc->outstanding < fc->window &&
	       (!dest || dest->outstanding < fc->window);
}

/* Return: the responses that have arrived, but that the client has not seen. */
unsigned int ib_mad_fc_unread(struct ib_mad_fc *fc)
{
	const atomic_t *unread = READ_ONCE(fc_agent(fc)->agent.unread);

	return unread ? atomic_read(unread) : 0;
}

static void tick(struct ib_mad_fc *fc)
{
	if (time_in_range_open(jiffies, fc->next_tick - FC_TICK, fc->next_tick))
		return;
	fc->next_tick = jiffies + FC_TICK;

	/*
	 * If the client is behind, the silence is our own, and more requests
	 * would only time out. One destination cannot cause that by itself.
	 */
	if (ib_mad_fc_unread(fc) > fc->window + fc->window / 2)
		return;

	fc->known.used = 0;
	fc->strangers.used = 0;
	fc->more.used = 0;
	fc->epoch++;
}

static void wait_for_tick(struct ib_mad_fc *fc)
{
	queue_delayed_work(fc_agent(fc)->qp_info->port_priv->wq, &fc->work,
			   FC_TICK);
}

/*
 * Put a new request under flow control, until it reaches IB_MAD_STATE_DONE.
 * Return: true if it may be sent now, false if it must be queued.
 */
bool ib_mad_fc_admit(struct ib_mad_send_wr_private *wr)
{
	struct ib_mad_agent_private *agent = wr->mad_agent_priv;
	struct ib_mad_fc *fc = &agent->fc;
	struct ib_mad_fc_dest *dest;
	struct ib_mad_fc_lane *lane;

	lockdep_assert_held(&agent->lock);

	dest = dest_get(fc, &wr->send_buf.dest);
	wr->fc_dest = dest;
	INIT_LIST_HEAD(&wr->fc_place);
	if (!fc->window ||
	    (list_empty(&agent->backlog_list) && window_has_room(fc, dest)))
		return true;

	lane = dest ? dest_lane(fc, dest) : NULL;
	if (!lane || lane_is_closed(fc, lane))
		return false;

	tick(fc);
	if (lane->used < lane->limit && list_empty(&lane->waiting)) {
		wr->fc_lane = lane;
		return true;
	}
	wait_for_tick(fc);
	return false;
}

static struct ib_mad_send_wr_private *lane_next(struct ib_mad_fc *fc,
						struct ib_mad_fc_lane *lane)
{
	struct ib_mad_send_wr_private *wr;
	struct ib_mad_fc_dest *dest;

	if (list_empty(&lane->waiting) || lane_is_closed(fc, lane))
		return NULL;

	tick(fc);
	if (lane->used >= lane->limit) {
		wait_for_tick(fc);
		return NULL;
	}

	dest = list_first_entry(&lane->waiting, struct ib_mad_fc_dest, turn);
	list_move_tail(&dest->turn, &lane->waiting);
	wr = list_first_entry(&dest->backlog, typeof(*wr), fc_list);
	wr->fc_lane = lane;
	return wr;
}

/* Return: a queued request that the caller must send, if any has room. */
struct ib_mad_send_wr_private *ib_mad_fc_next(struct ib_mad_fc *fc)
{
	struct ib_mad_send_wr_private *wr, *next;

	list_for_each_entry_safe(wr, next, &fc->line, fc_place) {
		if (!window_has_room(fc, wr->fc_lane ? NULL : wr->fc_dest))
			break;
		if (!wr->fc_lane)
			return wr;
		/* It has been sent already. A retry of it will be first. */
		list_del_init(&wr->fc_place);
	}

	return lane_next(fc, &fc->known) ?: lane_next(fc, &fc->strangers) ?:
	       lane_next(fc, &fc->more);
}

/* Have the backlog looked at soon, from a context that may call the client. */
void ib_mad_fc_kick(struct ib_mad_fc *fc)
{
	struct ib_mad_agent_private *agent = fc_agent(fc);

	if (!list_empty(&agent->backlog_list))
		mod_delayed_work(agent->qp_info->port_priv->wq, &fc->work, 0);
}

/* Let @dest send one more request beside the window. */
void ib_mad_fc_credit(struct ib_mad_fc *fc, struct ib_mad_fc_dest *dest)
{
	dest->credit = min(dest->credit + 1, fc->window);
	dest_line_up(fc, dest);
	ib_mad_fc_kick(fc);
}

static bool is_outstanding(enum ib_mad_state state)
{
	return state == IB_MAD_STATE_SEND_START ||
	       state == IB_MAD_STATE_WAIT_RESP;
}

static void take_slot(struct ib_mad_fc *fc, struct ib_mad_send_wr_private *wr)
{
	wr->fc_seq = ++fc->last_sent;
	if (wr->fc_dest)
		wr->fc_dest->outstanding++;

	if (!wr->fc_lane) {
		fc->outstanding++;
		return;
	}
	wr->fc_dest->extra++;
	wr->fc_lane->used++;
	wr->fc_epoch = fc->epoch;
}

static void give_slot(struct ib_mad_fc *fc, struct ib_mad_send_wr_private *wr)
{
	if (wr->fc_dest)
		wr->fc_dest->outstanding--;

	if (!wr->fc_lane) {
		fc->outstanding--;
		return;
	}
	wr->fc_dest->extra--;
	if (wr->fc_epoch == fc->epoch)
		wr->fc_lane->used--;
	wr->fc_lane = NULL;
}

static void keep_place(struct ib_mad_fc *fc, struct ib_mad_send_wr_private *wr,
		       enum ib_mad_state state)
{
	if (state != IB_MAD_STATE_QUEUED &&
	    !(wr->fc_lane && is_outstanding(state)))
		list_del_init(&wr->fc_place);
	else if (wr->state == IB_MAD_STATE_INIT || !wr->fc_lane)
		list_move_tail(&wr->fc_place, &fc->line);
	else if (state == IB_MAD_STATE_QUEUED && list_empty(&wr->fc_place))
		list_add(&wr->fc_place, &fc->line);
}

/* Account for @wr going from its present state to @state. */
void ib_mad_fc_move(struct ib_mad_send_wr_private *wr, enum ib_mad_state state)
{
	struct ib_mad_fc *fc = &wr->mad_agent_priv->fc;
	struct ib_mad_fc_dest *dest = wr->fc_dest;

	if (!wr->is_solicited_fc || state == IB_MAD_STATE_INIT)
		return;
	lockdep_assert_held(&wr->mad_agent_priv->lock);

	keep_place(fc, wr, state);
	if (is_outstanding(state) && !is_outstanding(wr->state))
		take_slot(fc, wr);
	else if (!is_outstanding(state) && is_outstanding(wr->state))
		give_slot(fc, wr);
	if (!dest)
		return;

	ib_mad_backoff_move(wr, state);
	if (state == IB_MAD_STATE_SEND_START)
		wr->sent_at = jiffies;
	if (wr->state == IB_MAD_STATE_QUEUED)
		list_del(&wr->fc_list);
	if (state == IB_MAD_STATE_QUEUED)
		list_add_tail(&wr->fc_list, &dest->backlog);
	dest_line_up(fc, dest);

	if (state == IB_MAD_STATE_DONE) {
		wr->fc_dest = NULL;
		dest_put(fc, dest);
	}
}

/*
 * @wr has had no answer in its time.
 * Return: true if a retry must queue for the window, false if it keeps its slot.
 */
bool ib_mad_fc_timed_out(struct ib_mad_send_wr_private *wr)
{
	struct ib_mad_fc_dest *dest = wr->fc_dest;

	if (dest && (!dest->answers ||
		     time_before(dest->answered_at, wr->sent_at))) {
		dest->answers = false;
		dest->credit = 0;
		dest_line_up(&wr->mad_agent_priv->fc, dest);
	}

	return wr->is_solicited_fc &&
	       (wr->fc_lane || !list_empty(&wr->mad_agent_priv->backlog_list));
}

/**
 * ib_mad_answered - Report that a request's destination has answered it
 * @send_buf: A request that has been posted and not freed
 *
 * For a client that matches answers to requests by itself. It must go on to
 * cancel the request.
 *
 * Context: Any.
 */
void ib_mad_answered(struct ib_mad_send_buf *send_buf)
{
	struct ib_mad_send_wr_private *wr =
		container_of(send_buf, struct ib_mad_send_wr_private, send_buf);
	struct ib_mad_fc *fc = &wr->mad_agent_priv->fc;
	struct ib_mad_fc_dest *dest;

	guard(spinlock_irqsave)(&wr->mad_agent_priv->lock);

	dest = wr->fc_dest;
	if (!dest)
		return;

	ib_mad_backoff_answered(wr);
	dest->answers = true;
	dest->answered_at = jiffies;
	fc->last_answered = max(fc->last_answered, wr->fc_seq);
	dest->credit = min(dest->credit + 1, fc->window);
	dest_line_up(fc, dest);
}
EXPORT_SYMBOL(ib_mad_answered);
