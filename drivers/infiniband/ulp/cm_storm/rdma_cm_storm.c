// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Connection storms in the manner of a kernel consumer, for tests; see
 * Documentation/infiniband/rxe_firmware.rst.
 */

#include <linux/debugfs.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <linux/nsproxy.h>
#include <rdma/rdma_cm.h>

MODULE_DESCRIPTION("RDMA CM connection storms, for tests");
MODULE_LICENSE("Dual BSD/GPL");

#define STORM_RESOLVE_MS	60000
#define STORM_BACKLOG		1024
#define STORM_CQES		2

/* One open file */
struct storm {
	struct mutex start_lock;	/* keeps the reaper from a new ID */
	struct mutex pd_lock;		/* protects pds and their users */
	struct list_head pds;
	struct work_struct reaper;
	wait_queue_head_t settled;

	spinlock_t lock;		/* protects the rest */
	struct list_head living;
	struct list_head ended;
	bool closing;
	unsigned int pending;		/* of our own connections */
	unsigned int established;
	unsigned int failed;
	unsigned int requests;		/* in their handler now */
	unsigned int peak_requests;
	ktime_t first;
	ktime_t last;
};

struct storm_pd {
	struct list_head list;
	struct ib_pd *pd;
	unsigned int users;
};

/* A listener or a connection. Only storm_reap() destroys one. */
struct storm_id {
	struct storm *storm;
	struct rdma_cm_id *id;
	u8 reads;
	bool active;

	/* Protected by the session's lock */
	struct list_head list;
	bool connecting;
	bool ended;

	/* Protected by the ID's handler lock */
	struct storm_pd *pd;
	struct ib_cq *cq;
	bool reaped;
};

static struct dentry *storm_file;

static struct storm_pd *storm_get_pd(struct storm *storm, struct ib_device *dev)
{
	struct storm_pd *spd;
	struct ib_pd *pd;

	guard(mutex)(&storm->pd_lock);
	list_for_each_entry(spd, &storm->pds, list) {
		if (spd->pd->device == dev) {
			spd->users++;
			return spd;
		}
	}

	pd = ib_alloc_pd(dev, 0);
	if (IS_ERR(pd))
		return NULL;
	spd = kzalloc_obj(*spd);
	if (!spd) {
		ib_dealloc_pd(pd);
		return NULL;
	}
	spd->pd = pd;
	spd->users = 1;
	list_add(&spd->list, &storm->pds);
	return spd;
}

static void storm_put_pd(struct storm *storm, struct storm_pd *spd)
{
	guard(mutex)(&storm->pd_lock);
	if (--spd->users)
		return;

	list_del(&spd->list);
	ib_dealloc_pd(spd->pd);
	kfree(spd);
}

static int storm_create_qp(struct storm_id *sid)
{
	struct ib_qp_init_attr attr = {
		.qp_type = IB_QPT_RC,
		.cap.max_send_wr = 1,
		.cap.max_recv_wr = 1,
		.cap.max_send_sge = 1,
		.cap.max_recv_sge = 1,
	};
	struct ib_cq *cq;

	sid->pd = storm_get_pd(sid->storm, sid->id->device);
	if (!sid->pd)
		return -ENOMEM;

	cq = ib_cq_pool_get(sid->id->device, STORM_CQES, -1, IB_POLL_WORKQUEUE);
	if (IS_ERR(cq))
		return PTR_ERR(cq);
	sid->cq = cq;

	attr.send_cq = cq;
	attr.recv_cq = cq;
	return rdma_create_qp(sid->id, sid->pd->pd, &attr);
}

static struct storm_id *storm_next_ended(struct storm *storm)
{
	struct storm_id *sid;

	guard(mutex)(&storm->start_lock);
	guard(spinlock)(&storm->lock);
	sid = list_first_entry_or_null(&storm->ended, struct storm_id, list);
	if (sid)
		list_del(&sid->list);
	return sid;
}

static void storm_reap(struct work_struct *work)
{
	struct storm *storm = container_of(work, struct storm, reaper);
	struct storm_id *sid;

	while ((sid = storm_next_ended(storm))) {
		/* The ID goes last, as a device's removal waits only for it. */
		rdma_lock_handler(sid->id);
		sid->reaped = true;
		if (sid->id->qp)
			rdma_destroy_qp(sid->id);
		if (sid->cq)
			ib_cq_pool_put(sid->cq, STORM_CQES);
		if (sid->pd)
			storm_put_pd(storm, sid->pd);
		rdma_unlock_handler(sid->id);

		rdma_destroy_id(sid->id);
		kfree(sid);
	}
}

