/* supervisor/services/programs/local.c - agentsup-local SERVICE REPOSITORY: serve a local remote.
 * Runs in:  new namespaces with no network, the system's folders, and of the person's files only
 *           that repository. Its hooks run there, and may run what the agent has pushed.
 * Promises: a fetch changes nothing, and a push neither the hooks nor the config. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "supervisor/sandbox/enter/mounts.h"
#include "util/fd.h"
#include "util/path.h"

#define NAMESPACES                                                                                 \
    (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS |     \
     CLONE_NEWCGROUP)
#define ID_INSIDE 1000 /* not 0, so that exec drops every capability */
#define FAILED 128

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

static bool make_plan(struct plan *plan, const char *repository, bool writes, struct err *e)
{
    static const char *const obeyed[] = {"hooks", "config", ".git/hooks", ".git/config"};
    if (!plan_system(plan, e))
        return false;
    plan_etc(plan);
    plan_add(plan, ENTRY_FILE, "/etc/gitconfig", "[safe]\n\tdirectory = *\n");
    plan_add(plan, writes ? ENTRY_GATED : ENTRY_HOST, repository, repository);
    for (size_t i = 0; writes && i < COUNT(obeyed); i++) {
        OWNED char *path = path_join(repository, obeyed[i]);
        mode_t mode = git_layout_mode(repository, obeyed[i]);
        if (mode && !S_ISLNK(mode))
            plan_add(plan, ENTRY_READ_ONLY, path, NULL);
    }
    return true;
}

/* As pid 1 of the new namespaces, so that nothing outlives git. */
static _Noreturn void serve(const struct plan *plan, char **argv)
{
    struct err e;
    char *variables[] = {"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/tmp",
                         getenv("GIT_PROTOCOL") ? "GIT_PROTOCOL=version=2" : NULL, NULL};
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && mounts_enter(plan, &e) &&
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) {
        environ = variables;
        execlp("git", "git", argv[1] + strlen("git-"), argv[2], NULL);
        err_format(&e, errno, "run the system's git for the remote");
    }
    say("%s", e.text);
    _exit(FAILED);
}

int main(int argc, char **argv)
{
    struct sandbox_spec spec = {.project = &(struct project){.home = "/tmp"},
                                .settings = &(struct settings){.temp_bytes = 0}};
    struct plan plan = {&spec,     ID_INSIDE,          ID_INSIDE,      "git",
                        "/bin/sh", .host_pid_max = -1, .home_lock = -1};
    struct err e = {.text = "agentsup-local is started by agentsup, not by hand"};
    int status = -1;
    pid_t pid = -1;
    if (argc == 3 && starts_with(argv[1], "git-") && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
        make_plan(&plan, argv[2], streq(argv[1], "git-receive-pack"), &e) && enter_namespaces(&e) &&
        (pid = fork()) == 0)
        serve(&plan, argv);
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        say("%s", e.text);
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : FAILED);
}
