/* supervisor/services/callers.c - find the command for which a call is made.
 * Trusts: the process's number no further than that it lies in the sandbox. The names of programs
 *         decide only how long an answer holds, and whether a fetch gets less than it asks for. */
#include "supervisor/gate/process/proc.h"
#include "supervisor/services/state.h"
#include "util/fd.h"

#define LEVELS_MAX 64
#define AGENT_PID 2 /* in the sandbox: the first child of pid 1 */

struct process callers_process(pid_t pid)
{
    struct proc_stat st;
    OWNED_FD proc = pid > 0 ? proc_open(pid) : -1;
    return proc >= 0 && proc_stat(proc, &st) ? (struct process){pid, st.started}
                                             : (struct process){0};
}

bool callers_is_alive(struct process process)
{
    return process.pid && callers_process(process.pid).started == process.started;
}

bool callers_is_below(pid_t pid, struct process above)
{
    struct proc_stat st;
    for (int level = 0; level < LEVELS_MAX && pid > 1; level++, pid = st.parent) {
        OWNED_FD proc = proc_open(pid);
        if (proc < 0 || !proc_stat(proc, &st))
            break;
        if (pid == above.pid)
            return st.started == above.started;
    }
    return false;
}

void services_add_shell(struct services *services, pid_t leader)
{
    pthread_mutex_lock(&services->lock);
    size_t at = 0;
    while (at < services->shell_count && callers_is_alive(services->shells[at]))
        at++;
    if (at == services->shell_count)
        services->shells =
            xreallocarray(services->shells, ++services->shell_count, sizeof *services->shells);
    services->shells[at] = callers_process(leader);
    pthread_mutex_unlock(&services->lock);
}

/* `top` is a child of pid 1: the agent, a shell's leader, or an orphan of either. */
static unsigned side_of(struct services *services, struct process top)
{
    struct proc_status status;
    OWNED_FD proc = proc_open(top.pid);
    if (proc >= 0 && proc_status(proc, &status) && status.inner_tgid == AGENT_PID)
        return 0;
    unsigned side = FACT_STRAY;
    pthread_mutex_lock(&services->lock);
    for (size_t i = 0; i < services->shell_count; i++)
        if (services->shells[i].pid == top.pid && services->shells[i].started == top.started)
            side = FACT_SHELL;
    pthread_mutex_unlock(&services->lock);
    return side;
}

void callers_identify(struct service_call *call)
{
    pid_t first = (pid_t)strtol(packet_word(&call->packet, CALL_PID), NULL, 10), pid = first;
    struct proc_stat st;
    struct process top = {0};
    bool lists = false;
    for (int level = 0; level < LEVELS_MAX && pid > 1; level++, pid = st.parent) {
        if (pid == call->services->sandbox->init_pid) {
            call->pid = level ? first : 0;
            break;
        }
        OWNED_STRV argv = {0};
        OWNED_FD proc = proc_open(pid);
        if (proc < 0 || !proc_stat(proc, &st))
            break;
        top = (struct process){pid, st.started};
        OWNED char *name = proc_program(proc, &argv);
        if (level && !(name && (streq(name, "gh") || starts_with(name, "git"))))
            continue;
        lists |= name && streq(name, "git ls-remote");
        call->lists_for_push |= lists && name && streq(name, "git push");
        call->command = top;
        strv_free(&call->argv);
        strv_extend(&call->argv, &argv);
    }
    call->side = call->pid ? side_of(call->services, top) : FACT_STRAY;
    if (call->pid)
        return;
    call->command = (struct process){0};
    strv_free(&call->argv);
    strv_add(&call->argv, KEYS_PROGRAM);
}
