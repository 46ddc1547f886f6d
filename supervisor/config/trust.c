#include "supervisor/config/trust.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "db/db.h"
#include "supervisor/config/policy_file.h"
#include "util/fd.h"
#include "util/path.h"

/* Anyone may have written the file, so it must be a regular file of bounded size. A link out of the
 * workspace is refused, since errors and `agentsup trust` would quote the file that it leads to.
 * text->data stays NULL only if there is no file. */
static bool read_project_file(const char *workspace, struct buf *text, struct err *e)
{
    OWNED char *path = path_join(workspace, PROJECT_FILE);
    struct stat st;
    if (lstat(path, &st) < 0 && errno == ENOENT)
        return true;
    buf_puts(text, "");
    OWNED char *real = realpath(path, NULL);
    if (!real)
        return policy_file_error(path, e);
    if (!path_below(real, workspace))
        return err_set(e, 0,
                       "%s is a link that leads out of the workspace; replace it with a "
                       "copy, or remove it and use --policy FILE",
                       path);
    if (fd_read_file(AT_FDCWD, real, O_NOFOLLOW, POLICY_FILE_MAX, text))
        return true;
    if (errno == EINVAL || errno == EISDIR)
        return err_set(e, 0, "%s is not a regular file; move it away", path);
    return policy_file_error(path, e);
}

/* The lengths are compared too, so that nothing can hide behind a NUL. `trusted` may be NULL. */
static bool same_text(const char *trusted, const struct buf *text)
{
    return trusted && strlen(trusted) == text->len && streq(trusted, text->data);
}

static bool add_project_text(struct policy *policy, const struct project *project,
                             const char *origin, const struct buf *text, struct err *e)
{
    /* If the store cannot be read, nothing is trusted. The error is left for the code that opens
     * the store next to report or repair. */
    struct err ignored;
    OWNED char *trusted = NULL;
    struct db *db = db_open(project->state_dir, DB_INSPECT, &ignored);
    if (db && !db_trust_find(db, project->key, project->workspace, &trusted, &ignored))
        free(TAKE(trusted));
    db_close(db);
    if (same_text(trusted, text))
        return policy_add_text(policy, LAYER_PROJECT, origin, text->data, text->len, e);
    policy_warn(policy, "%s %s, so only its deny, ask and hide lines apply; see `agentsup trust`",
                origin, trusted ? "has changed and is not trusted" : "is not trusted");
    return policy_add_denials(policy, LAYER_PROJECT, origin, text->data, text->len, e);
}

/* With --worktree, the file of the user's checkout counts too, because it may be uncommitted or
 * newer than the branch. `own` is the text of the worktree's file, or NULL if it has none. */
static bool add_checkout_file(struct policy *policy, const struct project *project, const char *own,
                              struct err *e)
{
    struct project checkout = *project;
    checkout.workspace = project->checkout;
    OWNED char *origin = path_join(project->checkout, PROJECT_FILE);
    OWNED_BUF text = {0};
    if (!read_project_file(project->checkout, &text, e))
        return false;
    if (!text.data || same_text(own, &text))
        return true;
    if (!own)
        return add_project_text(policy, &checkout, origin, &text, e);
    policy_warn(policy,
                "%s differs from the worktree's, so only its deny, ask and hide lines apply",
                origin);
    return policy_add_denials(policy, LAYER_PROJECT, origin, text.data, text.len, e);
}

bool trust_add_project_file(struct policy *policy, const struct project *project, struct err *e)
{
    OWNED_BUF text = {0};
    return read_project_file(project->workspace, &text, e) &&
           (!text.data || add_project_text(policy, project, PROJECT_FILE, &text, e)) &&
           (!project->checkout || add_checkout_file(policy, project, text.data, e));
}

bool trust_read_for_review(const struct project *project, struct buf *text, struct err *e)
{
    if (!read_project_file(project->workspace, text, e))
        return false;
    if (!text->data)
        return err_set(e, 0, "there is no %s in %s", PROJECT_FILE, project->workspace);
    struct policy *policy = policy_new(project->workspace, project->home);
    bool valid = policy_add_text(policy, LAYER_PROJECT, PROJECT_FILE, text->data, text->len, e);
    policy_review(policy);
    for (size_t i = 0; i < policy_warnings(policy)->count; i++)
        say("%s", policy_warnings(policy)->items[i]);
    policy_free(policy);
    return valid;
}
