/* supervisor/gate/judge/connection.h - the judge's part in an allowed connection, which outlives
 * its call: to judge the server name in its TLS hello, and to log its traffic. The gate's thread
 * and the relay's each hold it until they are done. */
#pragma once

#include "supervisor/gate/judge/ask/log_batch.h"

struct connection;

/* *observer must be given to net_connect. The server name is checked only with `by_name`. */
struct connection *connection_new(struct review *review, const struct request *request,
                                  const struct gate_match *match, bool by_name,
                                  struct net_observer **observer);
/* An answer allowed it: its traffic goes to that answer's row, or nowhere if `row` is 0. */
void connection_set_row(struct connection *connection, ticket_t row);
/* A rule allowed it: this writes its row, unless it has one. Until then it counts as unlogged. */
void connection_log(struct connection *connection);
/* The gate's thread is done with it. */
void connection_release(struct connection *connection);
/* When the run ends, writes the rows of the connections that are still being tried. */
void connections_log_all(struct judge *judge);
