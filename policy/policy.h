/* policy/policy.h - parse policy text into rules and settings.
 * A policy is a stack of layers, each a list of rules. The last rule that matches wins, and a later
 * layer wins over an earlier one. decide.h turns a request into a verdict.
 * Promises: matching does no I/O and changes nothing, so any thread may use a finished policy. */
#pragma once

#include "policy/settings.h"

struct policy;

/* A verdict, with the rule that gave it. */
struct match {
    enum verdict verdict;
    const struct rule *rule; /* NULL when none matched */
    /* If not 0, there is no verdict yet, and `verdict` is deny. Look these facts up, mark them
     * known, and match again. They are only the cheapest facts that the next candidate rule lacks.
     */
    unsigned needs;
    enum kind kind; /* of the rules that decided: a delete can be decided as a write */
    bool protected; /* with ask: built-in protection of the file asks, whichever rule won */
    bool tightened; /* but for an untrusted project file, it would be allowed with no question */
};

/* An empty policy. Relative patterns start at `workspace`, and ~/ at `home`, which may be NULL. */
struct policy *policy_new(const char *workspace, const char *home);
void policy_free(struct policy *policy);

/* `strict` leaves out the rules that let scratch files go without a question. */
MUST_USE bool policy_add_builtin(struct policy *policy, bool strict, struct err *e);
/* The built-in `follow` lines, which a run needs before the rest. */
MUST_USE bool policy_add_setup(struct policy *policy, struct err *e);
/* Add the text to a layer. `origin` names the text in errors and in rule_origin: a file, or a flag
 * such as "--rule". After an error the policy is as it was, unless the layer is LAYER_BUILTIN. */
MUST_USE bool policy_add_text(struct policy *policy, enum layer layer, const char *origin,
                              const char *text, size_t length, struct err *e);
/* policy_add_text for the profile layer. The profile's state is stored under `name`. */
MUST_USE bool policy_add_profile(struct policy *policy, const char *name, const char *origin,
                                 const char *text, size_t length, struct err *e);
/* For a project file that is not trusted: check all of the text, and add only its deny rules,
 * its ask rules for what would be allowed, and the `hide` patterns that lie in the workspace. */
MUST_USE bool policy_add_denials(struct policy *policy, enum layer layer, const char *origin,
                                 const char *text, size_t length, struct err *e);
const struct settings *policy_settings(const struct policy *policy);
/* "file:line: cause" for each rule that is valid but cannot mean what its writer meant. */
const struct strv *policy_warnings(const struct policy *policy);
/* Add the warnings that depend on other lines. Call it once every layer has been added. */
void policy_review(struct policy *policy);
/* Add a warning, unless the policy has the same one, or many, already. */
void policy_warn(struct policy *policy, const char *format, ...) PRINTF_LIKE(2, 3);

/* The lines in the order that they were added; NULL past the last. */
const struct policy_line *policy_line(const struct policy *policy, size_t index);

/* The winning rule among those of the request's own kind; with none, the verdict is allow. This is
 * only one step of a verdict: to decide a request, call policy_decide. */
struct match policy_match_kind(const struct policy *policy, const struct request *request);
/* The same among the built-in rules alone, for a request about a file. */
struct match policy_match_builtin(const struct policy *policy, const struct request *request);

/* The text of the last `hint` line that matches a command, or NULL. */
const char *policy_find_hint(const struct policy *policy, const struct request *request);

/* Parse the name of a kind, ignoring case. The error suggests the nearest one. */
MUST_USE bool policy_parse_kind(const char *word, enum kind *kind, struct err *e);
/* The condition that an `if` word names; NULL after an error. */
const struct condition *policy_find_condition(const char *word, struct err *e);

const char *rule_text(const struct rule *rule);   /* safe to print, and parses to the same rule */
const char *rule_origin(const struct rule *rule); /* "file:line" */
enum layer rule_layer(const struct rule *rule);

/* Add suggested rules, which the person may choose to remember so that `request` is not asked
 * again. They go from narrow to wide, and lack their verdict word ("delete src/a.c"). For files,
 * `scope` is NULL or the absolute paths that the question covers, folders with a last slash; a
 * suggestion for several paths is several lines joined by "\n". Returns the index of the default.
 */
size_t policy_suggest_rules(const struct policy *policy, const struct request *request,
                            const struct strv *scope, struct strv *suggestions);
/* If the request has FACT_TIGHTENED, add `if tightened` to each line of the suggestions, so that
 * none of them answers what another rule asks. */
void policy_limit_suggestions(const struct request *request, struct strv *suggestions);

/* The name that rules, `by` and `ancestor` know a running program by: "npm" for
 * `node /usr/lib/node_modules/npm/bin/npm-cli.js`, "sh" for dash started as sh. */
char *policy_program_name(const char *exe, const struct strv *argv);
/* The name for request.chain: policy_program_name, except that git has its subcommand ("git stash")
 * and a few shell scripts go by their own names ("config.status"). */
char *policy_chain_name(const char *exe, const struct strv *argv);
