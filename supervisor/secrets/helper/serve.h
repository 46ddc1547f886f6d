/* supervisor/secrets/helper/serve.h - the HTTP server that the sandbox talks to. */
#pragma once

#include "util/base.h"

/* Serves on threads of its own, one for each connection. */
MUST_USE bool serve_start(int listener);
