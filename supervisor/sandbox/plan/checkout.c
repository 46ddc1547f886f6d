/* supervisor/sandbox/plan/checkout.c - keep the main checkout out of sight of a --worktree run. */
#include "supervisor/sandbox/plan/plan.h"
#include "util/path.h"

/* It may lie in a folder that is shared anyway, such as /opt. Scratch takes its place, since the
 * git folder needs a mount point there. A checkout that was shared by name stays. */
bool plan_main_checkout(struct plan *plan, struct err *e)
{
    (void)e;
    const struct project *project = plan->spec->project;
    if (!project->branch || !project->git.common || !ends_with(project->git.common, "/.git"))
        return true;
    OWNED char *checkout = path_parent(project->git.common);
    const struct entry *mount = plan_mount_of(plan, checkout);
    if (mount && mount->kind == ENTRY_HOST && !streq(mount->path, checkout))
        plan_add(plan, ENTRY_TEMP, checkout, NULL);
    return true;
}
