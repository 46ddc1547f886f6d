/* supervisor/sandbox/plan/secrets.c - plan /run/secrets, and recognise the names of secret files.
 * The folder lies in the root's own read-only tmpfs, so no value is written to a folder of the
 * host. */
#include "policy/tables/table.h"
#include "supervisor/sandbox/plan/plan.h"
#include "util/path.h"

#define SECRETS_FOLDER "/run/secrets"

USE_TABLE(example_files);
USE_TABLE(secret_files);

bool plan_name_looks_secret(const char *name)
{
    return table_matches(table_secret_files, name, 0) &&
           !table_matches(table_example_files, name, 0);
}

bool plan_keeps_secrets_out(const struct plan *plan, struct err *e)
{
    const struct sandbox_secrets *secrets = plan->spec->secrets;
    for (size_t i = 0; i < secrets->kept_out.count; i++)
        if (plan_shows(plan, secrets->kept_out.items[i]))
            return err_set(e, 0, "secret: the agent could read %s itself; move it, or `hide` it",
                           secrets->kept_out.items[i]);
    return true;
}

bool plan_secret_files(struct plan *plan, struct err *e)
{
    const struct sandbox_secrets *secrets = plan->spec->secrets;
    if (!plan_keeps_secrets_out(plan, e))
        return false;
    for (size_t i = 0; i < secrets->file_count; i++) {
        OWNED char *path = path_join(SECRETS_FOLDER, secrets->files[i].name);
        const struct entry *mount = plan_mount_of(plan, path);
        if (mount)
            return err_set(e, 0, "secret: %s has no room, because %s is shared; share less", path,
                           mount->path);
        plan_add(plan, ENTRY_SECRET, path, NULL);
    }
    return true;
}
