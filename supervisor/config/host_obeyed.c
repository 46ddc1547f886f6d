#include "supervisor/config/host_obeyed.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "policy/pattern/tools.h"
#include "policy/pattern/words.h"
#include "supervisor/config/git_config_parse.h"
#include "supervisor/config/host_command.h"
#include "supervisor/config/ssh_config.h"
#include "supervisor/config/symlink_chain.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

#define FILE_BYTES_MAX (1U << 20)
#define FILES_MAX 64 /* config files, which also ends a loop of includes */
#define PATHS_MAX 500
#define HOOK_DEPTH_MAX 2
#define WORD_BREAKS " \t\n;&|()'\"!`"

USE_TABLE(git_settings_with_paths);
USE_TABLE(git_hook_names);
USE_TABLE(start_up_files);

struct search {
    const struct project *project;
    const struct strv *trees; /* that the agent can write */
    const char *folder;       /* of the file that is being read */
    struct strv *paths;
    struct strv included;
};

static char *locate(const struct search *search, const char *start, const char *name)
{
    const char *home = search->project->home;
    if (starts_with(name, "~/") || starts_with(name, "$HOME/"))
        return path_clean(home, strchr(name, '/') + 1);
    return path_clean(start, name);
}

static void add_name(struct search *search, const char *name, bool only_writable)
{
    if (search->paths->count < PATHS_MAX && !strv_has(search->paths, name) &&
        !path_below(search->project->workspace, name) &&
        (!only_writable || host_command_in_trees(search->trees, name)))
        strv_add(search->paths, name);
}

/* The path counts as it is written and where it leads, and so does each symlink on the way. */
static void add_path(struct search *search, const char *path, bool only_writable)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    symlink_chain_find(&chain, path);
    OWNED char *written = path_clean("/", path);
    add_name(search, written, only_writable);
    add_name(search, chain.real, only_writable);
    for (size_t i = 0; i < chain.links.count; i++)
        add_name(search, chain.links.items[i], true);
}

static void add_matching_files(struct search *search, const char *pattern)
{
    OWNED_STRV matches = {0};
    host_command_add_matches(&matches, "/", pattern);
    for (size_t i = 0; i < matches.count; i++)
        if (S_ISREG(git_layout_mode("/", matches.items[i])))
            add_path(search, matches.items[i], true);
}

/* git runs a command at the top of the work tree. A word of it is a program if it is an executable
 * file, a path in the first place, or the script of an interpreter. */
static void add_words(struct search *search, const char *command)
{
    OWNED char *words = xstrdup(command);
    bool first = true, after_runner = false;
    for (char *rest = words, *word; (word = strsep(&rest, WORD_BREAKS));) {
        if (!*word || *word == '-')
            continue;
        /* As in $(git rev-parse --show-toplevel)/script, or $(echo ~)/script */
        bool follows_top = word > words && strchr(")`", command[word - words - 1]) && *word == '/';
        OWNED char *in_home = follows_top ? path_clean(search->project->home, word + 1) : NULL;
        if (in_home && S_ISREG(git_layout_mode("/", in_home)))
            add_path(search, in_home, true);
        OWNED char *path = locate(search, search->project->workspace, word + follows_top);
        mode_t mode = git_layout_mode("/", path);
        if ((first || after_runner) && host_command_is_pattern(word))
            add_matching_files(search, word);
        if (((first || follows_top) && strchr(word, '/')) ||
            (S_ISREG(mode) && (after_runner || (mode & 0111))))
            add_path(search, path, true);
        after_runner = streq(word, "exec") || tools_find_runner(path_base(word));
        first = false;
    }
}

/* A quote may end a word or lie within one, so the command is read both ways. */
static void add_command(struct search *search, const char *command)
{
    OWNED_BUF expanded = {0};
    host_command_expand(&expanded, command, search->project->home);
    add_words(search, command);
    add_words(search, buf_str(&expanded));
}

/* `command` is how git runs ssh, or NULL. */
static void add_ssh(struct search *search, const char *command)
{
    OWNED_SSH_CONFIG ssh = {0};
    ssh_config_read(&ssh, command, search->project->workspace, search->project->home);
    for (size_t i = 0; i < ssh.paths.count; i++)
        add_path(search, ssh.paths.items[i], true);
    strv_extend(&ssh.commands, &ssh.host_commands);
    if (command)
        strv_add(&ssh.commands, command);
    for (size_t i = 0; i < ssh.commands.count; i++)
        add_command(search, ssh.commands.items[i]);
}

/* Adds where the symlinks in a folder lead, and those in the folders up to `depth` below it. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by `depth` */
static void add_linked(struct search *search, const char *folder, unsigned depth)
{
    OWNED_DIR *listing = opendir(folder);
    for (const struct dirent *item; (item = folders_next(listing));) {
        OWNED char *path = path_join(folder, item->d_name);
        mode_t mode = git_layout_mode("/", path);
        if (S_ISLNK(mode))
            add_path(search, path, true);
        else if (S_ISDIR(mode) && depth && !streq(item->d_name, ".git"))
            add_linked(search, path, depth - 1);
    }
}

