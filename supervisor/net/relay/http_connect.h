/* supervisor/net/relay/http_connect.h - send a CONNECT request to an HTTP proxy, and read its
 * reply.
 * Runs in:  the network thread.
 * Promises: the bytes that follow the reply stay in the socket. */
#pragma once

#include "util/os/loop.h"

struct http_connect;

/* `status` is the proxy's HTTP status, or 0 if it gave no HTTP reply. The callee owns `sock`. */
typedef void http_connect_fn(void *arg, int sock, int status);

/* Takes the non-blocking socket over. `done` is called later, once, unless cancelled first. */
struct http_connect *http_connect_start(struct event_base *base, int sock, const char *request,
                                        http_connect_fn *done, void *arg);
void http_connect_cancel(struct http_connect *http);
