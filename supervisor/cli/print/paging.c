#include "supervisor/cli/print/paging.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "supervisor/config/host_command.h"
#include "util/fd.h"

static pid_t pager;

static bool start(const struct host_command *command, int input)
{
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    bool started =
        setenv("PATH", command->path, true) == 0 && setenv("LESS", "FRX", false) == 0 &&
        posix_spawn_file_actions_addchdir_np(&files, "/") == 0 &&
        posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO) == 0 &&
        posix_spawn(&pager, command->program, &files, NULL, command->argv.items, environ) == 0;
    posix_spawn_file_actions_destroy(&files);
    return started;
}

static void page(const struct project *project, const char *chosen)
{
    char *shell[] = {"sh", "-c", (char *)chosen}, *less[] = {"less", "-R"};
    struct strv argv =
        chosen ? (struct strv){shell, COUNT(shell), 0} : (struct strv){less, COUNT(less), 0};
    struct host_command command;
    int ends[2] = {-1, -1};
    if (host_command_find(&command, "PAGER", &argv, &(struct settings){0}, project,
                          &(struct err){0}) &&
        pipe2(ends, O_CLOEXEC) == 0 && start(&command, ends[0])) {
        (void)signal(SIGINT, SIG_IGN); /* Ctrl-C is the pager's */
        dup2(ends[1], STDOUT_FILENO);
    }
    fd_drop(&ends[0]);
    fd_drop(&ends[1]);
    host_command_free(&command);
}

bool paging_begin(const struct project *project, bool paged)
{
    const char *chosen = getenv("PAGER"), *no_colour = getenv("NO_COLOR"), *term = getenv("TERM");
    if (!isatty(STDOUT_FILENO) || !term || streq(term, "dumb"))
        return false;
    if (paged && (!chosen || *chosen))
        page(project, chosen);
    return !no_colour || !*no_colour;
}

void paging_end(void)
{
    if (!pager)
        return;
    (void)fflush(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    (void)TEMP_FAILURE_RETRY(waitpid(pager, NULL, 0));
    pager = 0;
}
