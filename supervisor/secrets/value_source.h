/* supervisor/secrets/value_source.h - find and read a secret's value: a variable, a file or
 * the output of a command.
 * Trusts: no symlink or program in a tree that an agent could have written. */
#pragma once

#include "supervisor/config/host_command.h"

struct value_source {
    const struct secret *secret;
    char *file;                  /* for SECRET_FILE: its path, free of symlinks */
    struct host_command command; /* for SECRET_COMMAND */
};

/* Check the source, without reading or running it. Call value_source_free whatever the result. */
MUST_USE bool value_source_find(struct value_source *source, const struct secret *secret,
                                const struct settings *settings, const struct project *project,
                                struct err *e);
MUST_USE bool value_source_fetch(const struct value_source *source, struct buf *value,
                                 struct err *e);
void value_source_free(struct value_source *source);
