/* supervisor/gate/broker/connection.h - the gate's part in a connection that outlives its call:
 * judge its TLS server name, and record its traffic. The gate and the network thread each hold it.
 */
#pragma once

#include "supervisor/gate/call/call.h"

struct connection;

struct connection *connection_new(struct call *call, const struct net_route *route);
/* For net_connect, which must be given it. */
struct net_observer *connection_observer(struct connection *connection);
/* The row that gets the traffic, even if the connection has ended by now. 0 does nothing. */
void connection_set_row(struct connection *connection, ticket_t row);
/* The gate is done with it. */
void connection_release(struct connection *connection);
