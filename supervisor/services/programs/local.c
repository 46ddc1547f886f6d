/* supervisor/services/programs/local.c - agentsup-local SERVICE REPOSITORY: serve a local remote.
 * Runs in:  new namespaces with no network, the system's folders, and of the person's files only
 *           that repository. Its hooks run there, and may run what the agent has pushed.
 * Promises: a fetch changes nothing. A push leaves the names that git obeys as they were: a file or
 *           a folder is read-only, and a symlink or a missing name is put right when the push ends,
 *           also if it is cancelled or agentsup dies. */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>

#include "policy/tables/table.h"
#include "supervisor/sandbox/enter/mounts.h"
#include "supervisor/services/local_status.h"
#include "util/fd.h"
#include "util/path.h"

#define NAMESPACES                                                                                 \
    (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |     \
     CLONE_NEWCGROUP)
#define ID_INSIDE 1000 /* not 0, so that exec drops every capability */
#define FAILED 128

#define TURN_WAIT_MS 5000
#define TURN_POLL_MS 20

USE_TABLE(local_remote_names);

/* The names in the repository that no mount can protect. */
struct watched {
    int repository;
    mode_t top_mode, inner_mode; /* before the push: of the repository, and of its .git or 0 */
    struct strv names, targets;  /* what each links to, or "" if it is missing */
};

static bool write_text(const char *path, const char *text)
{
    OWNED_FD fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && fd_write_all(fd, text, strlen(text));
}

static bool enter_namespaces(struct err *e)
{
    OWNED char *uids = xasprintf("%d %u 1", ID_INSIDE, geteuid());
    OWNED char *gids = xasprintf("%d %u 1", ID_INSIDE, getegid());
    return (unshare(NAMESPACES) == 0 && write_text("/proc/self/setgroups", "deny") &&
            write_text("/proc/self/uid_map", uids) && write_text("/proc/self/gid_map", gids)) ||
           err_set(e, errno, "make a sandbox for the remote");
}

static char *read_target(int repository, const char *name)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(repository, name, target, sizeof target);
    return xstrndup(target, length > 0 ? (size_t)length : 0);
}

static void protect(struct plan *plan, struct watched *watched, const char *repository,
                    const char *name, bool may_appear)
{
    OWNED char *path = path_join(repository, name);
    mode_t mode = git_layout_mode(repository, name);
    if (mode && !S_ISLNK(mode)) {
        plan_add(plan, ENTRY_READ_ONLY, path, NULL);
    } else if (mode || !may_appear) {
        strv_add(&watched->names, name);
        strv_add_owned(&watched->targets, read_target(watched->repository, name));
    }
}

static bool take_turn(int repository)
{
    for (int waited_ms = 0; flock(repository, LOCK_EX | LOCK_NB) < 0; waited_ms += TURN_POLL_MS) {
        if (errno != EWOULDBLOCK || waited_ms >= TURN_WAIT_MS)
            return false;
        usleep(TURN_POLL_MS * 1000);
    }
    return true;
}

/* git takes both a folder and its .git for a repository, so one that is none must not become one.
 * Pushes take turns, or one would take what another's hook has just made for the person's. */
