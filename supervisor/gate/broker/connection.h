/* supervisor/gate/broker/connection.h - the gate's part in a connection that outlives its call:
 * judge its TLS server name, and record its traffic. The gate and the network thread each hold it.
 */
#pragma once

#include "supervisor/gate/call/call.h"

struct passage;

struct passage *passage_new(struct call *call, const struct net_route *route);
/* For net_connect, which must be given it. */
struct net_observer *passage_observer(struct passage *passage);
/* The row that gets the traffic, even if the connection has ended by now. 0 does nothing. */
void passage_set_row(struct passage *passage, ticket_t row);
/* The gate is done with it. */
void passage_release(struct passage *passage);