static void add_hooks(struct search *search, const char *folder)
{
    add_path(search, folder, false);
    if (!path_below(search->project->workspace, folder)) {
        add_linked(search, folder, HOOK_DEPTH_MAX);
        return;
    }
    TABLE_EACH (hook, table_git_hook_names) {
        OWNED char *path = path_join(folder, hook->cells[0]);
        add_path(search, path, true);
    }
}

static void on_setting(const struct git_setting *setting, void *arg)
{
    struct search *search = arg;
    if (!setting->name || !setting->value || !*setting->value)
        return;
    TABLE_EACH (row, table_git_settings_with_paths) {
        if (fnmatch(row->cells[0], setting->name, FNM_EXTMATCH) != 0)
            continue;
        const char *kind = row->cells[1];
        if (streq(kind, "config")) {
            strv_add_owned(&search->included, locate(search, search->folder, setting->value));
        } else if (streq(kind, "hooks")) {
            OWNED char *folder = locate(search, search->project->workspace, setting->value);
            add_hooks(search, folder);
        } else if (streq(kind, "ssh")) {
            add_ssh(search, setting->value);
        } else if (streq(kind, "command") || setting->value[0] == '!') {
            add_command(search, setting->value);
        }
    }
}

/* Every include is followed, whatever its condition. */
static void read_included(struct search *search)
{
    for (size_t i = 0; i < search->included.count && i < FILES_MAX; i++) {
        OWNED_BUF text = {0};
        OWNED char *folder = path_parent(search->included.items[i]);
        search->folder = folder;
        add_path(search, search->included.items[i], true);
        if (fd_read_file(AT_FDCWD, search->included.items[i], 0, FILE_BYTES_MAX, &text))
            git_config_parse(buf_str(&text), on_setting, search);
    }
    search->folder = NULL;
    strv_free(&search->included);
}

void host_obeyed_list(const struct policy *policy, const struct project *project, const char *text,
                      const char *folder, struct strv *paths)
{
    OWNED_STRV trees = {0};
    host_command_agents_trees(policy_settings(policy), project, &trees);
    struct search search = {project, &trees, folder, .paths = paths};
    git_config_parse(text, on_setting, &search);
    read_included(&search);
}

/* Another layer's rule proves nothing: it may hold for only these facts, or only this name. */
static bool may_write(const struct policy *policy, char *path)
{
    return policy_match_builtin(policy, &(struct request){KIND_WRITE, path, .known = FACTS_ALL})
               .verdict == VERDICT_ALLOW;
}

bool host_obeyed_is_exposed(const struct policy *policy, const char *path)
{
    OWNED char *itself = xstrdup(path);
    OWNED char *hook = path_join(path, "pre-commit");
    return may_write(policy, itself) ||
           (S_ISDIR(git_layout_mode("/", path)) && may_write(policy, hook));
}

static void add_config_files(const struct project *project, struct strv *files)
{
    OWNED char *dot_git = path_join(project->workspace, ".git");
    OWNED char *config_home = path_parent(project->config_dir);
    const char *chosen[] = {getenv("GIT_CONFIG_SYSTEM"), getenv("GIT_CONFIG_GLOBAL"),
                            "/etc/gitconfig"};
    for (size_t i = 0; i < COUNT(chosen); i++)
        if (chosen[i] && chosen[i][0] == '/')
            strv_add(files, chosen[i]);
    strv_add_owned(files, path_join(config_home, "git/config"));
    strv_add_owned(files, path_join(project->home, ".gitconfig"));
    strv_add_owned(files, path_join(project->git.common ? project->git.common : dot_git, "config"));
    strv_add_owned(files,
                   path_join(project->git.own ? project->git.own : dot_git, "config.worktree"));
}

void host_obeyed_list_all(const struct policy *policy, const struct project *project,
                          struct strv *paths)
{
    OWNED_STRV trees = {0};
    host_command_agents_trees(policy_settings(policy), project, &trees);
    struct search search = {project, &trees, .paths = paths};
    add_config_files(project, &search.included);
    read_included(&search);
    add_ssh(&search, getenv("GIT_SSH_COMMAND"));
    TABLE_EACH (row, table_start_up_files) {
        OWNED char *path = path_join(project->home, row->cells[0]);
        add_path(&search, path, true);
        add_linked(&search, path, 1);
    }
}

bool host_obeyed_protect(struct policy *policy, const struct project *project, struct err *e)
{
    OWNED_STRV paths = {0};
    host_obeyed_list_all(policy, project, &paths);
    OWNED_BUF text = {0};
    for (size_t i = 0; i < paths.count; i++) {
        OWNED_BUF word = {0};
        if (!host_obeyed_is_exposed(policy, paths.items[i]) || streq(paths.items[i], "/dev/null"))
            continue;
        word_add_literal(&word, paths.items[i]);
        buf_printf(&text, "ask write %s{,/**}\nallow write %s if folder\n", word.data, word.data);
    }
    return policy_add_text(policy, LAYER_BUILTIN, "builtin/configured", buf_str(&text), text.len,
                           e);
}