static void storm_settle(struct storm_id *sid, unsigned int *outcomes)
{
	struct storm *storm = sid->storm;

	lockdep_assert_held(&storm->lock);

	if (!sid->connecting)
		return;
	sid->connecting = false;
	++*outcomes;
	storm->last = ktime_get();
	if (sid->active && !--storm->pending)
		wake_up(&storm->settled);
}

static void storm_end(struct storm_id *sid)
{
	struct storm *storm = sid->storm;

	lockdep_assert_held(&storm->lock);

	if (sid->ended)
		return;
	sid->ended = true;
	storm_settle(sid, &storm->failed);
	list_move_tail(&sid->list, &storm->ended);
	queue_work(system_dfl_wq, &storm->reaper);
}

/* Return: false if the session is being closed. */
static bool storm_add(struct storm_id *sid)
{
	struct storm *storm = sid->storm;

	guard(spinlock)(&storm->lock);
	if (storm->closing)
		return false;

	list_add_tail(&sid->list, &storm->living);
	if (sid->active) {
		storm->pending++;
		storm->first = storm->first ?: ktime_get();
	}
	return true;
}

static int storm_establish(struct storm_id *sid)
{
	struct rdma_conn_param param = {
		.responder_resources = sid->reads,
		.initiator_depth = sid->reads,
		.retry_count = 7,
	};
	int ret;

	ret = storm_create_qp(sid);
	if (ret)
		return ret;
	return sid->active ? rdma_connect_locked(sid->id, &param) :
			     rdma_accept(sid->id, &param);
}

static int storm_request(struct storm *storm, struct rdma_cm_id *id,
			 struct rdma_cm_event *event)
{
	struct storm_id *sid = kzalloc_obj(*sid);
	int ret;

	if (!sid)
		return -ENOMEM;
	sid->storm = storm;
	sid->id = id;
	sid->reads = min(event->param.conn.responder_resources,
			 event->param.conn.initiator_depth);
	sid->connecting = true;
	if (!storm_add(sid)) {
		kfree(sid);
		return -ECONNREFUSED;
	}
	id->context = sid;

	scoped_guard(spinlock, &storm->lock) {
		storm->requests++;
		storm->peak_requests = max(storm->peak_requests,
					   storm->requests);
	}
	ret = storm_establish(sid);

	guard(spinlock)(&storm->lock);
	storm->requests--;
	if (ret)
		storm_end(sid);
	return 0;
}

static int storm_handler(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct storm_id *sid = id->context;
	struct storm *storm = sid->storm;

	/* This comes on a new ID, with its listener's context. */
	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return storm_request(storm, id, event);
	if (sid->reaped)
		return 0;

	switch (event->event) {
	case RDMA_CM_EVENT_ADDR_RESOLVED:
		if (!rdma_resolve_route(id, STORM_RESOLVE_MS))
			return 0;
		break;
	case RDMA_CM_EVENT_ROUTE_RESOLVED:
		if (!storm_establish(sid))
			return 0;
		break;
	case RDMA_CM_EVENT_ESTABLISHED:
		scoped_guard(spinlock, &storm->lock)
			storm_settle(sid, &storm->established);
		return 0;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		return 0;
	default:
		break;
	}

	scoped_guard(spinlock, &storm->lock)
		storm_end(sid);
	return 0;
}

static struct storm_id *storm_new_id(struct storm *storm, bool active)
{
	struct storm_id *sid = kzalloc_obj(*sid);

	lockdep_assert_held(&storm->start_lock);

	if (!sid)
		return NULL;
	sid->id = rdma_create_id(current->nsproxy->net_ns, storm_handler, sid,
				 RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(sid->id)) {
		kfree(sid);
		return NULL;
	}
	sid->storm = storm;
	sid->active = active;
	sid->connecting = active;
	/* The file cannot be closed during a write. */
	storm_add(sid);
	return sid;
}

/* End the ID if @ret is an error. */
static int storm_check(struct storm_id *sid, int ret)
{
	if (ret) {
		scoped_guard(spinlock, &sid->storm->lock)
			storm_end(sid);
	}
	return ret;
}

static int storm_parse(const char *address, const char *port,
		       struct sockaddr_storage *addr)
{
	memset(addr, 0, sizeof(*addr));
	return inet_pton_with_scope(current->nsproxy->net_ns, AF_UNSPEC,
				    address, port, addr);
}

static int storm_listen(struct storm *storm, int argc, char **argv)
{
	bool parallel = argc == 4 && !strcmp(argv[3], "parallel");
	struct sockaddr_storage addr;
	struct storm_id *sid;
	int ret;

	if (argc != 3 + parallel || storm_parse(argv[1], argv[2], &addr))
		return -EINVAL;

	sid = storm_new_id(storm, false);
	if (!sid)
		return -ENOMEM;
	if (parallel)
		rdma_set_parallel_requests(sid->id);
	ret = rdma_bind_addr(sid->id, (struct sockaddr *)&addr) ?:
	      rdma_listen(sid->id, STORM_BACKLOG);
	return storm_check(sid, ret);
}

