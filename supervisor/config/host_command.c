#include "supervisor/config/host_command.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/pattern/words.h"
#include "supervisor/config/symlink_chain.h"
#include "util/os/folders.h"
#include "util/path.h"

#define WILDCARDS "*?["
#define MATCHES_MAX 5000 /* paths, past which a wildcard adds only its folder */

/* The trees that were shared writable during this process's run. */
static struct strv granted;
static pthread_mutex_t granted_lock = PTHREAD_MUTEX_INITIALIZER;

void host_command_note_granted(const char *tree)
{
    pthread_mutex_lock(&granted_lock);
    strv_add(&granted, tree);
    pthread_mutex_unlock(&granted_lock);
}

static void add_granted(struct strv *trees)
{
    pthread_mutex_lock(&granted_lock);
    strv_extend(trees, &granted);
    pthread_mutex_unlock(&granted_lock);
}

static void add_both_names(struct strv *trees, const char *tree)
{
    char *real = realpath(tree, NULL);
    strv_add(trees, tree);
    if (real)
        strv_add_owned(trees, real);
}

/* The state folder counts because it holds the agents' private homes, and the main checkout because
 * a run without --worktree writes it. */
void host_command_agents_trees(const struct settings *settings, const struct project *project,
                               struct strv *trees)
{
    const char *resolved[] = {project->workspace, project->checkout, project->git.common};
    for (size_t i = 0; i < COUNT(resolved); i++)
        if (resolved[i])
            strv_add(trees, resolved[i]);
    add_both_names(trees, project->state_dir);
    for (size_t i = 0; i < settings->rw.count; i++)
        add_both_names(trees, settings->rw.items[i]);
    add_granted(trees);
}

bool host_command_in_trees(const struct strv *trees, const char *real)
{
    for (size_t i = 0; i < trees->count; i++)
        if (path_below(real, trees->items[i]))
            return true;
    return false;
}

bool host_command_in_agents_tree(const struct settings *settings, const struct project *project,
                                 const char *real)
{
    OWNED_STRV trees = {0};
    host_command_agents_trees(settings, project, &trees);
    return host_command_in_trees(&trees, real);
}

/* Every folder and symlink on the way counts, since an agent can replace a name in its trees by a
 * symlink to anywhere. So does a name that it has yet to make. */
bool host_command_agent_controls(const struct settings *settings, const struct project *project,
                                 const char *path)
{
    OWNED_STRV trees = {0};
    host_command_agents_trees(settings, project, &trees);
    OWNED char *head = xstrdup(path);
    for (char *slash; (slash = strrchr(head, '/')); *slash = '\0') {
        OWNED_SYMLINK_CHAIN chain = {0};
        symlink_chain_find(&chain, head);
        for (size_t i = 0; i < chain.links.count; i++)
            if (host_command_in_trees(&trees, chain.links.items[i]))
                return true;
        if (host_command_in_trees(&trees, chain.real))
            return true;
    }
    return false;
}

/* `at` follows a $. Adds the variable's value, and returns what is left to read. Of an unset
 * ${NAME:-DEFAULT}, that is the default. */
static const char *add_variable(struct buf *out, const char *at)
{
    bool braced = *at == '{';
    OWNED char *name = xstrndup(at + braced, strspn(at + braced, ALNUM "_"));
    const char *value = getenv(name);
    at += braced + strlen(name);
    buf_puts(out, value ? value : "");
    return !braced ? at : value && *value ? strchrnul(at, '}') : at + strspn(at, ":-=");
}

