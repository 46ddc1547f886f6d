/* supervisor/verify/fixture.h - what `verify` sets up on the host for its probe to try to reach:
 * canaries (harmless files and values that must stay out of reach), listeners and a throwaway
 * store. */
#pragma once

#include "supervisor/config/project.h"
#include "util/buf.h"
#include "util/strv.h"

/* Start with "agentsup" and the user's options in `command`, and the rest zero. */
struct fixture {
    char *folder;            /* holds the canaries */
    char *state_home;        /* the run's XDG_STATE_HOME */
    char *canary;            /* a random name, used for files, sockets and secret values */
    struct buf input;        /* the probe's stdin, as protocol.h describes it */
    struct strv command;     /* the run's arguments: the user's, then options that share canaries */
    struct strv environment; /* the run's variables, with the canary as each secret's value */
    struct strv leftovers;   /* files that the probe may manage to create on the host */
    int listeners[5];
    size_t listener_count;
};

MUST_USE bool fixture_create(struct fixture *fixture, const struct project *project, struct err *e);
/* Remove everything that was set up. Call it after a failed fixture_create too. */
void fixture_remove(struct fixture *fixture);
