/* supervisor/services/callers.c - find the command for which a call is made.
 * Trusts: the process's number no further than that it lies in the sandbox. The names of programs
 *         decide only how long an answer holds, and whether a fetch gets less than it asks for. */
#include "supervisor/gate/call/proc.h"
#include "supervisor/services/state.h"
#include "util/fd.h"

#define LEVELS_MAX 64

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

void callers_identify(struct service_call *call)
{
    pid_t first = (pid_t)strtol(packet_word(&call->packet, CALL_PID), NULL, 10), pid = first;
    struct proc_stat st;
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
        OWNED char *name = proc_program(proc, &argv);
        if (level && !(name && (streq(name, "gh") || starts_with(name, "git"))))
            continue;
        lists |= name && streq(name, "git ls-remote");
        call->lists_for_push |= lists && name && streq(name, "git push");
        call->command = (struct process){pid, st.started};
        strv_free(&call->argv);
        strv_extend(&call->argv, &argv);
    }
    if (call->pid)
        return;
    call->command = (struct process){0};
    strv_free(&call->argv);
    strv_add(&call->argv, KEYS_PROGRAM);
}
