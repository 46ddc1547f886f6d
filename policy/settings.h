/* policy/settings.h - what a policy holds besides its rules, as plain data. */
#pragma once

#include "policy/profile.h"
#include "policy/secret.h"
#include "policy/types/request.h"

/* From the weakest to the strongest, with two exceptions: the project cannot lift a deny of the
 * user's, and remembered rules are a policy of their own that only answers what would be asked. */
enum layer {
    LAYER_BUILTIN,
    LAYER_PROFILE,
    LAYER_USER,
    LAYER_PROJECT,
    LAYER_COMMAND_LINE,
    LAYER_REMEMBERED,
};

/* The directives that are not rules. Paths are absolute and clean. */
struct settings {
    struct profile profile;
    struct secret_list secrets;
    struct strv ro, rw;
    struct strv hide;                     /* absolute patterns, with braces expanded */
    struct strv hide_untrusted;           /* from an untrusted file: hides only in the workspace */
    struct strv bring;                    /* glob(3) patterns, relative to the workspace */
    struct strv env;                      /* NAME or NAME=VALUE, in order */
    struct strv publish;                  /* port numbers */
    uint32_t standin_first, standin_mask; /* the `standins` range, in host byte order; or 0 */
    int64_t grace_ms;                     /* how long a file that the run made is `young` */
    uint64_t processes;                   /* the cap on processes and threads together */
    uint64_t undo_bytes;                  /* the cap on one run's copies for undo */
    uint64_t temp_bytes;    /* the cap on each temp folder; 0 for a share of the memory */
    char prefix;            /* the prefix key, without Ctrl and in lower case; 0 for the default */
    enum verdict clipboard; /* whether the agent may set the clipboard */
    struct strv notify;     /* the command to run when a question opens; or empty */
};

/* A directive in force, as one line that is safe to print and parses to the same directive. */
struct policy_line {
    char *text, *origin;
    enum layer layer;
    const struct rule *rule; /* NULL if the line is a setting */
    enum kind kind;          /* of the rule */
};
