/* policy/suggested_rules.c - the rules that a question suggests for the person to remember.
 * Trusts:   no path or argument: the agent chose them. Each is escaped, so that a wildcard in a
 *           name cannot widen a rule. */
#include "policy/pattern/glob.h"
#include "policy/policy.h"
#include "policy/rule.h"
#include "util/path.h"

/* How many folders a suggestion may climb outside the workspace. */
#define PARENTS_OUTSIDE 2

static void add_once(struct strv *suggestions, const char *suggestion)
{
    if (!strv_has(suggestions, suggestion))
        strv_add(suggestions, suggestion);
}

/* Append the line for a file, or for all of a folder when `path` ends in a slash. */
static void add_file_line(struct buf *out, const struct policy *policy, enum kind kind,
                          const char *path, bool only_saved)
{
    bool folder = ends_with(path, "/");
    OWNED char *clean = path_clean("/", path);
    const char *relative = path_below(clean, policy->roots.workspace);
    const char *name = !relative ? clean : *relative ? relative : ".";
    OWNED char *escaped = glob_escape(streq(name, "/") && folder ? "" : name);
    OWNED char *pattern =
        xasprintf("%s%s%s", strchr("~$", *name) ? "./" : "", escaped, folder ? "/**" : "");
    buf_printf(out, "%s%s", out->len ? "\n" : "", kind_name(kind));
    word_add_pattern(out, pattern);
    if (folder && only_saved)
        buf_puts(out, " if saved");
}

static void suggest_paths(struct strv *suggestions, const struct policy *policy, enum kind kind,
                          const struct strv *paths, bool only_saved)
{
    OWNED_BUF suggestion = {0};
    for (size_t i = 0; i < paths->count; i++)
        add_file_line(&suggestion, policy, kind, paths->items[i], only_saved);
    add_once(suggestions, buf_str(&suggestion));
}

/* Whether `path` is one of the files in `scope`, or lies in one of its folders. */
static bool scope_covers(const struct strv *scope, const char *path)
{
    for (size_t i = 0; i < scope->count; i++) {
        OWNED char *clean = path_clean("/", scope->items[i]);
        const char *rest = path_below(path, clean);
        if (rest && (!*rest || ends_with(scope->items[i], "/")))
            return true;
    }
    return false;
}

static void move_to_parent(char **folder)
{
    OWNED char *child = *folder;
    *folder = path_parent(child);
}

/* Suggest the folder that holds all the paths, and each folder above it up to the workspace. */
static void suggest_parents(struct strv *suggestions, const struct policy *policy, enum kind kind,
                            const struct strv *paths, bool saved)
{
    OWNED char *folder = path_clean("/", paths->items[0]);
    if (!ends_with(paths->items[0], "/"))
        move_to_parent(&folder);
    for (size_t i = 1; i < paths->count; i++)
        while (!streq(folder, "/") && !path_below(paths->items[i], folder))
            move_to_parent(&folder);
    for (int outside = 0; outside < PARENTS_OUTSIDE && !streq(folder, "/");) {
        const char *relative = path_below(folder, policy->roots.workspace);
        OWNED_STRV one = {0};
        strv_add_owned(&one, xasprintf("%s/", folder));
        if (saved)
            suggest_paths(suggestions, policy, kind, &one, true);
        suggest_paths(suggestions, policy, kind, &one, false);
        if (relative && !*relative)
            break;
        outside += !relative;
        move_to_parent(&folder);
    }
}

static void suggest_for_files(const struct policy *policy, const struct request *request,
                              const struct strv *scope, struct strv *suggestions)
{
    OWNED_STRV paths = {0};
    /* The whole workspace is never the default. The person can widen the rule to it. */
    OWNED char *whole = path_join(policy->roots.workspace, "");
    if (scope && !strv_has(scope, whole))
        strv_extend(&paths, scope);
    if (!scope_covers(&paths, request->path))
        strv_add(&paths, request->path);
    /* `if saved` is suggested only where it would cover this request. */
    bool saved = request->kind != KIND_WRITE && (request->known & ~request->facts & FACT_UNSAVED);
    if (saved)
        suggest_paths(suggestions, policy, request->kind, &paths, true);
    suggest_paths(suggestions, policy, request->kind, &paths, false);
    suggest_parents(suggestions, policy, request->kind, &paths, saved);
}

/* Suggest the words of `invocation` that `pattern` picks out (see commands_describe), if they parse
 * as a rule that would allow the request. */
static void suggest_command(struct strv *suggestions, const struct policy *policy,
                            const struct request *request, const struct command_pattern *pattern,
                            const struct invocation *invocation)
{
    OWNED_BUF line = {0};
    buf_puts(&line, "allow exec");
    commands_describe(&line, pattern, invocation);
    struct policy *trial = policy_new(policy->roots.workspace, policy->roots.home);
    struct err ignored;
    if (policy_add_text(trial, LAYER_REMEMBERED, "suggestion", line.data, line.len, &ignored) &&
        policy_match_kind(trial, request).rule)
        add_once(suggestions, line.data + strlen("allow "));
    policy_free(trial);
}

/* Suggest the exact command; then the words that made its rule match, which is the default; and, if
 * that rule names no operand, the program alone. Returns the index of the default. */
static size_t suggest_for_command(const struct policy *policy, const struct request *request,
                                  struct strv *suggestions)
{
    /* An empty pattern, for which commands_describe gives the program and its first operand. */
    static const struct command_pattern first_operand;
    struct request settled = *request;
    settled.known = FACTS_ALL;
    const struct rule *rule = policy_match_kind(policy, &settled).rule;
    struct invocations invocations;
    invocations_find(&invocations, request);
    const struct invocation *invocation =
        rule ? commands_match(&rule->command, &invocations, &policy->roots, false) : NULL;
    const struct command_pattern *flagged = invocation ? &rule->command : &first_operand;
    if (!invocation)
        invocation = &invocations.items[invocations.count - 1];

    suggest_command(suggestions, policy, request, NULL, invocation);
    suggest_command(suggestions, policy, request, flagged, invocation);
    if (!suggestions->count && rule) /* the command is too long to spell out */
        add_once(suggestions, strchr(rule->text, ' ') + 1);
    size_t first = suggestions->count ? suggestions->count - 1 : 0;
    if (!flagged->operand_count || !suggestions->count) {
        struct invocation bare = *invocation;
        bare.count = 0;
        suggest_command(suggestions, policy, request, NULL, &bare);
    }
    invocations_free(&invocations);
    return first;
}

size_t policy_suggest_rules(const struct policy *policy, const struct request *request,
                            const struct strv *scope, struct strv *suggestions)
{
    if (request->kind == KIND_EXEC)
        return suggest_for_command(policy, request, suggestions);
    if (request->kind > KIND_CONNECT)
        return service_pattern_suggest(request, suggestions);
    if (request->kind == KIND_CONNECT)
        hosts_suggest_rules(request, suggestions);
    else
        suggest_for_files(policy, request, scope, suggestions);
    return 0;
}

void policy_limit_suggestions(const struct request *request, struct strv *suggestions)
{
    for (size_t i = 0; (request->facts & FACT_TIGHTENED) && i < suggestions->count; i++) {
        OWNED char *lines = suggestions->items[i];
        struct buf limited = {0};
        for (char *rest = lines; rest;)
            buf_printf(&limited, "%s%s if tightened", limited.len ? "\n" : "", strsep(&rest, "\n"));
        suggestions->items[i] = buf_take(&limited);
    }
}
