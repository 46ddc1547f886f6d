#include "supervisor/gate/judge/facts/git_program.h"

#include "policy/tables/table.h"
#include "util/path.h"

USE_TABLE(git_commands);

bool git_is_caller(const struct call *call)
{
    return caller_runs(call->caller, "git");
}

bool git_writes_own_dir(const struct call *call, const char *path)
{
    const char *marker = strstr(path, "/.git/");
    const char *inside =
        marker ? marker + strlen("/.git/") : git_shared_part(call->context->project, path);
    return inside && !starts_with(inside, "hooks/") && !streq(inside, "config") &&
           git_is_caller(call);
}

bool git_restores_stash(const struct call *call, const char *path)
{
    return !strstr(path, "/.git/") && strv_has(&call->caller->chain, "git stash");
}

bool git_command_is_for(const struct request *request, const char *purpose)
{
    OWNED char *name = policy_chain_name(request->path, &request->argv);
    return starts_with(name, "git ") &&
           cell_has(table_find(table_git_commands, purpose)->cells[1], name + strlen("git "));
}

const char *git_shared_part(const struct project *project, const char *path)
{
    return project_is_linked(project) ? path_below(path, project->git.common) : NULL;
}

bool git_is_shared_state(const struct project *project, const char *path)
{
    const char *part = git_shared_part(project, path);
    return part && !starts_with(part, "hooks") && !starts_with(path_base(part), "config");
}
