/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STORM_H
#define STORM_H

#include <rdma/rdma_cma.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdnoreturn.h>
#include <sys/queue.h>

#define ARRAY_SIZE(a)	(sizeof(a) / sizeof((a)[0]))
#define NS_PER_MS	1000000ULL
#define NS_PER_S	1000000000ULL
#define MAX_MESSAGE	1048576
#define MAX_CONNECTIONS	10000000L
#define TICK_MS		250
#define EXIT_USAGE	2

enum mode {
	MODE_HOLD, MODE_CHURN, MODE_FRESH, MODE_ABANDON, MODE_RECONNECT, NR_MODES
};

static inline double to_ms(uint64_t ns)
{
	return (double)ns / NS_PER_MS;
}

/* options.c */
struct options {
	struct sockaddr_storage local;	/* AF_UNSPEC if not given */
	enum mode mode;
	long port, listeners;
	long processes, connections, window, message, timeout, hold;
	long ack_timeout, rate, reads;
	long backlog, stall, delay, count;
	long retry, restart;
	long wait;
	bool server, no_qp, reject, json, percentiles, list;
	bool job;
};

extern struct options opt;
extern const char *const mode_names[NR_MODES];

void parse_options(int argc, char **argv);

/* hosts.c */
struct host {
	char *name;
	char *origin;	/* where it was named, for messages */
	struct sockaddr_storage addr;
};

extern struct host *hosts;
extern long nr_hosts;

void add_hosts(const char *list, const char *origin);
void add_host_file(const char *path);
void resolve(const char *name, const char *origin, int family,
	     struct sockaddr_storage *addr);
void resolve_hosts(int family);
struct sockaddr *with_port(struct sockaddr_storage *addr, long port);

/* limits.c */
long open_at_once(long peers);
void check_limits(long peers);

/* process.c */
uint64_t now_ns(void);
void sleep_ms(long ms);
noreturn void fatal(const char *format, ...);
void *must_have(void *memory);
void *shared_alloc(size_t count, size_t size);
void supervisor_init(void);
int supervisor_fd(void);
bool spawn(long *group);
int supervise(long timeout_ms);
void wake_supervisor(void);
void wake_children(const long *group);
void stop_children(const long *group);
void reap_children(void);

/* conn.c */
#define STORM_MAGIC	0x53544d31	/* "STM1" */

/* A request's private data, in network order */
struct hello {
	uint32_t magic;
	uint32_t use_qp;
	uint32_t message;
	uint32_t seed;
	uint32_t returning;	/* it replaces one that a restart broke */
};

struct conn {
	struct rdma_cm_id *id;
	struct ibv_mr *mr;
	uint8_t *buffer;	/* a message to send, then one received */
	uint32_t message;	/* the size of each */
	uint32_t seed;
	bool closing;
	bool returning;
	bool counted;		/* towards --restart */
};

struct handlers {
	/* The event is a copy, so the handler may destroy the ID. */
	void (*event)(struct rdma_cm_event *event, const struct hello *hello);
	/* A message arrived or failed. The handler must not call conn_close(). */
	void (*message)(struct conn *conn, enum ibv_wc_status status, bool intact);
};

void conn_init(void);
struct rdma_event_channel *open_channel(const struct handlers *handlers);
void dispatch(struct rdma_event_channel *channel, int timeout_ms);
int conn_prepare(struct conn *conn, bool use_qp, struct rdma_conn_param *param);
int conn_send(struct conn *conn);
void conn_close(struct conn *conn);

/* client.c */
enum phase {
	PHASE_OPEN, PHASE_ADDR, PHASE_ROUTE, PHASE_QP, PHASE_CONNECT,
	PHASE_MESSAGE, PHASE_SETUP, PHASE_OUTAGE, PHASE_DISCONNECT, NR_PHASES
};

enum outcome {
	NOT_STARTED, PENDING, AWAITING_RESTART, UP, DONE,
	/* Failures */
	ADDR_ERROR, ROUTE_ERROR, QP_ERROR, CONNECT_ERROR, UNREACHABLE, REJECTED,
	MESSAGE_ERROR, CORRUPTED, DISCONNECTED, DEVICE_REMOVED, NR_OUTCOMES
};

enum ending { END_COMPLETE, END_TIMEOUT, END_INTERRUPTED, END_KILLED, NR_ENDINGS };

/* One for each connection; only its worker writes it. */
struct result {
	uint64_t phase_ns[NR_PHASES];	/* 0 if the phase did not end */
	uint64_t up_at, down_at;
	enum outcome outcome;
	int status;	/* -errno, a reject reason, or a completion status */
};