static int storm_connect(struct storm *storm, int argc, char **argv)
{
	struct sockaddr_storage src, dst;
	struct storm_id *sid;
	u8 reads = 1;
	u16 count;
	int ret;

	if (argc < 5 || argc > 6 || storm_parse(argv[1], NULL, &src) ||
	    storm_parse(argv[2], argv[3], &dst) ||
	    kstrtou16(argv[4], 10, &count) ||
	    (argc == 6 && kstrtou8(argv[5], 10, &reads)))
		return -EINVAL;

	while (count--) {
		sid = storm_new_id(storm, true);
		if (!sid)
			return -ENOMEM;
		sid->reads = reads;
		ret = rdma_resolve_addr(sid->id,
					inet_addr_is_any(&src) ? NULL :
					(struct sockaddr *)&src,
					(struct sockaddr *)&dst,
					STORM_RESOLVE_MS);
		if (storm_check(sid, ret))
			return ret;
	}
	return 0;
}

static ssize_t storm_write(struct file *file, const char __user *buf,
			   size_t len, loff_t *pos)
{
	struct storm *storm = file->private_data;
	int argc, ret = -EINVAL;
	char **argv;
	char *line;

	if (len >= PAGE_SIZE)
		return -EINVAL;
	line = memdup_user_nul(buf, len);
	if (IS_ERR(line))
		return PTR_ERR(line);
	argv = argv_split(GFP_KERNEL, line, &argc);
	kfree(line);
	if (!argv)
		return -ENOMEM;

	mutex_lock(&storm->start_lock);
	if (argc && !strcmp(argv[0], "listen"))
		ret = storm_listen(storm, argc, argv);
	else if (argc && !strcmp(argv[0], "connect"))
		ret = storm_connect(storm, argc, argv);
	mutex_unlock(&storm->start_lock);
	argv_free(argv);
	return ret ?: len;
}

static ssize_t storm_read(struct file *file, char __user *buf, size_t len,
			  loff_t *pos)
{
	struct storm *storm = file->private_data;
	loff_t from = 0;
	char line[128];
	int n;

	if (wait_event_interruptible(storm->settled, !READ_ONCE(storm->pending)))
		return -ERESTARTSYS;

	scoped_guard(spinlock, &storm->lock)
		n = scnprintf(line, sizeof(line),
			      "{\"established\": %u, \"failed\": %u, \"us\": %lld, \"peak_requests\": %u}\n",
			      storm->established, storm->failed,
			      storm->first ?
			      ktime_us_delta(storm->last, storm->first) : 0,
			      storm->peak_requests);
	if (len < n)
		return -EINVAL;
	return simple_read_from_buffer(buf, len, &from, line, n);
}

static int storm_open(struct inode *inode, struct file *file)
{
	struct storm *storm = kzalloc_obj(*storm);

	if (!storm)
		return -ENOMEM;
	mutex_init(&storm->start_lock);
	mutex_init(&storm->pd_lock);
	INIT_LIST_HEAD(&storm->pds);
	INIT_WORK(&storm->reaper, storm_reap);
	init_waitqueue_head(&storm->settled);
	spin_lock_init(&storm->lock);
	INIT_LIST_HEAD(&storm->living);
	INIT_LIST_HEAD(&storm->ended);
	file->private_data = storm;
	return stream_open(inode, file);
}

static int storm_release(struct inode *inode, struct file *file)
{
	struct storm *storm = file->private_data;
	struct storm_id *sid, *next;

	scoped_guard(spinlock, &storm->lock) {
		storm->closing = true;
		list_for_each_entry_safe(sid, next, &storm->living, list)
			storm_end(sid);
	}
	flush_work(&storm->reaper);
	mutex_destroy(&storm->pd_lock);
	mutex_destroy(&storm->start_lock);
	kfree(storm);
	return 0;
}

static const struct file_operations storm_fops = {
	.owner = THIS_MODULE,
	.open = storm_open,
	.release = storm_release,
	.read = storm_read,
	.write = storm_write,
};

static int __init storm_init(void)
{
	storm_file = debugfs_create_file(KBUILD_MODNAME, 0600, NULL, NULL,
					 &storm_fops);
	return 0;
}

static void __exit storm_exit(void)
{
	debugfs_remove(storm_file);
}

module_init(storm_init);
module_exit(storm_exit);
