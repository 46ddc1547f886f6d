#include "supervisor/config/load_policy.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "db/db.h"
#include "supervisor/config/git_rules.h"
#include "supervisor/config/policy_file.h"
#include "supervisor/config/profiles.h"
#include "supervisor/config/trust.h"
#include "util/fd.h"
#include "util/path.h"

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
static bool add_user_file(struct policy *policy, const struct project *project, struct err *e)
{
    OWNED char *path = path_join(project->config_dir, "policy");
    struct stat st;
    if (lstat(path, &st) < 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    return load_policy_file(policy, LAYER_USER, path, e);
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

static bool add_lines(struct policy *policy, const char *flag, const char *text, struct err *e)
{
    return policy_add_text(policy, LAYER_COMMAND_LINE, flag, text, strlen(text), e);
}

static bool add_command_line(struct policy *policy, const struct options *options, struct err *e)
{
    for (size_t i = 0; i < options->source_count; i++) {
        const struct policy_source *source = &options->sources[i];
        if (source->file ? !load_policy_file(policy, LAYER_COMMAND_LINE, source->file, e)
                         : !add_lines(policy, source->flag, source->text, e))
            return false;
    }
    /* --offline comes last, so that no other rule can win over it. */
    return !options->offline || add_lines(policy, "--offline", "deny connect *:*", e);
}

bool load_policy_builtin(struct policy *policy, const struct options *options,
                         const struct project *project, struct err *e)
{
    return policy_add_builtin(policy, options->strict, e) &&
           git_rules_add(policy, project, options->strict, e);
}

bool load_policy_layers(struct policy *policy, const struct options *options,
                        const struct project *project, struct err *e)
{
    if (!profiles_add_layer(policy, options, project, e) || !add_user_file(policy, project, e) ||
        !trust_add_project_file(policy, project, e) || !add_command_line(policy, options, e))
        return false;
    profiles_allow_endpoints(policy, project);
    if (!options->workspace)
        warn_of_outer_file(policy, project);
    policy_review(policy);
    return true;
}

struct policy *load_policy(const struct options *options, const struct project *project,
                           struct err *e)
{
    struct policy *policy = policy_new(project->workspace, project->home);
    if (load_policy_builtin(policy, options, project, e) &&
        load_policy_layers(policy, options, project, e))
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

    loaded->remembered = policy_new(project->workspace, project->home);
    struct db *db = db_open(project->state_dir, DB_INSPECT, e);
    bool ok = db && db_rules(db, 0, add_remembered, loaded, e);
    db_close(db);
    return ok;
}

void load_policy_free(struct policy_in_force *loaded)
{
    policy_free(loaded->remembered);
    policy_free(loaded->policy);
    project_free(&loaded->project);
    options_free(&loaded->options);
}