static bool protect_all(struct plan *plan, struct watched *watched, const char *repository,
                        struct err *e)
{
    OWNED char *inner = path_join(repository, ".git");
    watched->repository = open(repository, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (watched->repository < 0 || !take_turn(watched->repository))
        return errno == EWOULDBLOCK ? err_set(e, 0,
                                              "another push to %s is under way, or waits for an "
                                              "answer; try again after it",
                                              repository)
                                    : err_set(e, errno, "lock %s", repository);
    bool bare = git_layout_mode(repository, "HEAD"), has_inner = git_layout_mode(inner, "HEAD");
    if (has_inner && !S_ISDIR(git_layout_mode(repository, ".git")))
        return err_set(e, 0, "%s is a symlink; make the remote's URL the folder that it leads to",
                       inner);
    watched->top_mode = git_layout_mode(repository, ".");
    watched->inner_mode = has_inner ? git_layout_mode(repository, ".git") : 0;
    if (has_inner) /* a mount point cannot be moved */
        plan_add(plan, ENTRY_GATED, inner, inner);
    else
        protect(plan, watched, repository, ".git", false);
    if (!bare)
        protect(plan, watched, repository, "HEAD", false);
    TABLE_EACH (row, table_local_remote_names) {
        OWNED char *name = path_join(".git", row->cells[0]);
        if (bare)
            protect(plan, watched, repository, row->cells[0], *row->cells[1]);
        if (has_inner)
            protect(plan, watched, repository, name, *row->cells[1]);
    }
    return true;
}

/* A hook may have taken the owner's rights to a folder away. The capabilities that this process has
 * do not pass over that if the folder has another group. */
static void reopen(int repository, const char *name, mode_t before)
{
    struct stat st;
    if (fstatat(repository, name, &st, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISDIR(st.st_mode) || !(before & S_IRWXU & ~st.st_mode))
        return;
    mode_t mode = (st.st_mode & ALLPERMS) | (before & S_IRWXU);
    (void)(*name ? fchmodat(repository, name, mode, 0) : fchmod(repository, mode));
}

/* What a hook has put at a watched name is renamed, to a name that it could not foresee. */
static bool put_right(const struct watched *watched, const char *name, const char *target)
{
    int at = watched->repository;
    struct stat st;
    uint32_t number = 0;
    OWNED char *now = read_target(at, name);
    bool exists = fstatat(at, name, &st, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
    if (*target ? streq(now, target) : !exists)
        return true;
    bool drawn = getrandom(&number, sizeof number, 0) > 0;
    OWNED char *aside = xasprintf("%s.refused-%08x", name, number);
    if ((exists && (!drawn || renameat(at, name, at, aside) < 0)) ||
        (*target && symlinkat(target, at, name) < 0)) {
        say("the push changed the remote's %s, which git obeys, and that could not be undone: %s; "
            "the user must look at it before running git there",
            name, strerror(errno));
        return false;
    }
    say("a push may not change the remote's %s, which git obeys, so that was undone%s%s", name,
        exists ? "; see " : "", exists ? aside : "");
    return true;
}

static bool make_plan(struct plan *plan, struct watched *watched, const char *repository,
                      bool writes, struct err *e)
{
    if (!plan_system(plan, e))
        return false;
    plan_etc(plan);
    plan_add(plan, ENTRY_FILE, "/etc/gitconfig", "[safe]\n\tdirectory = *\n");
    plan_add(plan, writes ? ENTRY_GATED : ENTRY_HOST, repository, repository);
    return !writes || protect_all(plan, watched, repository, e);
}

/* As pid 1 of the new namespaces, so that nothing outlives git, and in a session of its own, so
 * that no hook can signal the parent. */
static _Noreturn void serve(const struct plan *plan, char **argv)
{
    struct err e;
    char *variables[] = {"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/tmp",
                         getenv("GIT_PROTOCOL") ? "GIT_PROTOCOL=version=2" : NULL, NULL};
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && setsid() >= 0 && mounts_enter(plan, &e) &&
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) {
        environ = variables;
        execlp("git", "git", argv[1] + strlen("git-"), argv[2], NULL);
        err_format(&e, errno, "run the system's git for the remote");
    }
    say("%s", e.text);
    _exit(FAILED);
}

/* Returns git's status once it and all of its hooks have ended. SIGTERM ends them early. */
static int run(const struct plan *plan, char **argv)
{
    sigset_t awaited, usual;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGTERM);
    sigaddset(&awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited, &usual);
    pid_t pid = fork();
    if (pid == 0) {
        sigprocmask(SIG_SETMASK, &usual, NULL);
        serve(plan, argv);
    }
    int status = -1;
    if (pid < 0)
        say("start git for the remote: %s", strerror(errno));
    while (pid > 0 && waitpid(pid, &status, WNOHANG) == 0)
        if (sigwaitinfo(&awaited, NULL) == SIGTERM)
            kill(pid, SIGKILL);
    return WIFEXITED(status) ? WEXITSTATUS(status) : FAILED;
}

int main(int argc, char **argv)
{
    struct sandbox_spec spec = {.project = &(struct project){.home = "/tmp"},
                                .settings = &(struct settings){.temp_bytes = 0}};
    struct plan plan = {&spec,     ID_INSIDE,          ID_INSIDE,      "git",
                        "/bin/sh", .host_pid_max = -1, .home_lock = -1};
    struct err e = {.text = "agentsup-local is started by agentsup, not by hand"};
    struct watched watched = {.repository = -1};
    if (argc != 3 || !starts_with(argv[1], "git-") || prctl(PR_SET_PDEATHSIG, SIGTERM) < 0 ||
        !make_plan(&plan, &watched, argv[2], streq(argv[1], "git-receive-pack"), &e) ||
        !enter_namespaces(&e)) {
        say("%s", e.text);
        _exit(FAILED);
    }
    int status = run(&plan, argv);
    reopen(watched.repository, "", watched.top_mode);
    reopen(watched.repository, ".git", watched.inner_mode);
    for (size_t i = 0; i < watched.names.count; i++)
        if (!put_right(&watched, watched.names.items[i], watched.targets.items[i]))
            status = LOCAL_NOT_PUT_RIGHT;
    _exit(status);
}
