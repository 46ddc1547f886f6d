/* supervisor/sandbox/plan/home.c - plan the private home. Each project has one, kept in
 * agentsup's state folder and mounted where the user's real home would be. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include "policy/tables/table.h"
#include "supervisor/sandbox/plan/plan.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

USE_TABLE(home_folders);

static bool lock_file(int fd, int command, short type)
{
    return TEMP_FAILURE_RETRY(fcntl(fd, command, &(struct flock){.l_type = type})) == 0;
}

char *plan_home_name(const char *key)
{
    return xasprintf("%016" PRIx64, plan_hash(key, strlen(key)));
}

/* Each project has a lock file, named after its key. Any other tree that was ever gated has an
 * unused one, so these files tell where an agent could have left a symlink. */
static char *lock_path(const struct project *project, const char *tree)
{
    OWNED char *name = plan_home_name(tree);
    return xasprintf("%s/locks/%s", project->state_dir, name);
}

bool plan_record_gated(const struct plan *plan, struct err *e)
{
    const struct project *project = plan->spec->project;
    for (size_t i = 0; i < plan->writable.count; i++) {
        OWNED char *lock = lock_path(project, plan->writable.items[i]);
        if (mknod(lock, S_IFREG | 0600, 0) < 0 && errno != EEXIST)
            return err_set(e, errno, "make %s (XDG_STATE_HOME moves it)", lock);
    }
    return true;
}

/* Whether the link has been as and where it is since before the tree's first run. A folder that is
 * moved gets a new ctime, but what it holds does not. */
static bool is_older(const char *link, const char *tree, const char *lock)
{
    struct statx of_name, of_lock = {0};
    if (statx(AT_FDCWD, lock, 0, STATX_BTIME, &of_lock) < 0)
        return false;
    OWNED char *name = xstrdup(link);
    for (; strlen(name) > strlen(tree); *strrchr(name, '/') = '\0') {
        if (statx(AT_FDCWD, name, AT_SYMLINK_NOFOLLOW, STATX_CTIME, &of_name) < 0)
            return false;
        struct statx_timestamp changed = of_name.stx_ctime, born = of_lock.stx_btime;
        if (changed.tv_sec != born.tv_sec ? changed.tv_sec > born.tv_sec
                                          : changed.tv_nsec >= born.tv_nsec)
            return false;
    }
    return true;
}

/* Whether a run could have made the link, in a tree that does not hold `outside`, or in any tree if
 * that is NULL. */
static bool may_be_left_by_run(const struct plan *plan, const char *link, const char *outside)
{
    OWNED char *tree = path_parent(link);
    for (; *tree && !(outside && path_below(outside, tree)); *strrchr(tree, '/') = '\0') {
        OWNED char *lock = lock_path(plan->spec->project, tree);
        if (access(lock, F_OK) == 0 && !is_older(link, tree, lock))
            return true;
    }
    return false;
}

const char *plan_link_left_by_any_run(const struct plan *plan, const struct symlink_chain *chain)
{
    for (size_t i = 0; i < chain->links.count; i++)
        if (may_be_left_by_run(plan, chain->links.items[i], chain->real))
            return chain->links.items[i];
    return plan_untrusted_link(plan, chain);
}

bool plan_links_are_persons(const struct plan *plan, const struct symlink_chain *chain)
{
    for (size_t i = 0; i < chain->links.count; i++) {
        const char *link = chain->links.items[i];
        struct stat st;
        if (lstat(link, &st) < 0 || (st.st_uid && st.st_uid != geteuid()) ||
            may_be_left_by_run(plan, link, NULL))
            return false;
    }
    return true;
}

/* Chooses this run's private home, and returns its path or NULL.
 *
 * A run keeps its agent from moving the folders of the home on which its gated trees are mounted. A
 * simultaneous run with other trees would not, and its agent could move such a folder under a
 * Landlock grant, which would let the first agent write that tree without the broker. So runs share
 * a home at the same time only if their trees are the same. The lock file holds a hash of the
 * trees, and each run holds a read lock on it. A run that cannot change the hash gets a separate
 * home. */
static char *claim_home(struct plan *plan)
{
    const struct project *project = plan->spec->project;
    OWNED char *trees = strv_join(&plan->spec->settings->rw, "\n");
    OWNED char *layout = xasprintf("%s\n%s", project->workspace, trees);
    OWNED char *name = plan_home_name(project->key);
    OWNED char *home = xasprintf("%s/homes/%s", project->state_dir, name);
    OWNED char *lock = lock_path(project, project->key);
    OWNED char *locks = path_parent(lock);
    OWNED_FD fd = folders_make(locks) ? open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    uint64_t ours = plan_hash(layout, strlen(layout)), theirs = 0;
    if (fd < 0 || pread(fd, &theirs, sizeof theirs, 0) < 0)
        return NULL;
    if (theirs != ours && lock_file(fd, F_OFD_SETLK, F_WRLCK) &&
        pwrite(fd, &ours, sizeof ours, 0) < 0)
        return NULL;
    if (!lock_file(fd, F_OFD_SETLKW, F_RDLCK) || pread(fd, &theirs, sizeof theirs, 0) < 0)
        return NULL;
    if (theirs != ours)
        return xasprintf("%s-%016" PRIx64, home, ours);
    plan->home_lock = fd_take(&fd);
    return TAKE(home);
}

/* SQLite's write-ahead log needs memory that all who use the store share. */
static void check_store_is_local(struct plan *plan)
{
    static const uint32_t remote[] = {NFS_SUPER_MAGIC,  SMB_SUPER_MAGIC,  CIFS_SUPER_MAGIC,
                                      SMB2_SUPER_MAGIC, CEPH_SUPER_MAGIC, AFS_SUPER_MAGIC,
                                      AFS_FS_MAGIC,     V9FS_MAGIC};
    const char *store = plan->spec->project->state_dir;
    struct statfs fs = {0};
    (void)statfs(store, &fs);
    for (size_t i = 0; i < COUNT(remote); i++)
        if ((uint32_t)fs.f_type == remote[i])
            plan_notice(plan,
                        "the store, %s, is on a network file system, where using it from two "
                        "machines can damage it; set XDG_STATE_HOME to a local folder",
                        store);
}

bool plan_home(struct plan *plan, struct err *e)
{
    check_store_is_local(plan);
    const struct project *project = plan->spec->project;
    if (streq(project->home, "/") || strpbrk(project->home, ":\n"))
        return err_set(e, 0, "%s cannot be the home folder; set HOME to another", project->home);

    OWNED char *path = claim_home(plan);
    if (!path)
        return err_set(e, errno, "make a private home in %s (XDG_STATE_HOME moves it)",
                       project->state_dir);
    OWNED_SYMLINK_CHAIN chain = {0};
    /* An earlier run may have left the home with any mode. */
    if (!folders_make(path) || !symlink_chain_find(&chain, path) || chmod(chain.real, 0700) < 0)
        return err_set(e, errno, "make the private home %s (XDG_STATE_HOME moves it)", path);
    TABLE_EACH (row, table_home_folders) {
        OWNED char *folder = path_join(chain.real, row->cells[0]);
        if (!folders_make(folder))
            return err_set(e, errno, "make %s", folder);
    }
    plan_add(plan, ENTRY_HOME, project->home, chain.real);
    return true;
}
