/* supervisor/sandbox/home.c - plan the private home: one a project, kept in the state folder. */
#include <fcntl.h>
#include <inttypes.h>

#include "supervisor/sandbox/plan.h"
#include "util/fd.h"
#include "util/path.h"

/* Only a folder that exists at start can get a Landlock grant, and so be written at full speed
 * when the home itself cannot have one. */
static const char *const usual_folders[] = {".cache", ".config", ".local", ".npm"};

static uint64_t fnv1a(const char *text)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

static bool make_folders(const char *path)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return true;
    if (errno != ENOENT)
        return false;
    OWNED char *parent = path_parent(path);
    return make_folders(parent) && (mkdir(path, 0700) == 0 || errno == EEXIST);
}

bool plan_home(struct plan *plan, struct err *e)
{
    const struct project *project = plan->spec->project;
    if (streq(project->home, "/") || strpbrk(project->home, ":\n"))
        return err_set(e, 0, "%s cannot be the home folder; set HOME to another", project->home);

    OWNED char *path = xasprintf("%s/homes/%016" PRIx64, project->state_dir, fnv1a(project->key));
    OWNED_TRAIL trail = {0};
    /* An earlier run may have left it with any mode. */
    if (!make_folders(path) || !trail_find(&trail, path) || chmod(trail.real, 0700) < 0)
        return err_set(e, errno, "make the private home %s (XDG_STATE_HOME moves it)", path);
    for (size_t i = 0; i < COUNT(usual_folders); i++) {
        OWNED char *folder = path_join(trail.real, usual_folders[i]);
        if (!make_folders(folder))
            return err_set(e, errno, "make %s", folder);
    }
    plan_add(plan, ENTRY_HOME, project->home, trail.real);
    return true;
}
