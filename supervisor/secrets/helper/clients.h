/* supervisor/secrets/helper/clients.h - serve agentsup-client, by client_wire.h.
 * Trusts:   no byte or descriptor of a client's.
 * Promises: no byte of a push reaches the remote before its refs have been judged, and nothing is
 *           signed but a commit or a tag of the person's. */
#pragma once

#include "util/base.h"

/* Serves on threads of its own, one for each client. */
MUST_USE bool clients_start(int listener);
