/* supervisor/secrets/helper/confine.h - give up all that agentsup-keys does not need.
 * Promises: code that takes the helper over has the keys that it holds, and the network. It can
 * write no file, read none of the person's, start or signal no process, and reach no unix socket,
 *           such as an ssh-agent's. */
#pragma once

#include "util/base.h"

/* Call it after keyring_load, and before any thread exists. */
MUST_USE bool confine(void);
