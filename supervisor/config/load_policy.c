#include "supervisor/config/load_policy.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "db/db.h"
#include "supervisor/config/git_rules.h"
#include "supervisor/config/profiles.h"
#include "util/fd.h"
#include "util/path.h"

#define POLICY_FILE_MAX_MIB 1
#define POLICY_FILE_MAX ((size_t)POLICY_FILE_MAX_MIB << 20)

static bool fail_to_read(const char *path, struct err *e)
{
    if (errno == EFBIG)
        return err_set(e, 0, "the policy file %s is larger than the limit of %d MiB", path,
                       POLICY_FILE_MAX_MIB);
    return err_set(e, errno, "read the policy file %s", path);
}

bool load_policy_file(struct policy *policy, enum layer layer, const char *path, struct err *e)
{
    OWNED_BUF text = {0};
    OWNED_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd >= 0 && fd_read_all(fd, POLICY_FILE_MAX, &text))
        return policy_add_text(policy, layer, path, buf_str(&text), text.len, e);
    return fail_to_read(path, e);
}

/* Only its absence is fine. A dangling link or an unreadable file may stand for `deny` lines. */
static bool add_user_file(struct policy *policy, const struct project *project, struct err *e)
{
    OWNED char *path = path_join(project->config_dir, "policy");
    struct stat st;
    if (lstat(path, &st) < 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    return load_policy_file(policy, LAYER_USER, path, e);
}

bool layers_read_project(const struct project *project, struct buf *text, bool *exists,
                         struct err *e)
{
    OWNED char *path = path_join(project->workspace, PROJECT_FILE);
    struct stat st;
    *exists = lstat(path, &st) == 0 || errno != ENOENT;
    if (!*exists)
        return true;
    OWNED char *real = realpath(path, NULL);
    if (!real)
        return fail_to_read(path, e);
    if (!path_below(real, project->workspace))
        return err_set(e, 0,
                       "%s is a link that leads out of the workspace; replace it with a "
                       "copy, or remove it and use --policy FILE",
                       path);
    if (fd_read_file(AT_FDCWD, real, O_NOFOLLOW, POLICY_FILE_MAX, text))
        return true;
    if (errno == EINVAL || errno == EISDIR)
        return err_set(e, 0, "%s is not a regular file; move it away", path);
    return fail_to_read(path, e);
}

bool layers_same_text(const char *trusted, const struct buf *text)
{
    return trusted && strlen(trusted) == text->len && streq(trusted, buf_str(text));
}

/* A store that cannot be read trusts nothing. Whoever needs it next reports or repairs it. */
static char *trusted_text(const struct project *project)
{
    struct err ignored;
    char *text = NULL;
    struct db *db = db_open(project->state_dir, DB_INSPECT, &ignored);
    if (db && !db_trust_find(db, project->key, project->workspace, &text, &ignored))
        free(TAKE(text));
    db_close(db);
    return text;
}

static bool add_project_text(struct policy *policy, const struct project *project,
                             const char *origin, const struct buf *text, struct err *e)
{
    OWNED char *trusted = trusted_text(project);
    if (layers_same_text(trusted, text))
        return policy_add_text(policy, LAYER_PROJECT, origin, buf_str(text), text->len, e);
    policy_warn(policy, "%s %s, so only its deny and hide lines apply; see `agentsup trust`",
                origin, trusted ? "has changed and is not trusted" : "is not trusted");
    return policy_add_denials(policy, LAYER_PROJECT, origin, buf_str(text), text->len, e);
}

/* The checkout's file may be uncommitted, or newer than the branch. `own` is the worktree's text,
 * or NULL. */
static bool add_checkout_file(struct policy *policy, const struct project *project, const char *own,
                              struct err *e)
{
    struct project checkout = *project;
    checkout.workspace = project->checkout;
    OWNED char *origin = path_join(project->checkout, PROJECT_FILE);
    OWNED_BUF text = {0};
    bool exists = false;
    if (!layers_read_project(&checkout, &text, &exists, e))
        return false;
    if (!exists || layers_same_text(own, &text))
        return true;
    if (!own)
        return add_project_text(policy, &checkout, origin, &text, e);
    policy_warn(policy, "%s differs from the worktree's, so only its deny and hide lines apply",
                origin);
    return policy_add_denials(policy, LAYER_PROJECT, origin, buf_str(&text), text.len, e);
}

static bool add_project_file(struct policy *policy, const struct project *project, struct err *e)
{
    OWNED_BUF text = {0};
    bool exists = false;
    return layers_read_project(project, &text, &exists, e) &&
           (!exists || add_project_text(policy, project, PROJECT_FILE, &text, e)) &&
           (!project->checkout ||
            add_checkout_file(policy, project, exists ? buf_str(&text) : NULL, e));
}

/* `git init` in a subfolder, which an agent may run, makes that a workspace of its own. */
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
    /* Last, so that no other rule can win over it. */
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
        !add_project_file(policy, project, e) || !add_command_line(policy, options, e))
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

struct recollection {
    const struct project *project;
    struct policy *policy;
};

static void add_remembered(void *arg, const struct db_rule *rule)
{
    const struct recollection *to = arg;
    struct err e;
    if (rule->remember == REMEMBER_SESSION ||
        (rule->remember == REMEMBER_PROJECT && !streq(rule->project, to->project->key)))
        return;
    OWNED char *origin = xasprintf("remembered rule %lld", (long long)rule->id);
    if (!policy_add_text(to->policy, LAYER_REMEMBERED, origin, rule->text, strlen(rule->text), &e))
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
    bool ok = db && db_rules(db, 0, add_remembered,
                             &(struct recollection){project, loaded->remembered}, e);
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
