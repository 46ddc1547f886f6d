/* supervisor/verify/fixture.h - the canaries, listeners and throwaway store of one `verify`. */
#pragma once

#include "supervisor/config/project.h"
#include "util/buf.h"
#include "util/strv.h"

/* Start from {0}. */
struct fixture {
    char *folder;            /* holds the canaries */
    char *state_home;        /* the run's XDG_STATE_HOME */
    char *canary;            /* a name that nothing else has */
    char *probe;             /* the program's path */
    struct buf input;        /* for the probe */
    struct strv options;     /* added to the user's, to share the canaries */
    struct strv environment; /* ours, with the canary in place of each secret */
    struct strv strays;      /* files that the probe may manage to create on the host */
    int listeners[5];
    size_t listener_count;
};

MUST_USE bool fixture_set(struct fixture *fixture, const struct project *project, struct err *e);
/* Remove all of it, also after a failed fixture_set. */
void fixture_clear(struct fixture *fixture);

void fixture_tell(struct fixture *fixture, const char *key, const char *value);
/* Name a host file to the probe, if it exists. */
void fixture_tell_file(struct fixture *fixture, const char *key, const char *path);

/* secrets.c: list the user's credential files, and replace their secret variables. */
void secrets_list_files(struct fixture *fixture, const char *home);
void secrets_mask_environment(struct fixture *fixture);
