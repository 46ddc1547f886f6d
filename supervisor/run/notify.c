#include "supervisor/run/notify.h"

#include <event2/event.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

enum {
    PAUSE_S = 1,
    RUN_MOST_S = 60,
    RUNNING_MOST = 4,
    VALUE_MOST = 1000
};

struct child {
    struct notifier *notifier;
    struct event *end; /* NULL: the slot is free */
    pid_t pid;
    int pidfd;
};

struct notifier {
    const struct settings *settings;
    const struct project *project;
    char *program;
    struct strv folders; /* the safe part of PATH */

    struct event_base *loop;
    void (*complain)(void *arg, const char *text);
    void *arg;
    struct event *pause;
    const struct question *waiting; /* the newest open question that has not been announced */
    struct child children[RUNNING_MOST];
};

/* ---- Finding the program ---- */

static bool lies_in(const char *path, const char *tree)
{
    OWNED char *real = realpath(tree, NULL);
    return path_below(path, tree) || (real && path_below(path, real));
}

/* The state folder holds the private homes. */
static bool in_agents_tree(const struct notifier *notifier, const char *path)
{
    const struct strv *trees = &notifier->settings->rw;
    for (size_t i = 0; i < trees->count; i++)
        if (lies_in(path, trees->items[i]))
            return true;
    return lies_in(path, notifier->project->workspace) ||
           lies_in(path, notifier->project->state_dir);
}

/* Each folder on the way counts, since a link in it can be made to lead anywhere. */
static bool agent_controls(const struct notifier *notifier, const char *path)
{
    OWNED char *head = xstrdup(path);
    for (char *slash; (slash = strrchr(head, '/')); *slash = '\0') {
        OWNED char *real = realpath(head, NULL);
        if (real && in_agents_tree(notifier, real))
            return true;
    }
    return false;
}

static void find_folders(struct notifier *notifier)
{
    const char *path = getenv("PATH");
    OWNED char *all = xstrdup(path ? path : "");
    for (char *rest = all; rest;) {
        const char *folder = strsep(&rest, ":");
        if (folder[0] == '/' && !agent_controls(notifier, folder))
            strv_add(&notifier->folders, folder);
    }
    if (!notifier->folders.count) /* an empty PATH would mean the current folder */
        strv_add(&notifier->folders, "/usr/bin");
}

static bool try_program(struct notifier *notifier, const char *path)
{
    struct stat st;
    if (stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0 &&
        !agent_controls(notifier, path))
        notifier->program = realpath(path, NULL);
    return notifier->program;
}

static bool find_program(struct notifier *notifier, struct err *e)
{
    const struct strv *command = &notifier->settings->notify;
    for (size_t i = 0; i < command->count; i++)
        if (command->items[i][0] == '/' && agent_controls(notifier, command->items[i]))
            return err_set(e, 0,
                           "notify: the agent can change %s; keep it outside the workspace "
                           "and every rw tree",
                           command->items[i]);
    for (size_t i = 0; i < notifier->folders.count; i++) {
        OWNED char *path = path_join(notifier->folders.items[i], command->items[0]);
        if (try_program(notifier, path))
            return true;
    }
    return err_set(e, 0,
                   "notify: found no program %s outside the workspace; install it, or change "
                   "the notify line that `agentsup policy` shows",
                   command->items[0]);
}

struct notifier *notifier_new(const struct settings *settings, const struct project *project,
                              struct err *e)
{
    struct notifier *notifier = xcalloc(1, sizeof *notifier);
    *notifier = (struct notifier){.settings = settings, .project = project};
    find_folders(notifier);
    if (find_program(notifier, e))
        return notifier;
    notifier_free(notifier);
    return NULL;
}

/* ---- Running it ---- */

static void complain_once(struct notifier *notifier, const char *what)
{
    OWNED char *text = xasprintf("notify: %s: %s", notifier->program, what);
    if (notifier->complain)
        notifier->complain(notifier->arg, text);
    notifier->complain = NULL;
}

static void add_variable(struct strv *variables, const char *name, const char *value)
{
    OWNED char *cut = xstrndup(value ? value : "", VALUE_MOST);
    OWNED char *inert = text_inert(cut);
    strv_add_owned(variables, xasprintf("AGENTSUP_%s=%s", name, inert));
}

