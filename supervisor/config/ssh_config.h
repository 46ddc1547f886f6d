/* supervisor/config/ssh_config.h - list what ssh's config makes it read and run.
 * Promises: ssh is not run. Every Include and -F is followed, whatever host it is for. */
#pragma once

#include "util/strv.h"

struct ssh_config {
    /* Each file, even a missing one, and each folder in which a new file could match an Include. */
    struct strv paths;
    struct strv commands;      /* that ssh may run for any host */
    struct strv host_commands; /* that it runs only for some */
};

/* Read ~/.ssh/config, and any file that `command` chooses with -F when it runs in `folder`. The
 * command is the person's way to run ssh, or NULL. */
void ssh_config_read(struct ssh_config *config, const char *command, const char *folder,
                     const char *home);
/* Whether the output of `ssh -G` has a keyword of the kind that `host_commands` come from. */
bool ssh_config_has_host_command(const char *printed);
void ssh_config_free(struct ssh_config *config);

#define OWNED_SSH_CONFIG __attribute__((cleanup(ssh_config_free))) struct ssh_config