struct peer {
	long host;		/* its place in hosts[] */
	struct result *results;
	atomic_ulong progress;	/* connections set up, plus those closed */
	atomic_long busy;	/* connections that have a step left to take */
	atomic_bool given_up;

	/* Only the supervisor uses these. */
	unsigned long seen;
	uint64_t progress_at;
	long started, running;	/* workers */
};

/* Shared by all of a client's processes */
struct run {
	struct peer *peers;
	long nr_peers;
	uint64_t started_at, released_at;
	enum ending ending;
	atomic_long given_up;	/* peers */
	atomic_long waiting;	/* workers that hold all their connections */
	atomic_long settled;	/* connections whose first set-up is over */
	atomic_long refused;	/* tries to reconnect that failed */
	int release[2];		/* a pipe; closing it starts the teardown */
};

/* A client goes no further than the stage that it has been granted. */
enum stage {
	STAGE_STARTING,
	STAGE_READY,
	STAGE_UP,	/* its connections are up, or have failed */
	STAGE_BACK,	/* and are so again, if the server was to restart */
	STAGE_DONE,
};

struct run *client_start(long first_host, long nr_peers);
enum stage client_step(enum stage granted);
void client_stop(enum ending ending);
int run_client(void);

/* link.c */
struct link {
	struct conn conn;	/* first: the handlers get a pointer to it */
	struct lane *lane;
	struct result *result;
	uint64_t began_at, phase_at;
	uint64_t lost_at;
	bool in_flight, busy;
	bool settled;

	STAILQ_ENTRY(link) queued, closing;
};

extern const struct handlers link_handlers;

int resolve_addr(struct rdma_event_channel *channel, struct rdma_cm_id **id,
		 struct link *link);
void end_phase(struct link *link, enum phase phase);
void link_is_up(struct link *link);
void link_start(struct rdma_event_channel *channel, struct link *link);

/* worker.c */
struct lane {
	struct peer *peer;
	struct sockaddr_storage addr;
	long in_flight;
	uint64_t resume_at;	/* 0 unless it pauses */
	uint64_t due_at;	/* of its next connection, with --rate */
	bool listed;

	STAILQ_HEAD(, link) queue;
	STAILQ_ENTRY(lane) turn;
};

void set_in_flight(struct link *link, bool on);
void set_busy(struct link *link, bool on);
void settle(struct link *link);
void drop(struct link *link);
void try_again(struct link *link, bool refused);
void run_worker(struct run *run, struct peer *peers, long nr_peers, long first,
		long count, long port, uint64_t forked_at);

/* server.c */
void server_start(void);
void server_restart(void);
bool server_step(void);
const char *server_device(void);
int run_server(void);

/* retries.c */
#define NR_CM_MESSAGES	5

void retries_start(const char *device);
void count_retries(long *retries);
void print_retries(const long *retries);

/* summary.c */
struct spread {
	long count;
	uint64_t ns[100];	/* the 1st to the 100th percentile */
};

struct failure {
	enum outcome outcome;
	int status;
	long count;
	char cause[16], detail[80];
};

/* The connections from one client to one peer */
struct cell {
	long total, up, done;
	long lost;	/* failed or timed out, as against cut short */
	uint64_t p50_ns, max_ns;
};

enum presence { NEVER_STARTED, DIED, UNFINISHED, REPORTED };

struct summary {
	enum ending ending;
	long total, up, done;
	long refused;
	uint64_t setup_ns, teardown_ns;
	struct spread phases[NR_PHASES];
	struct failure *failures;
	long nr_failures;
	long retries[NR_CM_MESSAGES];
	struct cell *cells;	/* one for each host; a job has a row for each node */
	enum presence *presence;	/* of each node of a job */
};

extern const char *const ending_names[NR_ENDINGS];

int compare_ns(const void *left, const void *right);
long sorted_times(const struct result *results, long total, enum phase phase,
		  uint64_t *ns);
void add_failure(struct summary *summary, const struct failure *failure);
struct result *summarise(const struct run *run, struct summary *summary);

/* peers.c */
bool print_peers(const struct summary *summary);

/* heat.c */
void print_heat_map(const struct summary *summary);

/* report.c */
bool report(const struct summary *summary);

/* place.c */
void add_launcher_hosts(void);
long find_place(void);

/* merge.c */
char *encode_results(const struct run *run);
void merge_start(struct summary *summary);
bool merge_results(struct summary *summary, long node, char *text);
void merge_end(struct summary *summary);

/* control.c */
void control_start(long node);
void control_wait(int fd, int timeout_ms);
void control_set_results(char *text);
enum stage control_step(enum stage reached);
void control_interrupt(void);
int control_verdict(void);
bool control_may_report(void);
enum presence control_presence(long node, char **results);
void control_end(int status);

/* job.c */
int run_job(void);

#endif /* STORM_H */