static void describe(const struct notifier *notifier, const struct question *question,
                     struct strv *variables)
{
    for (char **each = environ; *each; each++)
        if (!starts_with(*each, "AGENTSUP_") && !starts_with(*each, "PATH=") &&
            !starts_with(*each, "PWD="))
            strv_add(variables, *each);
    OWNED char *path = strv_join(&notifier->folders, ":");
    strv_add_owned(variables, xasprintf("PATH=%s", path));
    strv_add_owned(variables, xasprintf("AGENTSUP_ID=%lld", (long long)question->id));
    add_variable(variables, "KIND", kind_name(question->subject.kind));
    add_variable(variables, "TARGET", question->subject.target);
    add_variable(variables, "SUMMARY", question->wording.summary);
    add_variable(variables, "STAKE", question->wording.stake);
    add_variable(variables, "WORKSPACE", notifier->project->workspace);
}

/* In a session of its own, so that it has no terminal to write on. Returns an errno. */
static int spawn(const struct notifier *notifier, char *const *variables, pid_t *pid)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int error = posix_spawn_file_actions_addchdir_np(&files, "/");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && !error; fd++)
        error = posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    if (!error)
        error = posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    if (!error)
        error = posix_spawn(pid, notifier->program, &files, &attributes,
                            notifier->settings->notify.items, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

static void release(struct child *child)
{
    if (child->end)
        event_free(TAKE(child->end));
    fd_drop(&child->pidfd);
}

static void announce(struct notifier *notifier);

static void on_child(evutil_socket_t fd, short what, void *arg)
{
    (void)fd;
    struct child *child = arg;
    int status = 0;
    if (what & EV_TIMEOUT) {
        complain_once(child->notifier, "ended, as it ran for more than a minute");
        kill(-child->pid, SIGKILL);
        return;
    }
    if (waitpid(child->pid, &status, WNOHANG) > 0 && status != 0)
        complain_once(child->notifier, "the command failed");
    release(child);
    announce(child->notifier);
}

static void start_child(struct notifier *notifier, struct child *child,
                        const struct question *question)
{
    OWNED_STRV variables = {0};
    describe(notifier, question, &variables);
    *child = (struct child){.notifier = notifier, .pidfd = -1};
    int error = spawn(notifier, variables.items, &child->pid);
    if (error) {
        complain_once(notifier, strerror(error));
        return;
    }
    child->pidfd = (int)syscall(SYS_pidfd_open, child->pid, 0);
    if (child->pidfd >= 0)
        child->end = event_new(notifier->loop, child->pidfd, EV_READ | EV_PERSIST, on_child, child);
    if (child->end && event_add(child->end, &(struct timeval){.tv_sec = RUN_MOST_S}) == 0)
        return;
    complain_once(notifier, "ended, as it could not be watched");
    kill(-child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    release(child);
}

static void announce(struct notifier *notifier)
{
    if (!notifier->waiting || !notifier->pause || evtimer_pending(notifier->pause, NULL))
        return;
    for (size_t i = 0; i < RUNNING_MOST; i++) {
        if (notifier->children[i].end)
            continue;
        start_child(notifier, &notifier->children[i], TAKE(notifier->waiting));
        evtimer_add(notifier->pause, &(struct timeval){.tv_sec = PAUSE_S});
        return;
    }
}

static void on_pause_over(evutil_socket_t fd, short what, void *notifier)
{
    (void)fd, (void)what;
    announce(notifier);
}

void notifier_start(struct notifier *notifier, struct event_base *loop,
                    void (*complain)(void *arg, const char *text), void *arg)
{
    notifier->loop = loop;
    notifier->complain = complain;
    notifier->arg = arg;
    notifier->pause = evtimer_new(loop, on_pause_over, notifier);
}

void notifier_opened(struct notifier *notifier, const struct question *question)
{
    notifier->waiting = question;
    announce(notifier);
}

void notifier_closed(struct notifier *notifier, const struct question *question)
{
    if (notifier->waiting == question)
        notifier->waiting = NULL;
}

void notifier_free(struct notifier *notifier)
{
    if (!notifier)
        return;
    for (size_t i = 0; i < RUNNING_MOST; i++)
        if (notifier->children[i].end)
            release(&notifier->children[i]);
    if (notifier->pause)
        event_free(notifier->pause);
    strv_free(&notifier->folders);
    free(notifier->program);
    free(notifier);
}
