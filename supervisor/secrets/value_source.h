/* supervisor/secrets/value_source.h - where a secret's value comes from.
 * Trusts: no symlink or program in a tree that an agent could have written. */
#pragma once

#include "supervisor/config/host_command.h"

struct value_source {
    const struct secret *secret;
    char *file; /* free of symlinks */
    struct host_command command;
};

/* Reads and runs nothing yet. Call value_source_free whatever the result. */
MUST_USE bool value_source_find(struct value_source *source, const struct secret *secret,
                                const struct settings *settings, const struct project *project,
                                struct err *e);
MUST_USE bool value_source_fetch(const struct value_source *source, struct buf *value,
                                 struct err *e);
void value_source_free(struct value_source *source);
