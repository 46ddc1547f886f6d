#include "supervisor/config/load_policy.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "db/db.h"
#include "policy/pattern/words.h"
#include "policy/tables/table.h"
#include "supervisor/config/host_obeyed.h"
#include "supervisor/config/policy_file.h"
#include "supervisor/config/profiles.h"
#include "supervisor/config/trust.h"
#include "util/fd.h"
#include "util/path.h"

USE_TABLE(git_rules_always);
USE_TABLE(git_rules_unless_strict);
USE_TABLE(git_rules_linked);
USE_TABLE(git_rules_one_branch);
USE_TABLE(git_rules_any_branch);

bool load_policy_file(struct policy *policy, enum layer layer, const char *path, struct err *e)
{
    OWNED_BUF text = {0};
    OWNED_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd >= 0 && fd_read_all(fd, POLICY_FILE_MAX, &text))
        return policy_add_text(policy, layer, path, buf_str(&text), text.len, e);
    return policy_file_error(path, e);
}

/* The user need not have a policy file. But a dangling link or an unreadable file is an error,
 * since going on without it could drop `deny` lines. */
static bool add_user_file(struct policy *policy, const char *path, struct err *e)
{
    struct stat st;
    if (lstat(path, &st) < 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    return load_policy_file(policy, LAYER_USER, path, e);
}

char *load_policy_shared_file(const struct project *project)
{
    return xasprintf("%s/shared%s.policy", project->state_dir, project->key);
}

/* An agent may run `git init` in a subfolder. A later run that starts there takes the subfolder for
 * its workspace and misses the outer project's file, so the user is told. */
static void warn_of_outer_file(struct policy *policy, const struct project *project)
{
    OWNED char *folder = path_parent(project->checkout ? project->checkout : project->workspace);
    while (!path_below(project->home, folder)) {
        OWNED char *path = path_join(folder, PROJECT_FILE);
        struct stat st;
        if (stat(path, &st) == 0 && S_ISREG(st.st_mode)) {
            policy_warn(
                policy,
                "%s does not apply, since it is above the workspace; start in its folder to use it",
                path);
            return;
        }
        free(folder);
        folder = path_clean(path, "../..");
    }
}

static bool add_command_line(struct policy *policy, const struct options *options, struct err *e)
{
    static const char offline[] = "deny connect *:*";
    for (size_t i = 0; i < options->policy_flags.count; i++) {
        const char *flag = options->policy_flags.items[i], *value = options->policy_values.items[i];
        if (streq(flag, "--policy")
                ? !load_policy_file(policy, LAYER_COMMAND_LINE, value, e)
                : !policy_add_text(policy, LAYER_COMMAND_LINE, flag, value, strlen(value), e))
            return false;
    }
    /* --offline comes last, so that no other rule can win over it. */
    return !options->offline ||
           policy_add_text(policy, LAYER_COMMAND_LINE, "--offline", offline, strlen(offline), e);
}

/* Append the lines of a table in policy/tables/git_folders.table, with the project's git folders
 * and branch filled in. They go in as literals, so a wildcard or a space cannot widen a rule. */
static void add_git_rules(struct buf *out, const struct table_row *table,
                          const struct project *project)
{
    TABLE_EACH (row, table) {
        for (const char *at = row->cells[0]; *at; at++) {
            if (*at != '%') {
                buf_putc(out, *at);
                continue;
            }
            at++;
            OWNED_BUF word = {0};
            word_add_literal(&word, *at == 'C'   ? project->git.common
                                    : *at == 'O' ? project->git.own
                                                 : project->branch);
            buf_puts(out, buf_str(&word));
        }
        buf_putc(out, '\n');
    }
}

static bool add_fixed_rules(struct policy *policy, const struct options *options,
                            const struct project *project, struct err *e)
{
    if (!policy_add_builtin(policy, options->strict, e))
        return false;
    if (project->git_error)
        policy_warn(policy, "git will not work inside: %s", project->git_error);
    if (!project->git.common) /* only git folders outside the workspace need more rules */
        return true;
    OWNED_BUF text = {0};
    add_git_rules(&text, table_git_rules_always, project);
    if (!options->strict)
        add_git_rules(&text, table_git_rules_unless_strict, project);
    if (project_is_linked(project)) {
        add_git_rules(&text, table_git_rules_linked, project);
        add_git_rules(&text,
                      project->branch ? table_git_rules_one_branch : table_git_rules_any_branch,
                      project);
    }
    return policy_add_text(policy, LAYER_BUILTIN, "builtin/worktree", text.data, text.len, e);
}

bool load_policy_builtin(struct policy *policy, const struct options *options,
                         const struct project *project, struct err *e)
{
    return add_fixed_rules(policy, options, project, e) && host_obeyed_protect(policy, project, e);
}

bool load_policy_layers(struct policy *policy, const struct options *options,
                        const struct project *project, struct err *e)
{
    OWNED char *users = path_join(project->config_dir, "policy");
    OWNED char *shared = load_policy_shared_file(project);
    if (!policy_add_setup(policy, e) || !profiles_add_layer(policy, options, project, e) ||
        !add_user_file(policy, users, e) || !add_user_file(policy, shared, e) ||
        !trust_add_project_file(policy, project, e) || !add_command_line(policy, options, e))
        return false;
    profiles_allow_endpoints(policy, project);
    if (!options->workspace)
        warn_of_outer_file(policy, project);
    policy_review(policy);
    return true;
}

bool load_policy_try(const struct options *options, const struct project *project, struct err *e)
{
    struct options again = *options;
    OWNED_STRV flags = {0};
    OWNED_STRV values = {0};
    for (size_t i = 0; i < options->policy_flags.count; i++) {
        const char *flag = options->policy_flags.items[i], *value = options->policy_values.items[i];
        struct stat st;
        if (streq(flag, "--policy") && stat(value, &st) == 0 && !S_ISREG(st.st_mode))
            continue;
        strv_add(&flags, flag);
        strv_add(&values, value);
    }
    again.policy_flags = flags;
    again.policy_values = values;
    OWNED char *users = path_join(project->config_dir, "policy");
    struct policy *policy = policy_new(project->workspace, project->home);
    bool ok = policy_add_setup(policy, e) && profiles_add_layer(policy, options, project, e) &&
              add_user_file(policy, users, e) && add_command_line(policy, &again, e);
    policy_free(policy);
    return ok;
}

struct policy *load_policy(const struct options *options, const struct project *project,
                           struct err *e)
{
    struct policy *policy = policy_new(project->workspace, project->home);
    if (add_fixed_rules(policy, options, project, e) &&
        load_policy_layers(policy, options, project, e) && host_obeyed_protect(policy, project, e))
        return policy;
    policy_free(policy);
    return NULL;
}

static void add_remembered(void *arg, const struct db_rule *rule)
{
    const struct policy_in_force *loaded = arg;
    struct err e;
    if (rule->remember == REMEMBER_SESSION ||
        (rule->remember == REMEMBER_PROJECT && !streq(rule->project, loaded->project.key)))
        return;
    OWNED char *origin = xasprintf("remembered rule %lld", (long long)rule->id);
    if (!policy_add_text(loaded->remembered, LAYER_REMEMBERED, origin, rule->text,
                         strlen(rule->text), &e))
        say("%s; `agentsup rules forget %lld` removes it", e.text, (long long)rule->id);
}

bool load_policy_in_force(struct policy_in_force *loaded, struct err *e)
{
    const struct project *project = &loaded->project;
    if (!project_find(&loaded->project, loaded->options.workspace, e))
        return false;
    loaded->policy = load_policy(&loaded->options, project, e);
    if (!loaded->policy)
        return false;
    const struct strv *warnings = policy_warnings(loaded->policy);
    for (size_t i = 0; i < warnings->count; i++)
        say("%s", warnings->items[i]);

    return load_policy_remembered(loaded, e);
}

bool load_policy_remembered(struct policy_in_force *loaded, struct err *e)
{
    const struct project *project = &loaded->project;
    loaded->remembered = policy_new(project->workspace, project->home);
    struct db *db = db_open(project->state_dir, DB_INSPECT, e);
    bool ok = db && db_rules(db, 0, add_remembered, loaded, e);
    db_close(db);
    return ok;
}
