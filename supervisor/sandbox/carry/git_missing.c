/* supervisor/sandbox/carry/git_missing.c - find what git would skip without a word, because it is
 * missing inside: a hook, an included file, or a file of rules. Each is named, and a hook fails.
 * Trusts:   no file that it reads, so it shows nothing. The most that a file can choose is that
 *           agentsup's own script stands where the host has a program and the sandbox has none. */
#include <fcntl.h>
#include <fnmatch.h>

#include "policy/tables/table.h"
#include "supervisor/config/git_config_parse.h"
#include "supervisor/sandbox/carry/git_setup.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

#define PATHS_MAX 64   /* that are looked at for one file and those that it includes */
#define NOTICES_MAX 12 /* so that an agent's files leave room for other notices */
#define FAILING_HOOK                                                                               \
    "#!/bin/sh\necho \"agentsup: the hook $0 is missing inside the sandbox, so it fails; the "     \
    "user's line that shows it: ro $(readlink -f \"$0\")\" >&2\nexit 1\n"

USE_TABLE(git_hook_names);
USE_TABLE(git_settings_with_paths);

struct reading {
    struct plan *plan;
    const char *path; /* NULL for a file that agentsup has made */
    size_t *room;
};

/* False if `path` is not in a folder of the sandbox's own, in which a mount point can be made. */
static bool plan_failing_hook(struct plan *plan, const char *path)
{
    const struct entry *mount = plan_mount_of(plan, path);
    if (mount ? !entry_is_scratch(mount) : fnmatch("/@(proc|sys|dev)/*", path, FNM_EXTMATCH) == 0)
        return false;
    OWNED char *store = realpath(plan->spec->project->state_dir, NULL);
    OWNED char *script = store ? path_join(store, "failing-hook") : NULL;
    OWNED_BUF present = {0};
    if (!script || !((fd_read_file(AT_FDCWD, script, O_NOFOLLOW, GIT_FILE_BYTES_MAX, &present) &&
                      streq(buf_str(&present), FAILING_HOOK)) ||
                     fd_replace_file(AT_FDCWD, script, FAILING_HOOK, strlen(FAILING_HOOK), 0700)))
        return false;
    plan_add(plan, ENTRY_STAND_IN, path, script);
    return true;
}

static void check_hook(struct plan *plan, const char *folder, const char *name)
{
    OWNED char *path = path_join(folder, name);
    OWNED_SYMLINK_CHAIN chain = {0};
    if (!symlink_chain_find(&chain, path) || !S_ISREG(chain.mode) || !(chain.mode & 0111))
        return; /* git skips it outside too */
    OWNED char *what = plan_short_path(plan, path);
    OWNED char *missing = named_find_missing(plan, path);
    OWNED char *missing_folder = named_find_missing(plan, folder);
    if (missing) {
        OWNED char *line = named_ro_line(plan, missing_folder ? missing_folder : missing);
        plan_notice(plan, "git's hook %s is missing inside, so it %s; to show it: %s", what,
                    plan_failing_hook(plan, missing) ? "fails" : "is skipped", line);
    } else if (plan_hides_chain(plan, &chain)) {
        plan_notice(plan, "git's hook %s is skipped, since a `hide` line hides it", what);
    } else {
        named_check_hook(plan, path);
    }
}

static void check_hooks(struct plan *plan, const char *folder)
{
    OWNED_DIR *listing = opendir(folder);
    for (const struct dirent *item; (item = folders_next(listing));) {
        size_t suffix = ends_with(item->d_name, ".d") ? 2 : 0;
        OWNED char *hook = xstrndup(item->d_name, strlen(item->d_name) - suffix);
        OWNED char *path = path_join(folder, item->d_name);
        if (!table_find(table_git_hook_names, hook))
            continue;
        if (!suffix)
            check_hook(plan, folder, hook);
        /* A hook may run the programs in HOOK.d. */
        OWNED_DIR *parts = suffix ? opendir(path) : NULL;
        size_t room = PATHS_MAX;
        for (const struct dirent *part; room-- && (part = folders_next(parts));)
            check_hook(plan, path, part->d_name);
    }
}

static void read_file(struct reading reading);

static const char *kind_of(const char *name)
{
    TABLE_EACH (row, table_git_settings_with_paths)
        if (fnmatch(row->cells[0], name, FNM_EXTMATCH) == 0)
            return cell_has("hooks config rules", row->cells[1]) ? row->cells[1] : NULL;
    return NULL;
}

static void on_setting(const struct git_setting *setting, void *arg)
{
    const struct reading *reading = arg;
    struct plan *plan = reading->plan;
    const struct project *project = plan->spec->project;
    const char *value = setting->value, *kind = value ? kind_of(setting->name) : NULL;
    if (kind && reading->path && streq(setting->name, "core.excludesfile"))
        free(TAKE(plan->git_excludes)); /* it overrides the user's global rules */
    if (!kind || !*value || !*reading->room)
        return;
    OWNED char *start = reading->path && streq(kind, "config") ? path_parent(reading->path)
                                                               : xstrdup(project->workspace);
    OWNED char *path =
        starts_with(value, "~/") ? path_clean(project->home, value + 2) : path_clean(start, value);
    const struct entry *made = plan_find(plan, path);
    if (made && made->kind == ENTRY_FILE)
        return;
    --*reading->room;
    OWNED char *missing = streq(kind, "hooks") ? NULL : named_find_missing(plan, path);
    if (missing)
        named_say_missing(plan, reading->path ? reading->path : "git's configuration", missing);
    if (streq(kind, "hooks"))
        check_hooks(plan, path);
    else if (streq(kind, "config"))
        read_file((struct reading){plan, path, reading->room});
}

static void read_file(struct reading reading)
{
    OWNED_BUF text = {0};
    if (fd_read_file(AT_FDCWD, reading.path, 0, GIT_FILE_BYTES_MAX, &text))
        git_config_parse(buf_str(&text), on_setting, &reading);
}

void plan_git_missing(struct plan *plan)
{
    const struct project *project = plan->spec->project;
    OWNED char *dot_git = path_join(project->workspace, ".git");
    const char *common = project->git.common ? project->git.common : dot_git;
    OWNED char *config = path_join(common, "config");
    OWNED char *own = path_join(project->git.own ? project->git.own : dot_git, "config.worktree");
    OWNED char *hooks = path_join(common, "hooks");
    OWNED_BUF carried = {0};
    size_t most = plan->notices.count + NOTICES_MAX;
    for (const struct entry *at = plan->entries; at < plan->entries + plan->entry_count; at++)
        if (at->kind == ENTRY_FILE && starts_with(at->path, GIT_SYSTEM_FILE))
            buf_puts(&carried, at->source);
    check_hooks(plan, hooks);
    git_config_parse(buf_str(&carried), on_setting,
                     &(struct reading){plan, NULL, &(size_t){PATHS_MAX}});
    read_file((struct reading){plan, config, &(size_t){PATHS_MAX}});
    read_file((struct reading){plan, own, &(size_t){PATHS_MAX}});
    while (plan->notices.count > most) {
        plan->notices.count--;
        free(TAKE(plan->notices.items[plan->notices.count]));
    }
}
