// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Early copies of a request, for links that lose packets.
 *
 * During its first timeout a request may be sent up to three more times. It
 * keeps its slot, and all its usual retries. A destination that is only slow
 * should get none, so a copy waits until the destination has been quiet for
 * twice the usual gap between its answers. Even then only one request is
 * copied, and two more for each copy that is answered.
 *
 * Everything here is protected by the agent's lock.
 */

#include <linux/random.h>

#include "mad_priv.h"

#define MAX_COPIES	3
#define MAX_SPREAD	(2 * HZ)

static bool is_oldest(struct ib_mad_send_wr_private *wr)
{
	return list_is_first(&wr->backoff.list, &wr->fc_dest->backoff.requests);
}

static void end_copies(struct ib_mad_send_wr_private *wr)
{
	if (wr->backoff.copies_left)
		list_del(&wr->backoff.list);
	wr->backoff.copies_left = 0;
}

static unsigned long patience(struct ib_mad_send_wr_private *wr)
{
	return max(msecs_to_jiffies(wr->send_buf.first_timeout_ms),
		   2 * wr->fc_dest->backoff.gap) << wr->send_buf.retries;
}

static void first_send(struct ib_mad_send_wr_private *wr)
{
	struct ib_mad_dest_backoff *dest = &wr->fc_dest->backoff;

	/* A client that asks for few retries gets few copies. */
	wr->backoff.copies_left = min(wr->max_retries / 4, MAX_COPIES);
	if (wr->backoff.copies_left <= 0 || patience(wr) >= wr->timeout) {
		wr->backoff.copies_left = 0;
		return;
	}

	if (list_empty(&dest->requests))
		dest->allowance = 1;
	list_add_tail(&wr->backoff.list, &dest->requests);
	wr->backoff.early = true;
	wr->backoff.first_sent_at = jiffies;
	wr->backoff.due = jiffies + wr->timeout;
	wr->timeout = patience(wr);
}

/*
 * A destination that answers some requests and drops others has a full backlog.
 * Retries that all come together would overflow it again, so part them, once.
 */
static void spread_retries(struct ib_mad_send_wr_private *wr)
{
	u32 range = min_t(unsigned long, wr->timeout / 2, MAX_SPREAD);

	if (wr->backoff.spread || !wr->fc_dest->answers)
		return;
	wr->backoff.spread = true;
	wr->timeout += get_random_u32_inclusive(0, range);
}

/* @wr, which has a destination, goes from its present state to @state. */
void ib_mad_backoff_move(struct ib_mad_send_wr_private *wr,
			 enum ib_mad_state state)
{
	if (state == IB_MAD_STATE_SEND_START) {
		if (!wr->send_buf.first_timeout_ms || wr->backoff.early)
			return;
		if (wr->retries_left == wr->max_retries)
			first_send(wr);
		else
			spread_retries(wr);
	} else if (state != IB_MAD_STATE_WAIT_RESP) {
		ib_mad_backoff_stop(wr);
	}
}

/* From now on @wr has only its usual timeouts. */
void ib_mad_backoff_stop(struct ib_mad_send_wr_private *wr)
{
	end_copies(wr);
	wr->backoff.early = false;
}

/* Call this before answered_at and last_answered move on. */
void ib_mad_backoff_answered(struct ib_mad_send_wr_private *wr)
{
	struct ib_mad_fc *fc = &wr->mad_agent_priv->fc;
	struct ib_mad_fc_dest *dest = wr->fc_dest;
	struct ib_mad_dest_backoff *backoff = &dest->backoff;
	unsigned long gap;

	/*
	 * Time in the destination's queue does not count. After a copy this may
	 * be too little, but a loss never passes for slowness.
	 */
	gap = jiffies - (wr->backoff.arrived ? wr->backoff.first_sent_at :
					       wr->sent_at);
	if (dest->answers)
		gap = min(gap, jiffies - dest->answered_at);
	if (wr->state != IB_MAD_STATE_QUEUED)
		backoff->gap = max(gap, backoff->gap - DIV_ROUND_UP(backoff->gap, 4));

	if (wr->fc_seq > fc->last_answered)
		fc->progress_at = jiffies;
	if (wr->backoff.copies_left && is_oldest(wr))
		backoff->oldest_answered_at = jiffies;
	if (wr->send_buf.retries && !wr->backoff.arrived)
		backoff->allowance += 2;
	else
		backoff->allowance = 1;
}

/* Return: the jiffies until @wr may be copied, or 0 if that is now. */
static unsigned long copy_delay(struct ib_mad_send_wr_private *wr)
{
	struct ib_mad_fc *fc = &wr->mad_agent_priv->fc;
	struct ib_mad_fc_dest *dest = wr->fc_dest;
	unsigned long quiet = jiffies - wr->sent_at;
	unsigned long needed = patience(wr);

	/* Answers to later requests say nothing for the oldest one. */
	if (dest->answers)
		quiet = min(quiet, jiffies - (is_oldest(wr) ?
					      dest->backoff.oldest_answered_at :
					      dest->answered_at));
	/* On a slow link it is behind other destinations' requests too. */
	if (fc->last_answered && wr->fc_seq > fc->last_answered)
		quiet = min(quiet, jiffies - fc->progress_at);
	if (quiet < needed)
		return needed - quiet;

	if (!wr->send_buf.retries && !dest->backoff.allowance)
		return needed;

	/* Its answer may be here already. */
	if (ib_mad_fc_unread(fc))
		return DIV_ROUND_UP(needed, 4);
	return 0;
}

/*
 * @wr's timer has run out.
 * Return: false if that was a usual timeout, true if @wr waits again.
 */
bool ib_mad_backoff_timer(struct ib_mad_send_wr_private *wr)
{
	struct ib_mad_send_buf *buf = &wr->send_buf;
	long left = wr->backoff.due - jiffies;
	unsigned long delay;

	if (!wr->backoff.early)
		return false;

	if (left <= 0) {
		ib_mad_backoff_stop(wr);
		return false;
	}

	delay = wr->backoff.copies_left ? copy_delay(wr) : left;
	if (delay || ib_send_mad(wr)) {
		wr->timeout = min_t(unsigned long, delay ?: patience(wr), left);
		change_mad_state(wr, IB_MAD_STATE_WAIT_RESP);
		return true;
	}

	if (!buf->retries)
		wr->fc_dest->backoff.allowance--;
	buf->retries++;
	if (wr->backoff.copies_left == 1)
		end_copies(wr);
	else
		wr->backoff.copies_left--;
	wr->timeout = min_t(unsigned long, patience(wr), left);
	change_mad_state(wr, IB_MAD_STATE_SEND_START);
	return true;
}

/**
 * ib_mad_arrived - Report that a request has arrived and is being worked on
 * @send_buf: A request that has been posted and not freed
 *
 * Context: Any.
 * Return: true if an early copy may have brought the news. The request then
 * gets no more of them, and otherwise keeps its timeouts.
 */
bool ib_mad_arrived(struct ib_mad_send_buf *send_buf)
{
	struct ib_mad_send_wr_private *wr =
		container_of(send_buf, struct ib_mad_send_wr_private, send_buf);

	guard(spinlock_irqsave)(&wr->mad_agent_priv->lock);

	if (!wr->backoff.early || !send_buf->retries)
		return false;

	/* It is not silent, so its next request need not wait for this one. */
	if (!wr->backoff.arrived)
		ib_mad_fc_credit(&wr->mad_agent_priv->fc, wr->fc_dest);
	wr->backoff.arrived = true;
	end_copies(wr);
	return true;
}
EXPORT_SYMBOL(ib_mad_arrived);
