/* supervisor/secrets/source.h - where a secret's value comes from.
 * Trusts: no symlink or program in a tree that an agent could have written. */
#pragma once

#include "supervisor/config/host_command.h"

struct secret_supply {
    const struct secret *secret;
    char *file; /* free of symlinks */
    struct host_command command;
};

/* Reads and runs nothing yet. Call supply_free whatever the result. */
MUST_USE bool supply_find(struct secret_supply *supply, const struct secret *secret,
                          const struct settings *settings, const struct project *project,
                          struct err *e);
MUST_USE bool supply_fetch(const struct secret_supply *supply, struct buf *value, struct err *e);
void supply_free(struct secret_supply *supply);
