#include "supervisor/gate/process/agent_commands.h"

#include "policy/pattern/wrappers.h"
#include "util/fd.h"

#define TEXT_BYTES_MAX 2000

/* The agent's place in the caller's lineage, from `first` on. For a process whose parent has gone,
 * that is one past the end. */
static size_t find_agent(const struct agent_commands *commands, const struct caller *caller,
                         size_t first)
{
    size_t at = first;
    while (at < caller->depth && caller->lineage[at].pid != commands->top &&
           !wrappers_is_agent(caller->chain.items[at]))
        at++;
    return at;
}

static void set_text(struct agent_command *command, const struct strv *argv)
{
    OWNED char *text = wrappers_remove(argv);
    free(command->text);
    command->text =
        xasprintf("%.*s%s", TEXT_BYTES_MAX, text, strlen(text) > TEXT_BYTES_MAX ? "..." : "");
}

static struct agent_command *find_or_add(struct agent_commands *commands, struct process_id process)
{
    const size_t most = COUNT(commands->items);
    for (size_t age = 1; age <= commands->count && age <= most; age++) {
        struct agent_command *command = &commands->items[(commands->count - age) % most];
        if (process_same(command->process, process))
            return command;
    }
    struct agent_command *command = &commands->items[commands->count++ % most];
    free(command->text);
    *command = (struct agent_command){.process = process};
    return command;
}

struct agent_command *agent_commands_find(struct agent_commands *commands,
                                          const struct caller *caller)
{
    size_t agent = find_agent(commands, caller, 0);
    if (agent == 0)
        return NULL;
    struct agent_command *command = find_or_add(commands, caller->lineage[agent - 1]);
    if (!command->text) {
        OWNED_STRV argv = {0};
        OWNED_FD proc = proc_open(command->process.pid);
        free(proc < 0 ? NULL : proc_program(proc, &argv));
        set_text(command, argv.count ? &argv : &caller->argv);
    }
    return command;
}

struct agent_command *agent_commands_note_exec(struct agent_commands *commands,
                                               const struct caller *caller, const char *program,
                                               const struct strv *argv)
{
    if (!commands->top)
        commands->top = caller->tgid;
    /* Until its exec, a child goes by its parent's name. */
    if (caller->depth < 2 || wrappers_is_agent(program) || find_agent(commands, caller, 1) != 1)
        return NULL;
    struct agent_command *command = find_or_add(commands, caller->lineage[0]);
    if (command->executed)
        return NULL;
    command->executed = true;
    set_text(command, argv);
    return command;
}

void agent_commands_free(struct agent_commands *commands)
{
    for (size_t i = 0; i < COUNT(commands->items); i++)
        free(commands->items[i].text);
}