void host_command_expand(struct buf *out, const char *at, const char *home)
{
    while (*at) {
        size_t user = *at == '~' ? strspn(at + 1, ALNUM "._-") : 0;
        if (*at == '$') {
            at = add_variable(out, at + 1);
        } else if (*at == '~' && at[1 + user] == '/') {
            buf_puts(out, home);
            at += 1 + user;
        } else if (!strchr("\"'\\}", *at++)) {
            buf_putc(out, at[-1]);
        }
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each name in the pattern */
void host_command_add_matches(struct strv *paths, const char *folder, const char *pattern)
{
    pattern += strspn(pattern, "/");
    OWNED char *part = xstrndup(pattern, strcspn(pattern, "/"));
    OWNED char *literal = path_join(folder, part);
    bool wild = strpbrk(part, WILDCARDS);
    if ((wild || !*part) && !strv_has(paths, folder))
        strv_add(paths, folder);
    if (*part && (!wild || access(literal, F_OK) == 0))
        host_command_add_matches(paths, literal, pattern + strlen(part));
    OWNED_DIR *listing = wild ? opendir(folder) : NULL;
    for (const struct dirent *item; paths->count < MATCHES_MAX && (item = folders_next(listing));) {
        OWNED char *path = path_join(folder, item->d_name);
        if (fnmatch(part, item->d_name, FNM_PERIOD) == 0)
            host_command_add_matches(paths, path, pattern + strlen(part));
    }
}

bool host_command_is_pattern(const char *word)
{
    return word[0] == '/' && word[1] != '/' && strpbrk(word, WILDCARDS);
}

static void find_safe_folders(const struct settings *settings, const struct project *project,
                              struct strv *folders)
{
    const char *path = getenv("PATH");
    OWNED char *all = xstrdup(path ? path : "");
    for (char *rest = all; rest;) {
        const char *folder = strsep(&rest, ":");
        if (folder[0] == '/' && !host_command_agent_controls(settings, project, folder))
            strv_add(folders, folder);
    }
    if (!folders->count) /* an empty PATH would mean the current folder */
        strv_add(folders, "/usr/bin");
}

bool host_command_find(struct host_command *command, const char *directive, const struct strv *argv,
                       const struct settings *settings, const struct project *project,
                       struct err *e)
{
    OWNED_STRV folders = {0};
    find_safe_folders(settings, project, &folders);
    *command = (struct host_command){.path = strv_join(&folders, ":")};
    strv_extend(&command->argv, argv);
    for (size_t i = 0; i < argv->count; i++)
        if (argv->items[i][0] == '/' &&
            host_command_agent_controls(settings, project, argv->items[i]))
            return err_set(e, 0,
                           "%s: the agent can change %s; keep it outside the workspace "
                           "and every rw tree",
                           directive, argv->items[i]);
    for (size_t i = 0; i < folders.count && !command->program; i++) {
        OWNED char *path = path_join(folders.items[i], argv->items[0]);
        struct stat st;
        if (stat(path, &st) == 0 && S_ISREG(st.st_mode) && access(path, X_OK) == 0 &&
            !host_command_agent_controls(settings, project, path))
            command->program = realpath(path, NULL);
    }
    return command->program ||
           err_set(e, 0,
                   "%s: found no program %s outside the workspace; install it, or change "
                   "the %s line that `agentsup policy` shows",
                   directive, argv->items[0], directive);
}

static bool is_named(const struct strv *list, const char *pair)
{
    size_t length = strcspn(pair, "=");
    for (size_t i = 0; i < list->count; i++)
        if (strcspn(list->items[i], "=") == length && memcmp(list->items[i], pair, length) == 0)
            return true;
    return false;
}

int host_command_spawn(const struct host_command *command, const struct strv *more,
                       const int fds[static HOST_COMMAND_FDS], pid_t *pid)
{
    /* A tree may have been granted since the program was found, as while a question was open. */
    OWNED_STRV trees = {0};
    add_granted(&trees);
    if (host_command_in_trees(&trees, command->program))
        return EPERM;
    OWNED_STRV variables = {0};
    for (char **each = environ; *each; each++)
        if (!starts_with(*each, "AGENTSUP_") && !starts_with(*each, "PATH=") &&
            !starts_with(*each, "PWD=") && !is_named(more, *each))
            strv_add(&variables, *each);
    strv_add_owned(&variables, xasprintf("PATH=%s", command->path));
    for (size_t i = 0; i < more->count; i++)
        if (strchr(more->items[i], '='))
            strv_add(&variables, more->items[i]);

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
    int count = HOST_COMMAND_FDS - (fds[HOST_COMMAND_FDS - 1] < 0);
    for (int fd = 0; fd < count && !error; fd++)
        error = fds[fd] >= 0 ? posix_spawn_file_actions_adddup2(&files, fds[fd], fd)
                             : posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
    if (!error)
        error = posix_spawn_file_actions_addclosefrom_np(&files, count);
    if (!error)
        error = posix_spawn(pid, command->program, &files, &attributes, command->argv.items,
                            variables.items);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

void host_command_free(struct host_command *command)
{
    free(TAKE(command->program));
    free(TAKE(command->path));
    strv_free(&command->argv);
}
