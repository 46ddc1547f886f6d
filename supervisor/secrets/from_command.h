/* supervisor/secrets/from_command.h - get a secret's value by running a command on the host.
 * Promises: no error holds any of the command's output. */
#pragma once

#include "supervisor/config/host_command.h"

#define FROM_COMMAND_BYTES_MAX ((size_t)64 << 10)
#define FROM_COMMAND_SECONDS_MAX 30
#define FROM_COMMAND_SLOW_MS 5000

/* What a command gets beyond the person's variables. Start from FROM_COMMAND_PLAIN. */
struct from_command_setting {
    struct strv variables;    /* as for host_command_spawn */
    int input, errors, extra; /* its descriptors 0, 2 and 3, or -1 */
    int cancel;               /* it is killed when this turns readable; or -1 */
    int seconds;
    void (*slow)(void *arg); /* called once if it takes long; or NULL */
    void *arg;
};
#define FROM_COMMAND_PLAIN                                                                         \
    ((struct from_command_setting){.input = -1,                                                    \
                                   .errors = -1,                                                   \
                                   .extra = -1,                                                    \
                                   .cancel = -1,                                                   \
                                   .seconds = FROM_COMMAND_SECONDS_MAX})

/* Blocks until the command ends. It is killed if it passes a limit. */
MUST_USE bool from_command_run(const struct host_command *command,
                               const struct from_command_setting *setting, struct buf *value,
                               struct err *e);
/* Drop the white space around a key, and check that the rest can be sent in an HTTP header. */
MUST_USE bool from_command_trim(struct buf *value, struct err *e);
