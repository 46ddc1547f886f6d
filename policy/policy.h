/* policy/policy.h - policy text in, verdicts out.
 * Matching does no I/O and changes nothing, so any thread may match against a finished policy. */
#pragma once

#include "policy/profile.h"
#include "policy/secret.h"
#include "policy/types/request.h"
#include "util/err.h"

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
    struct strv hide_untrusted;           /* the same, but good only for what is in the workspace */
    struct strv env;                      /* NAME or NAME=VALUE, in order */
    struct strv publish;                  /* port numbers */
    uint32_t standin_first, standin_mask; /* in host byte order; 0 for the default */
    int64_t grace_ms;
    uint64_t processes;  /* threads count too */
    uint64_t undo_bytes; /* for one run's copies */
    uint64_t temp_bytes; /* 0: a share of the memory */
    char prefix;         /* the key that goes with Ctrl, in lower case; 0 for the default */
    struct strv notify;  /* a command, or nothing */
};

struct policy;
struct rule;

struct match {
    enum verdict verdict;
    const struct rule *rule; /* NULL when none matched */
    /* Not 0: no verdict yet. Look these facts up, mark them known, and match again. It names only
     * the cheapest facts that the next candidate rule still lacks. */
    unsigned needs;
    enum kind kind; /* of the rules that decided: a delete can be decided as a write */
    bool protected; /* built-in protection asks about writing to it, whichever rule decided */
};

/* An empty policy. Relative patterns start at `workspace`, and ~/ at `home`. */
struct policy *policy_new(const char *workspace, const char *home);
void policy_free(struct policy *policy);

MUST_USE bool policy_add_builtin(struct policy *policy, bool strict, struct err *e);
/* `origin` names the text in errors and in rule_origin: a file, or a flag such as "--rule".
 * After an error the policy is as it was. */
MUST_USE bool policy_add_text(struct policy *policy, enum layer layer, const char *origin,
                              const char *text, size_t length, struct err *e);
/* The profile layer. `name` is where its state is kept. */
MUST_USE bool policy_add_profile(struct policy *policy, const char *name, const char *origin,
                                 const char *text, size_t length, struct err *e);
/* For a project file that is not trusted: check all of the text, and add only its deny rules and
 * the `hide` patterns that lie in the workspace. */
MUST_USE bool policy_add_denials(struct policy *policy, enum layer layer, const char *origin,
                                 const char *text, size_t length, struct err *e);
const struct settings *policy_settings(const struct policy *policy);
/* "file:line: cause" for each rule that is valid but cannot mean what its writer meant. */
const struct strv *policy_warnings(const struct policy *policy);
/* Once every layer is in: add the warnings that depend on other lines. */
void policy_review(struct policy *policy);
/* For a warning about a text as a whole. */
void policy_warn(struct policy *policy, const char *format, ...) PRINTF_LIKE(2, 3);

/* A directive in force, as one inert line that parses back. */
struct policy_line {
    enum layer layer;
    char *text, *origin;
};

/* In the order that they were added; NULL past the last. */
const struct policy_line *policy_line(const struct policy *policy, size_t index);
/* The rules of one kind and layer in the order written; NULL past the last. */
const struct rule *policy_rule(const struct policy *policy, enum kind kind, enum layer layer,
                               size_t index);

/* The last matching rule of the request's own kind. With none, the verdict is allow. */
struct match policy_match_kind(const struct policy *policy, const struct request *request);

/* kind_parse, with an error that names the nearest kind. */
MUST_USE bool policy_parse_kind(const char *word, enum kind *kind, struct err *e);
/* The fact that an `if` word tests, and whether it wants that to hold. */
MUST_USE bool policy_condition(const char *word, unsigned *fact, bool *holds, struct err *e);

const char *rule_text(const struct rule *rule);   /* one inert line that parses back */
const char *rule_origin(const struct rule *rule); /* "file:line" */
enum layer rule_layer(const struct rule *rule);

/* Rules that would cover `request` again, from narrow to wide, without their verdict word
 * ("delete src/a.c"). For files, `scope` holds the absolute paths that the question covers, folders
 * with a last slash; an offer for several paths is several lines joined by "\n". Returns the index
 * to offer first. */
size_t policy_suggest_rules(const struct policy *policy, const struct request *request,
                            const struct strv *scope, struct strv *suggestions);

/* The name that rules, `by` and `ancestor` know a running program by: "npm" for
 * `node /usr/lib/node_modules/npm/bin/npm-cli.js`, "sh" for dash started as sh. */
char *policy_program_name(const char *exe, const struct strv *argv);
/* The same for request.chain, where git has its subcommand: "git stash". */
char *policy_chain_name(const char *exe, const struct strv *argv);
