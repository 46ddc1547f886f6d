/* supervisor/secrets/helper/serve.h - the HTTP server that the sandbox talks to. It checks
 * each request, has a route of exchange.h examine it, and passes it to upstream.h.
 * Trusts: no byte of a request. */
#pragma once

#include "util/base.h"

/* Serves on threads of its own, one for each connection. */
MUST_USE bool serve_start(int listener, bool for_gh);
