#include "supervisor/gate/broker/steps.h"

#include "policy/pattern/wrappers.h"
#include "util/clock.h"
#include "util/text.h"

#define PAUSE_MS 1000

static void begin(struct broker *broker, const char *title)
{
    OWNED char *masked = approvals_masked(broker->context->approvals, title);
    broker->steps.count++;
    broker->steps.own_changes = 0;
    journal_writer_begin_step(broker->journal, masked);
}

/* A lineage there ends in the shell and its leader. Each command that the shell starts is a step.
 */
static void note_change_in_shell(struct broker *broker, const struct caller *caller)
{
    struct process_id command = caller->lineage[caller->depth > 2 ? caller->depth - 3 : 0];
    if (broker->steps.count == broker->steps.by_person &&
        process_same(command, broker->steps.in_shell))
        return;
    OWNED char *words = text_command(&caller->argv);
    OWNED char *title = xasprintf("your shell: %.2000s", words);
    begin(broker, title);
    broker->steps.by_person = broker->steps.count;
    broker->steps.in_shell = command;
}

void steps_note_change(struct task *task)
{
    struct broker *broker = task->broker;
    const struct caller *caller = task->call.caller;
    if (call_is_from_shell(&task->call)) {
        note_change_in_shell(broker, caller);
        return;
    }
    struct agent_command *command = agent_commands_find(&task->call.context->commands, caller);
    if (command && command->step <= broker->steps.by_person) {
        begin(broker, command->text);
        command->step = broker->steps.count;
    }
    if (command)
        return;
    int64_t now = clock_steady_ms();
    if (!broker->steps.own_changes || now - broker->steps.own_ms > PAUSE_MS) {
        const char *program = caller->chain.items[0];
        OWNED char *words = text_command(&caller->argv);
        OWNED char *title = wrappers_is_agent(program) || wrappers_is_shell(program)
                                ? xasprintf("edits by %s", program)
                                : xasprintf("%.2000s", words);
        begin(broker, title);
    }
    broker->steps.own_changes += broker->steps.own_call != task->call.notif.id;
    broker->steps.own_call = task->call.notif.id;
    broker->steps.own_ms = now;
}

void steps_note_exec(struct task *task, const struct request *request)
{
    struct broker *broker = task->broker;
    struct context *context = task->call.context;
    const struct caller *caller = task->call.caller;
    if (call_is_from_shell(&task->call))
        return;
    OWNED char *program = policy_program_name(request->path, &request->argv);
    struct agent_command *command =
        agent_commands_note_exec(&context->commands, caller, program, &request->argv);
    if (caller->tgid == context->commands.top)
        broker->steps.own_changes = 0;
    if (!command)
        return;
    /* A shell opens the file of a redirection before the exec, and may do so before the fork. */
    if (broker->steps.own_changes == 1 && journal_writer_fd(broker->journal) >= 0 &&
        wrappers_is_shell(caller->chain.items[0]))
        command->step = broker->steps.count;
    if (command->step && command->step == broker->steps.count) {
        OWNED char *masked = approvals_masked(context->approvals, command->text);
        journal_writer_name_step(broker->journal, masked);
    }
    broker->steps.own_changes = 0;
    if (context->observer->started)
        context->observer->started(context->observer->arg, caller, command->text);
}

void steps_begin_by_person(struct broker *broker, const char *title)
{
    begin(broker, title);
    broker->steps.by_person = broker->steps.count;
    broker->steps.in_shell = (struct process_id){0};
    journal_writer_flush(broker->journal);
}
