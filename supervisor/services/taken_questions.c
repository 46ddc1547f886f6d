/* supervisor/services/taken_questions.c - spare the question about a `git push` or a write of gh's,
 * when a service will ask about what it sends. When in doubt, the command asks as well. */
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <utlist.h>

#include "policy/pattern/args.h"
#include "policy/tables/table.h"
#include "supervisor/config/git_config_parse.h"
#include "supervisor/services/state.h"
#include "util/fd.h"
#include "util/path.h"

#define CONFIG_BYTES_MAX (1U << 20)

USE_TABLE(own_login_settings);
USE_TABLE(own_login_variables);

struct taken_question {
    struct process process;
    struct request request;
    struct taken_question *next;
};

/* A look through the settings that a push would go by. */
struct search {
    const struct services *services;
    const char *remote; /* that the command names, or NULL */
    bool found, doubtful;
};

static bool is_served(const struct services *services, const char *name, const char *url)
{
    OWNED_ADDRESS address;
    remote_address_parse(&address, url);
    const struct remote *remote = remotes_find(&services->remotes, url);
    if (!remote) /* an insteadOf line may have rewritten it */
        remote = remotes_find(&services->remotes, name);
    enum transport transport =
        remote && address.transport ? remote->address.transport : TRANSPORT_OTHER;
    return (transport == TRANSPORT_SSH && services->serves_ssh) ||
           (transport == TRANSPORT_HTTPS && services->serves_https &&
            logins_has_helper(services, &remote->address)) ||
           (transport == TRANSPORT_LOCAL && remote->repository && streq(remote->name, name));
}

static void on_setting(const struct git_setting *setting, void *arg)
{
    struct search *search = arg;
    if (!setting->name || table_matches(table_own_login_settings, setting->name, 0)) {
        search->doubtful = true;
    } else if (streq(setting->section, "remote") && setting->subsection && setting->value &&
               cell_has("url pushurl", setting->key) &&
               (!search->remote || streq(search->remote, setting->subsection))) {
        search->found = true;
        search->doubtful |= !is_served(search->services, setting->subsection, setting->value);
    }
}

static int open_inside(const struct services *services, const char *folder, const char *name,
                       int flags)
{
    OWNED char *path = path_join(folder, name);
    return fd_openat2(services->sandbox->root, path, flags, 0,
                      RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

static void search_file(struct search *search, const char *folder, const char *name)
{
    OWNED_BUF text = {0};
    OWNED_FD fd = open_inside(search->services, folder, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    search->doubtful |= fd >= 0 && !fd_read_all(fd, CONFIG_BYTES_MAX, &text);
    git_config_parse(buf_str(&text), on_setting, search);
}

static bool is_in_own_repository(const struct services *services, const char *cwd)
{
    const char *workspace = services->config.project->workspace;
    OWNED char *folder = xstrdup(cwd);
    for (; path_below(folder, workspace) && !streq(folder, workspace);
         *strrchr(folder, '/') = '\0') {
        OWNED_FD nested = open_inside(services, folder, ".git", O_PATH);
        if (nested >= 0)
            return false;
    }
    return streq(folder, workspace);
}

static bool push_is_served(const struct services *services, const struct flagged_command *command)
{
    const struct strv *argv = &command->request->argv;
    struct search search = {.services = services};
    struct arg_reader reader = {.tool = "git"};
    OWNED char *cwd = xstrdup(command->cwd);
    bool after_push = false;
    for (size_t i = 1; i < argv->count; i++) {
        struct arg arg = args_read(&reader, argv->items[i], argv->items[i + 1]);
        i += arg.separate;
        if (arg.type == ARG_FLAG && !after_push && streq(arg.text, "-C") && arg.value) {
            OWNED char *left = cwd;
            cwd = path_clean(left, arg.value);
        } else if (arg.type == ARG_FLAG) {
            search.doubtful |=
                !after_push || fnmatch("--@(rep|rec|ex)*", arg.text, FNM_EXTMATCH) == 0;
        } else if (arg.type == ARG_OPERAND && !after_push) {
            search.doubtful |= !streq(arg.text, "push");
            after_push = true;
        } else if (arg.type == ARG_OPERAND && !search.remote) {
            search.remote = arg.text;
        }
    }
    search_file(&search, services->remotes.git_folder, "config");
    search_file(&search, services->config.project->home, ".gitconfig");
    search_file(&search, services->config.project->home, ".config/git/config");
    return search.found && !search.doubtful && is_in_own_repository(services, cwd);
}

static void forget(struct services *services, bool all)
{
    struct taken_question *taken, *next;
    LL_FOREACH_SAFE (services->taken, taken, next) {
        if (!all && callers_is_alive(taken->process))
            continue;
        LL_DELETE(services->taken, taken);
        request_free(&taken->request);
        free(taken);
    }
}

bool services_take_question(struct services *services, const struct flagged_command *command)
{
    if (!services || !services->remotes.git_folder)
        return false;
    OWNED char *program = policy_program_name(command->request->path, &command->request->argv);
    bool configured = streq(program, "git");
    for (size_t i = 0; i < command->variables->count; i++) {
        configured |= starts_with(command->variables->items[i], "GH_CONFIG_DIR=");
        TABLE_EACH (row, table_own_login_variables)
            if (streq(row->cells[0], program) &&
                fnmatch(row->cells[1], command->variables->items[i], FNM_EXTMATCH) == 0)
                return false;
    }
    if (streq(program, "gh"))
        return configured && services->gh_hosts.count;
    if (!streq(program, "git") || !push_is_served(services, command))
        return false;
    struct taken_question *taken = xcalloc(1, sizeof *taken);
    taken->process = callers_process(command->pid);
    request_copy(&taken->request, command->request);
    pthread_mutex_lock(&services->lock);
    forget(services, false);
    LL_PREPEND(services->taken, taken);
    pthread_mutex_unlock(&services->lock);
    return true;
}

/* Copies the command's request, if its question was taken and the call comes from it or below it.
 */
static bool find(const struct service_call *call, struct request *request)
{
    struct taken_question *taken;
    pthread_mutex_lock(&call->services->lock);
    LL_FOREACH (call->services->taken, taken)
        if (callers_is_below(call->pid, taken->process))
            break;
    if (taken)
        request_copy(request, &taken->request);
    pthread_mutex_unlock(&call->services->lock);
    return taken;
}

bool taken_questions_has(const struct service_call *call)
{
    __attribute__((cleanup(request_free))) struct request request = {0};
    return find(call, &request);
}

bool serve_direct(struct service_call *call)
{
    OWNED_ASKING asking = {.holding = HOLD_FOR_COMMAND};
    if (!find(call, &asking.request))
        return true;
    OWNED char *target = request_target(&asking.request);
    asking.wording.summary = xasprintf("Run %s", target);
    asking.wording.at_risk = xstrdup("with a login of the agent's own");
    return asking_judge(call, &asking);
}

void taken_questions_forget(struct services *services)
{
    forget(services, true);
}
