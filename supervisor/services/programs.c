/* supervisor/services/programs.c - run the person's ssh, credential helper, signer or gh.
 * Promises: as for host_command.h. A command line from the person's settings goes to a shell, as
 *           git's does, but its arguments never do. */
#include <fnmatch.h>

#include "policy/tables/table.h"
#include "supervisor/services/state.h"
#include "util/fd.h"
#include "util/path.h"

#define ERRORS_BYTES_MAX 4096
#define WORD_BREAKS " \t\n=!;:,&|<>()`"

USE_TABLE(harmless_substitutions);
USE_TABLE(host_program_variables);

/* Adds what a word may stand for. A name may be that of a program; the folders of `search_path` are
 * safe, so only what is in one matters. A path may follow an option's letter, as in -F/path. */
static void add_meanings(struct strv *paths, const char *word, const char *folder,
                         const char *search_path)
{
    size_t length = strcspn(word, WORD_BREAKS);
    OWNED char *name = xstrndup(word, length);
    const char *slash = strchr(name, '/');
    OWNED char *folders = slash ? NULL : xstrdup(search_path);
    for (char *rest = folders; rest;) {
        OWNED char *path = path_join(strsep(&rest, ":"), name);
        if (git_layout_mode("/", path))
            strv_add(paths, path);
    }
    if (!slash)
        return;
    strv_add_owned(paths, path_join(folder, name));
    if (host_command_is_pattern(slash))
        host_command_add_matches(paths, "/", slash);
    /* Quotes may nest, as in a ProxyCommand, so a path is tried with each end that it could have.
     */
    for (size_t start = (size_t)(slash - name);;
         length += 1 + strcspn(word + length + 1, WORD_BREAKS)) {
        strv_add_owned(paths, xstrndup(word + start, length - start));
        if (!word[length])
            return;
    }
}

/* `at` follows a cd that runs in `folder`. The caller frees the result. */
static char *folder_after_cd(const char *at, const char *folder, const char *home)
{
    at += strspn(at, " \t");
    OWNED char *name = xstrndup(at, strcspn(at, WORD_BREAKS));
    return !*name || streq(name, "~") ? xstrdup(home) : path_join(folder, name);
}

/* A file that the command line names and an agent can change, or NULL. */
static char *agents_file_in(const struct services_config *config, const char *line,
                            const char *search_path)
{
    OWNED_BUF text = {0};
    OWNED_STRV paths = {0};
    OWNED char *folder = xstrdup("/");
    host_command_expand(&text, line, config->project->home);
    for (const char *word = buf_str(&text); *(word += strspn(word, WORD_BREAKS));
         word += strcspn(word, WORD_BREAKS)) {
        add_meanings(&paths, word, folder, search_path);
        if (strcspn(word, WORD_BREAKS) == strlen("cd") && starts_with(word, "cd")) {
            OWNED char *before = folder;
            folder = folder_after_cd(word + strlen("cd"), before, config->project->home);
            strv_add(&paths, folder);
        }
    }
    for (size_t i = 0; i < paths.count; i++)
        if (host_command_agent_controls(policy_settings(config->policy), config->project,
                                        paths.items[i]))
            return xstrdup(paths.items[i]);
    return NULL;
}

/* Reads shell commands up to the byte `end`, and returns that place. NULL if the output of a $(...)
 * or of backquotes could name a file. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each substitution within another */
static const char *skip_commands(const char *at, char end)
{
    for (const char *start = at; *at && *at != end; at++) {
        if (strchr(";&|\n", *at) || starts_with(at, "{ "))
            start = at + 1;
        if (*at != '`' && !starts_with(at, "$("))
            continue;
        OWNED char *before = xstrndup(start, (size_t)(at - start));
        if (!table_matches(table_harmless_substitutions, before, FNM_EXTMATCH | FNM_CASEFOLD))
            return NULL;
        at = *at == '`' ? skip_commands(at + 1, '`') : skip_commands(at + 2, ')');
        if (!at || !*at)
            return NULL;
    }
    return at;
}

char *programs_objection(const struct services *services, const char *line, const char *search_path)
{
    OWNED char *exposed = agents_file_in(&services->config, line, search_path);
    if (exposed)
        return xasprintf(AGENT_CAN_CHANGE, exposed);
    return skip_commands(line, '\0')
               ? NULL
               : xstrdup("the output of a command in it may name a file that the agent can change; "
                         "the user can move the line into a script outside the workspace");
}

bool programs_find(struct service_call *call, struct host_command *command, const char *configured,
                   const struct strv *argv)
{
    const struct services_config *config = &call->services->config;
    struct err e;
    /* Only the program is looked for: the arguments are no files of the host's. */
    if (!host_command_find(command, "the host's program", WORDS(configured ? "sh" : argv->items[0]),
                           policy_settings(config->policy), config->project, &e))
        return call_refuse(call, "found no %s on the host, outside the workspace", argv->items[0]);
    OWNED char *objection =
        configured ? programs_objection(call->services, configured, command->path) : NULL;
    if (objection)
        return call_refuse(call, "`%.200s` is not run outside, since %s", configured, objection);
    if (configured) {
        strv_add(&command->argv, "-c");
        strv_add_owned(&command->argv, xasprintf("%s \"$@\"", configured));
    }
    for (size_t i = configured ? 0 : 1; i < argv->count; i++)
        strv_add(&command->argv, argv->items[i]);
    return true;
}

void programs_add_variables(struct strv *variables)
{
    TABLE_EACH (row, table_host_program_variables)
        strv_add(variables, row->cells[0]);
}

void programs_say_slow(void *arg)
{
    const struct service_call *call = arg;
    approvals_notify(
        call->services->approvals,
        "still waiting for your key or the server; touch the key, or confirm, if it asks");
}

bool programs_run(struct service_call *call, const struct host_command *command,
                  struct program_run *run, struct err *e)
{
    OWNED_FD input = fd_holding(run->input ? run->input : "");
    OWNED_FD extra = fd_holding(run->extra ? run->extra : "");
    OWNED_FD errors = fd_holding("");
    programs_add_variables(&run->variables);
    struct from_command_setting setting = {
        run->variables,    input, errors, extra, call->socket, PERSON_SECONDS_MAX,
        programs_say_slow, call};
    bool ran = input < 0 || extra < 0 ? err_set(e, errno, "prepare its input")
                                      : from_command_run(command, &setting, &run->output, e);
    char text[ERRORS_BYTES_MAX];
    ssize_t count = pread(errors, text, sizeof text, 0);
    buf_add(&run->errors, text, count > 0 ? (size_t)count : 0);
    return ran;
}

void programs_run_free(struct program_run *run)
{
    strv_free(&run->variables);
    buf_free(&run->output);
    buf_free(&run->errors);
}
