/* supervisor/worktree/helper.c - the program agentsup-worktree, which makes a linked worktree.
 * Usage:    agentsup-worktree COMMON OWN FOLDER BRANCH. COMMON and OWN are the git folders of the
 *           user's checkout, and FOLDER must be new. A new BRANCH starts at the HEAD in OWN. A
 *           failure is explained on stdout.
 * Runs in:  a process of its own on the host, confined before it opens the repository.
 * Trusts:   nothing in the repository, which an agent may have written. libgit2 runs no hook or
 *           filter program, and confine.h limits what it can reach, wherever a symlink leads. */
#include <fcntl.h>
#include <ftw.h>
#include <git2.h>
#include <stdio.h>
#include <sys/stat.h>

#include "supervisor/worktree/confine.h"
#include "util/fd.h"
#include "util/path.h"

#define ENTRY_TRIES_MAX 1000

struct job {
    const char *common, *from, *folder, *branch;
    char *entry; /* the new folder in COMMON/worktrees */
    git_repository *repo, *worktree;
    git_object *start;
    git_reference *new_branch;
};

static bool fail_in_git(struct err *e, const char *step)
{
    const git_error *error = git_error_last();
    return err_set(e, 0, "%s: %s", step, error ? error->message : "unknown error");
}

/* No system or user configuration is read, since the confinement puts it out of reach. */
static bool open_repository(struct job *job, struct err *e)
{
    for (int level = GIT_CONFIG_LEVEL_PROGRAMDATA; level <= GIT_CONFIG_LEVEL_GLOBAL; level++)
        git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, level, "");
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    unsigned flags =
        GIT_REPOSITORY_OPEN_NO_SEARCH | GIT_REPOSITORY_OPEN_NO_DOTGIT | GIT_REPOSITORY_OPEN_BARE;
    return git_repository_open_ext(&job->repo, job->from, flags, NULL) == 0 ||
           fail_in_git(e, "read the repository");
}

static bool find_or_create_branch(struct job *job, struct err *e)
{
    OWNED char *ref = xasprintf("refs/heads/%s", job->branch);
    git_oid id;
    if (git_reference_name_to_id(&id, job->repo, ref) == 0)
        return true;
    if (git_repository_head_unborn(job->repo) == 1)
        return err_set(e, 0, "the current branch has no commits; make one first");
    if (git_revparse_single(&job->start, job->repo, "HEAD^{commit}") < 0 ||
        git_reference_create(&job->new_branch, job->repo, ref, git_object_id(job->start), 0,
                             "branch: Created from HEAD") < 0)
        return fail_in_git(e, "create the branch");
    return true;
}

/* Make the worktree's entry in COMMON/worktrees. This is done before the confinement, which can
 * then allow writes in this entry alone. */
static bool make_entry(struct job *job, struct err *e)
{
    OWNED char *entries = path_join(job->common, "worktrees");
    const char *base = path_base(job->folder);
    mkdir(entries, 0777);
    OWNED_FD list = open(entries, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    for (int i = 0; list >= 0 && i < ENTRY_TRIES_MAX; i++) {
        OWNED char *name = i ? xasprintf("%s%d", base, i) : xstrdup(base);
        if (mkdirat(list, name, 0777) == 0) {
            job->entry = path_join(entries, name);
            return true;
        }
        if (errno != EEXIST)
            break;
    }
    return err_set(e, errno, "create a folder in %s", entries);
}

static bool write_line(const char *folder, const char *name, const char *prefix, const char *rest,
                       struct err *e)
{
    OWNED char *path = path_join(folder, name);
    OWNED char *line = xasprintf("%s%s\n", prefix, rest);
    OWNED_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return (fd >= 0 && fd_write_all(fd, line, strlen(line))) || err_set(e, errno, "write %s", path);
}

/* Write the files that tie the worktree and its entry together. The file "locked" stays until the
 * checkout is complete, so that a later run can recognise a half-made worktree. */
static bool link_folders(struct job *job, struct err *e)
{
    return write_line(job->entry, "locked", "initializing", "", e) &&
           write_line(job->entry, "gitdir", job->folder, "/.git", e) &&
           write_line(job->entry, "commondir", "../..", "", e) &&
           write_line(job->entry, "HEAD", "ref: refs/heads/", job->branch, e) &&
           write_line(job->folder, ".git", "gitdir: ", job->entry, e);
}

static bool check_out(struct job *job, struct err *e)
{
    git_checkout_options options;
    git_checkout_options_init(&options, GIT_CHECKOUT_OPTIONS_VERSION);
    options.checkout_strategy = GIT_CHECKOUT_FORCE;
    options.dir_mode = 0777;
    if (git_repository_open_ext(&job->worktree, job->folder, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) ||
        git_repository_set_workdir(job->worktree, job->folder, 0) < 0 ||
        git_checkout_head(job->worktree, &options) < 0)
        return fail_in_git(e, "check the files out");
    OWNED char *lock = path_join(job->entry, "locked");
    return unlink(lock) == 0 || err_set(e, errno, "remove %s", lock);
}

static int remove_one(const char *path, const struct stat *st, int kind, struct FTW *where)
{
    (void)st, (void)where;
    (void)(kind == FTW_DP ? rmdir(path) : unlink(path));
    return 0;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        say("agentsup-worktree is started by agentsup, not by hand");
        return 2;
    }
    struct job job = {argv[1], argv[2], argv[3], .branch = argv[4]};
    struct err e = {0};
    bool made = confine_process(&e) &&
                (mkdir(job.folder, 0777) == 0 || err_set(&e, errno, "create %s", job.folder));
    bool ok = made && (git_libgit2_init() >= 0 || fail_in_git(&e, "start libgit2")) &&
              make_entry(&job, &e) &&
              confine_files(job.common, path_base(job.entry), job.folder, &e) &&
              confine_calls(&e) && open_repository(&job, &e) && find_or_create_branch(&job, &e) &&
              link_folders(&job, &e) && check_out(&job, &e);
    /* After a failure, remove what this process made. The confinement forbids removing FOLDER
     * itself, so agentsup does that. */
    if (!ok && made)
        nftw(job.folder, remove_one, 16, FTW_DEPTH | FTW_PHYS);
    if (!ok && job.entry)
        nftw(job.entry, remove_one, 16, FTW_DEPTH | FTW_PHYS);
    if (!ok && job.new_branch)
        git_reference_delete(job.new_branch);
    fd_write_all(STDOUT_FILENO, e.text, strlen(e.text));
    _exit(!ok); /* a sanitizer's exit handler would need /proc */
}
