#include "supervisor/session/notify.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "supervisor/config/host_command.h"
#include "util/os/loop.h"
#include "util/text.h"

enum {
    COOLDOWN_MS = 1000,
    RUN_SECONDS_MAX = 60,
    RUNNING_MAX = 4,
    VALUE_MAX = 1000
};

struct child {
    struct notifier *notifier;
    struct event *end; /* on its pidfd, with its time limit; NULL if the slot is free */
    pid_t pid;
};

struct notifier {
    const struct project *project;
    struct host_command command;

    struct event_base *loop;
    void (*on_failure)(void *arg, const char *text);
    void *arg;
    struct event *cooldown;         /* pending for a second after each start */
    const struct question *waiting; /* the newest open question that has not been announced */
    struct child children[RUNNING_MAX];
};

struct notifier *notifier_new(const struct settings *settings, const struct project *project,
                              struct err *e)
{
    struct notifier *notifier = xcalloc(1, sizeof *notifier);
    notifier->project = project;
    if (host_command_find(&notifier->command, "notify", &settings->notify, settings, project, e))
        return notifier;
    notifier_free(notifier);
    return NULL;
}

static void report_failure(struct notifier *notifier, const char *what)
{
    OWNED char *text = xasprintf("notify: %s: %s", notifier->command.program, what);
    if (notifier->on_failure)
        notifier->on_failure(notifier->arg, text);
    notifier->on_failure = NULL;
}

static void add_variable(struct strv *variables, const char *name, const char *value)
{
    OWNED char *cut = xstrndup(value ? value : "", VALUE_MAX);
    OWNED char *escaped = text_escaped(cut);
    strv_add_owned(variables, xasprintf("AGENTSUP_%s=%s", name, escaped));
}

static void announce(struct notifier *notifier);

static void on_child(evutil_socket_t fd, short what, void *arg)
{
    (void)fd;
    struct child *child = arg;
    int status = 0;
    if (what & EV_TIMEOUT) {
        report_failure(child->notifier, "ended, as it ran for more than a minute");
        kill(-child->pid, SIGKILL);
        return;
    }
    if (waitpid(child->pid, &status, WNOHANG) > 0 && status != 0)
        report_failure(child->notifier, "the command failed");
    loop_close(&child->end);
    announce(child->notifier);
}

static void start_child(struct notifier *notifier, struct child *child,
                        const struct question *question)
{
    OWNED_STRV variables = {0};
    strv_add_owned(&variables, xasprintf("AGENTSUP_ID=%lld", (long long)question->id));
    add_variable(&variables, "KIND", kind_name(question->subject.kind));
    add_variable(&variables, "TARGET", question->subject.target);
    add_variable(&variables, "SUMMARY", question->wording.summary);
    add_variable(&variables, "STAKE", question->wording.at_risk);
    add_variable(&variables, "WORKSPACE", notifier->project->workspace);
    *child = (struct child){.notifier = notifier};
    int error =
        host_command_spawn(&notifier->command, &variables, (int[]){-1, -1, -1, -1}, &child->pid);
    if (error) {
        report_failure(notifier, strerror(error));
        return;
    }
    int pidfd = (int)syscall(SYS_pidfd_open, child->pid, 0);
    if (pidfd >= 0)
        child->end = loop_event(notifier->loop, pidfd, EV_READ | EV_PERSIST, on_child, child);
    if (child->end && event_add(child->end, &(struct timeval){.tv_sec = RUN_SECONDS_MAX}) == 0)
        return;
    report_failure(notifier, "ended, as it could not be watched");
    kill(-child->pid, SIGKILL);
    waitpid(child->pid, NULL, 0);
    loop_close(&child->end);
}

/* Run the command for the waiting question, unless one has just started or every slot is taken. */
static void announce(struct notifier *notifier)
{
    if (!notifier->waiting || evtimer_pending(notifier->cooldown, NULL))
        return;
    for (size_t i = 0; i < RUNNING_MAX; i++) {
        if (notifier->children[i].end)
            continue;
        start_child(notifier, &notifier->children[i], TAKE(notifier->waiting));
        loop_arm(notifier->cooldown, COOLDOWN_MS);
        return;
    }
}
LOOP_CALLBACK(announce)

void notifier_start(struct notifier *notifier, struct event_base *loop,
                    void (*on_failure)(void *arg, const char *text), void *arg)
{
    notifier->loop = loop;
    notifier->on_failure = on_failure;
    notifier->arg = arg;
    notifier->cooldown = loop_event(loop, -1, 0, on_announce, notifier);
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
    for (size_t i = 0; i < RUNNING_MAX; i++)
        loop_close(&notifier->children[i].end);
    loop_drop(&notifier->cooldown);
    host_command_free(&notifier->command);
    free(notifier);
}
