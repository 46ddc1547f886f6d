/* supervisor/config/load_policy.h - what the subcommands about the policy share. */
#pragma once

#include "supervisor/config/options.h"
#include "util/buf.h"

#define PROJECT_FILE ".agentsup"

/* Anyone may have written it, so it must be a regular file of bounded size in the workspace. */
MUST_USE bool layers_read_project(const struct project *project, struct buf *text, bool *exists,
                                  struct err *e);
/* A pipe will do, for --policy <(...). */
MUST_USE bool layers_add_file(struct policy *policy, enum layer layer, const char *path,
                              struct err *e);
/* `trusted` may be NULL. */
bool layers_same_text(const char *trusted, const struct buf *text);

/* What a run that started now with these options would go by. */
struct layers {
    struct options options;
    struct project project;
    struct policy *policy, *remembered;
};

struct layers_command {
    const char *usage, *about;
    enum option_set options;
    /* Returns the status, and fills in *e if that is STATUS_USAGE. */
    int (*run)(const struct layers *layers, struct err *e);
};

int layers_run(const struct layers_command *command, int argc, char **argv);
