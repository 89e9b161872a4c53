/* SPDX-License-Identifier: GPL-2.0 */
/*
 * rdma-cm IDs without QPs, by plain writes to ucma. librdmacm would hide the
 * kernel's numbers for the IDs, and would cost more than the kernel does.
 */
#ifndef CM_UCMA_H
#define CM_UCMA_H

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>
#include <rdma/rdma_user_cm.h>

/* The uAPI headers lack enum rdma_cm_event_type. */
enum {
	EVENT_ADDR_RESOLVED,
	EVENT_ADDR_ERROR,
	EVENT_ROUTE_RESOLVED,
	EVENT_ROUTE_ERROR,
	EVENT_CONNECT_REQUEST,
	EVENT_CONNECT_RESPONSE,
	EVENT_CONNECT_ERROR,
	EVENT_UNREACHABLE,
	EVENT_REJECTED,
	EVENT_ESTABLISHED,
};

/* Returns 0 or an errno. */
static inline int ucma_write(int fd, uint32_t command, const void *in, size_t length)
{
	struct {
		struct rdma_ucm_cmd_hdr hdr;
		uint8_t body[512];
	} buf = { { command, length, sizeof(struct rdma_ucm_event_resp) } };

	memcpy(buf.body, in, length);
	return write(fd, &buf, sizeof(buf.hdr) + length) < 0 ? errno : 0;
}

static inline void ucma_must(const char *what, int error)
{
	if (error)
		errx(2, "%s: %s", what, strerror(error));
}

#define UCMA_TRY(fd, name, in) ({					\
	typeof(in) body = (in);						\
									\
	ucma_write(fd, RDMA_USER_CM_CMD_##name, body, sizeof(*body));	\
})
#define UCMA(fd, name, in)	ucma_must(#name, UCMA_TRY(fd, name, in))

static inline int ucma_open(void)
{
	int fd = open("/dev/infiniband/rdma_cm", O_RDWR | O_NONBLOCK);

	if (fd < 0)
		err(2, "/dev/infiniband/rdma_cm");
	return fd;
}

/* The ID's events carry @uid, which must not be 0. */
static inline uint32_t ucma_create(int fd, uint64_t uid)
{
	struct rdma_ucm_create_id_resp resp = {};
	struct rdma_ucm_create_id in = {
		.uid = uid, .response = (uintptr_t)&resp, .ps = RDMA_PS_TCP,
	};

	UCMA(fd, CREATE_ID, &in);
	return resp.id;
}

/* Returns 0 or an errno. */
static inline int ucma_destroy(int fd, uint32_t id)
{
	struct rdma_ucm_destroy_id_resp resp;
	struct rdma_ucm_destroy_id in = { .response = (uintptr_t)&resp, .id = id };

	return UCMA_TRY(fd, DESTROY_ID, &in);
}

static inline void put_sockaddr(void *to, uint32_t addr, uint16_t port)
{
	struct sockaddr_in sin = { AF_INET, htons(port), { htonl(addr) } };

	memcpy(to, &sin, sizeof(sin));
}

static inline uint32_t ucma_listen(int fd, uint64_t uid, uint32_t addr, uint16_t port)
{
	struct rdma_ucm_bind_ip bind = { .id = ucma_create(fd, uid) };
	struct rdma_ucm_listen listen = { .id = bind.id, .backlog = 1024 };

	put_sockaddr(&bind.addr, addr, port);
	UCMA(fd, BIND_IP, &bind);
	UCMA(fd, LISTEN, &listen);
	return bind.id;
}

static inline void ucma_resolve_addr(int fd, uint32_t id, uint32_t addr, uint16_t port)
{
	struct rdma_ucm_resolve_ip in = { .id = id, .timeout_ms = 2000 };

	put_sockaddr(&in.dst_addr, addr, port);
	UCMA(fd, RESOLVE_IP, &in);
}

static inline void ucma_resolve_route(int fd, uint32_t id)
{
	struct rdma_ucm_resolve_route in = { .id = id, .timeout_ms = 2000 };

	UCMA(fd, RESOLVE_ROUTE, &in);
}

static inline void ucma_connect(int fd, uint32_t id, uint64_t data)
{
	struct rdma_ucm_connect in = {
		.id = id,
		.conn_param = { .qp_num = 0x100 + id, .private_data_len = 8, .valid = 1 },
	};

	memcpy(in.conn_param.private_data, &data, sizeof(data));
	UCMA(fd, CONNECT, &in);
}

/* This sends the RTU after EVENT_CONNECT_RESPONSE. */
static inline void ucma_establish(int fd, uint32_t id)
{
	struct rdma_ucm_accept in = { .id = id };

	UCMA(fd, ACCEPT, &in);
}

static inline void ucma_accept(int fd, uint32_t id, uint64_t uid)
{
	struct rdma_ucm_accept in = {
		.uid = uid, .id = id, .conn_param = { .qp_num = 0x100 + id, .valid = 1 },
	};

	UCMA(fd, ACCEPT, &in);
}

static inline void ucma_reject(int fd, uint32_t id)
{
	struct rdma_ucm_reject in = { .id = id };

	UCMA(fd, REJECT, &in);
}

static inline void ucma_migrate(int from, uint32_t id, int to)
{
	struct rdma_ucm_migrate_resp resp;
	struct rdma_ucm_migrate_id in = { .response = (uintptr_t)&resp, .id = id, .fd = from };

	UCMA(to, MIGRATE_ID, &in);
}

/* Returns false if no event is waiting. */
static inline bool ucma_event(int fd, struct rdma_ucm_event_resp *event)
{
	struct rdma_ucm_get_event in = { .response = (uintptr_t)event };
	int error = UCMA_TRY(fd, GET_EVENT, &in);

	if (error == EAGAIN)
		return false;
	ucma_must("GET_EVENT", error);
	return true;
}

#endif /* CM_UCMA_H */
