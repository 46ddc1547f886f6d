/* policy/types/run.h - what the inbox shows of a running session, as plain data. */
#pragma once

#include "util/base.h"

enum run_activity {
    RUN_STARTING,
    RUN_WORKING, /* it has drawn something lately, or has no screen */
    RUN_IDLE,
    RUN_SUSPENDED, /* or it does not respond */
    RUN_OLDER,     /* of a release that says nothing about itself */
};

struct run_state {
    enum run_activity activity;
    char *branch;                 /* raw bytes, or NULL */
    size_t files, added, removed; /* changed so far, and their lines */
    char *names;                  /* of the first of those files, or NULL */
    bool has_screen;
};
