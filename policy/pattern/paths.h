/* policy/pattern/paths.h - the pattern of a file rule. */
#pragma once

#include "policy/pattern/index.h"
#include "policy/pattern/words.h"
#include "util/strv.h"

/* Where relative patterns and ~/ start. */
struct roots {
    char *workspace, *home;
};

struct path_pattern {
    struct path_choice *choices;
    size_t count;
    uint64_t pairs; /* the byte pairs that every choice needs */
};

/* A path, prepared once for all the rules that will look at it. `pairs` is a small Bloom filter,
 * with a bit for each two neighbouring bytes. A pattern that needs a bit which the path lacks
 * cannot match. */
struct path_probe {
    const char *absolute, *relative; /* relative is NULL outside the workspace */
    const char *end;
    uint64_t pairs; /* of the relative path if there is one */
};

MUST_USE bool paths_parse(struct path_pattern *out, const char *pattern, const struct roots *roots,
                          struct err *e);
/* The absolute paths that the pattern spells out. For an alternative with a wildcard before a plain
 * last name, that name in the workspace. */
void paths_list_plain(const struct path_pattern *pattern, const struct roots *roots,
                      struct strv *paths);
void paths_free(struct path_pattern *pattern);
struct path_probe paths_probe(const char *path, const struct roots *roots);
bool paths_match(const struct path_pattern *pattern, const struct path_probe *probe);
/* Keys for index.h. A pattern's keys are the folders that it spells out. A path's keys are itself
 * and every folder above it. */
void paths_keys(const struct path_pattern *pattern, struct index_keys *keys);
void paths_probe_keys(const struct path_probe *probe, struct index_keys *keys);
/* Whether the pattern could match something at or below `tree`, or in the workspace. */
bool paths_may_reach(const struct path_pattern *pattern, const char *tree);

/* `name`, which may be relative or begin with ~/, as a clean absolute path; NULL after an error. */
char *paths_resolve(const char *name, const struct roots *roots, struct err *e);
/* Replace the word's text by paths_resolve of it. After an error the text is NULL. */
MUST_USE bool paths_resolve_word(struct word *word, const struct roots *roots, struct err *e);
/* Fill the empty `command` with the words of a command that will run on the host, with ~/ expanded
 * there and in `words`.
 * A program with a relative path is refused, since that could name a file of the agent's.
 * `directive` names the line in errors. */
MUST_USE bool paths_resolve_command(struct strv *command, const char *directive, struct word *words,
                                    size_t count, const struct roots *roots, struct err *e);
