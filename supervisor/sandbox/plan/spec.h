/* supervisor/sandbox/plan/spec.h - what a sandbox is asked to be, and the zones that result. */
#pragma once

#include <sys/ioctl.h>

#include "policy/policy.h"
#include "supervisor/config/project.h"

/* A zone is a subtree of the sandbox in which writing works one way. Where zones nest, the deepest
 * applies. A path in no zone is read-only, unless it is a device or lies in /proc. "Scratch" is
 * the private home and the temp folders. */
enum zone_kind {
    ZONE_NONE,     /* in no zone: the kernel alone refuses or allows a change */
    ZONE_GATED,    /* the workspace and `rw` trees: no Landlock right; the broker judges and acts */
    ZONE_BROKERED, /* scratch above a gated tree: no Landlock right; the broker acts unjudged */
    ZONE_STATE,    /* a profile's state folder: as ZONE_BROKERED, but deletes are judged */
    ZONE_FREE,     /* scratch that Landlock lets the command write; may lie in a brokered zone */
};

struct zone {
    char *path; /* inside the sandbox, free of symlinks. Gated and brokered zones are mounts */
    enum zone_kind kind;
};

/* What the policy's `secret` lines add to a sandbox. */
struct sandbox_secrets {
    struct sandbox_secret {
        const char *name;
        struct buf value;
    } files[SECRETS_MAX]; /* each becomes /run/secrets/NAME */
    size_t file_count;
    struct strv env;      /* NAME=VALUE, which win over every `env` line */
    struct strv kept_out; /* files of the host; planning fails if one would be seen inside */
};

/* The services' program and sockets lie here. */
#define SERVICES_FOLDER "/run/agentsup"

struct plan;

/* Settings of git, in the order in which git reads them. */
struct git_settings {
    struct strv names, values;
};

struct sandbox_spec {
    /* If set, it adds the services to the plan, and their settings to git's. `trusted` holds all
     * the person's settings but those that an agent could have written. */
    void (*plan_services)(void *arg, struct plan *plan, const struct git_settings *trusted,
                          struct buf *git_config);
    void *services;
    const struct sandbox_secrets *secrets;
    const struct project *project;
    const struct settings *settings;
    const struct strv *argv;
    const struct winsize *pty_size; /* not NULL: run on a new pty of the sandbox's own devpts */
    int stdio[3];                   /* pipes; with a pty, -1 means the pty */
};
