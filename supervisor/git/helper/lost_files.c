/* supervisor/git/helper/lost_files.c - the files in a work tree that a git command would lose. */
#include "policy/types/request.h"
#include "supervisor/git/helper/loss.h"
#include "util/path.h"

#define NOTHING_UNCOMMITTED "nothing uncommitted is at stake"
#define UNSTAGED (GIT_STATUS_WT_MODIFIED | GIT_STATUS_WT_TYPECHANGE | GIT_STATUS_CONFLICTED)
#define STAGED (GIT_STATUS_INDEX_NEW | GIT_STATUS_INDEX_MODIFIED | GIT_STATUS_INDEX_TYPECHANGE)
#define WITH_UNTRACKED (GIT_STATUS_OPT_INCLUDE_UNTRACKED | GIT_STATUS_OPT_RECURSE_UNTRACKED_DIRS)

/* Add the files that have one of the `wanted` GIT_STATUS bits. */
static bool list_status(git_repository *repo, const struct strv *pathspec, unsigned flags,
                        unsigned wanted, struct loss *loss)
{
    git_status_list *list;
    git_status_options options = {.version = GIT_STATUS_OPTIONS_VERSION,
                                  .flags = flags,
                                  .pathspec = {pathspec->items, pathspec->count}};
    if (git_status_list_new(&list, repo, &options) < 0)
        return false;
    for (size_t i = 0; i < git_status_list_entrycount(list); i++) {
        const git_status_entry *entry = git_status_byindex(list, i);
        const git_diff_delta *delta =
            entry->index_to_workdir ? entry->index_to_workdir : entry->head_to_index;
        if (delta && entry->status & wanted)
            loss_add(loss, delta->new_file.path);
    }
    git_status_list_free(list);
    return true;
}

static bool is_in_index(git_repository *repo, const struct strv *pathspec)
{
    git_index *index = NULL;
    git_pathspec *compiled = NULL;
    bool found =
        git_repository_index(&index, repo) == 0 &&
        git_pathspec_new(&compiled, &(git_strarray){pathspec->items, pathspec->count}) == 0 &&
        git_pathspec_match_index(NULL, index, GIT_PATHSPEC_NO_MATCH_ERROR, compiled) == 0;
    git_pathspec_free(compiled);
    git_index_free(index);
    return found;
}

static void add_if_unsaved(const struct command *c, const char *name, struct loss *loss)
{
    struct stat st;
    OWNED char *path = path_join(c->top, name);
    if (lstat(path, &st) == 0 && (facts_of(path, path) & FACT_UNSAVED) &&
        !strv_has(&loss->names, name))
        loss_add(loss, name);
}

/* A status leaves out the files that are assumed to be unchanged, and the untracked ones that are
 * in the way of `target`, which may be NULL. */
static bool list_unseen(git_repository *repo, const struct command *c, const struct strv *pathspec,
                        git_object *target, struct loss *loss)
{
    git_index *index = NULL;
    git_object *tree = NULL;
    git_diff *diff = NULL;
    git_diff_options options = {.version = GIT_DIFF_OPTIONS_VERSION,
                                .pathspec = {pathspec->items, pathspec->count}};
    bool listed =
        git_repository_index(&index, repo) == 0 &&
        (!target || (git_object_peel(&tree, target, GIT_OBJECT_TREE) == 0 &&
                     git_diff_tree_to_index(&diff, repo, (git_tree *)tree, index, &options) == 0));
    for (size_t i = 0; listed && i < git_index_entrycount(index); i++) {
        const git_index_entry *entry = git_index_get_byindex(index, i);
        if ((entry->flags & GIT_INDEX_ENTRY_VALID) ||
            (entry->flags_extended & GIT_INDEX_ENTRY_SKIP_WORKTREE))
            add_if_unsaved(c, entry->path, loss);
    }
    for (size_t i = 0; listed && diff && i < git_diff_num_deltas(diff); i++)
        if (git_diff_get_delta(diff, i)->status == GIT_DELTA_DELETED)
            add_if_unsaved(c, git_diff_get_delta(diff, i)->old_file.path, loss);
    git_diff_free(diff);
    git_object_free(tree);
    git_index_free(index);
    return listed;
}

static bool enters_submodules(git_repository *repo, const struct command *c)
{
    git_config *config = NULL;
    int recurses = command_has(c, "--recurse-submodules") || streq(c->name, "submodule");
    if (!recurses && git_repository_config(&config, repo) == 0)
        git_config_get_bool(&recurses, config, "submodule.recurse");
    git_config_free(config);
    return recurses;
}

void lost_changes(git_repository *repo, const struct command *c, struct loss *loss)
{
    bool checkout = streq(c->name, "checkout"), restore = streq(c->name, "restore");
    const char *operands = c->row->cells[COLUMN_OPERANDS];
    bool may_name_revision = cell_has(operands, "revision") && c->before_dashes;
    git_object *target = may_name_revision ? loss_find_commit(repo, c->operands.items[0]) : NULL;
    bool names_revision =
        may_name_revision && (c->has_dashes || target || !cell_has(operands, "paths"));
    bool certain = *operands && (target || !names_revision) && !command_has(c, "-s --source");
    OWNED_STRV pathspec = {0};
    bool has_paths = c->operands.count > (size_t)names_revision;
    if (has_paths && cell_has(operands, "paths"))
        command_pathspec(c, names_revision, &pathspec);
    /* An operand that matches no file is no path, but perhaps a branch that only a remote has. */
    if (pathspec.count && !is_in_index(repo, &pathspec)) {
        strv_free(&pathspec);
        has_paths = false;
        certain &= names_revision;
    }
    /* Files that are restored from the index keep their staged changes. */
    bool from_index = (checkout && has_paths && !names_revision) ||
                      (restore && !command_has(c, "-S --staged -s --source"));
    bool discards = !*c->row->cells[COLUMN_FORCES] || c->has_dashes ||
                    command_has(c, c->row->cells[COLUMN_FORCES]) ||
                    (has_paths && cell_has(operands, "paths"));
    unsigned wanted = from_index                                             ? UNSTAGED
                      : streq(c->name, "reset") && command_has(c, "--merge") ? STAGED
                                                                             : UNSTAGED | STAGED;
    /* Discarding a deletion loses no content, but it is still a change that is not committed. */
    if (streq(c->name, "status"))
        wanted |= GIT_STATUS_WT_DELETED | GIT_STATUS_INDEX_DELETED;
    unsigned flags = enters_submodules(repo, c) ? 0 : GIT_STATUS_OPT_EXCLUDE_SUBMODULES;
    if (!discards || (list_status(repo, &pathspec, flags, wanted, loss) &&
                      list_unseen(repo, c, &pathspec, target, loss)))
        loss_conclude(loss, "file with uncommitted changes", "files with uncommitted changes",
                      certain || !discards ? NOTHING_UNCOMMITTED : NULL);
    git_object_free(target);
}

void lost_untracked(git_repository *repo, const struct command *c, struct loss *loss)
{
    bool only_ignored = command_has(c, "-X");
    unsigned wanted = only_ignored ? 0 : GIT_STATUS_WT_NEW;
    unsigned flags = WITH_UNTRACKED | GIT_STATUS_OPT_EXCLUDE_SUBMODULES;
    OWNED_STRV pathspec = {0};
    command_pathspec(c, 0, &pathspec);
    if (only_ignored || command_has(c, "-x")) {
        wanted |= GIT_STATUS_IGNORED;
        flags |= GIT_STATUS_OPT_INCLUDE_IGNORED |
                 (pathspec.count ? GIT_STATUS_OPT_RECURSE_IGNORED_DIRS : 0);
    }
    if (!list_status(repo, &pathspec, flags, wanted, loss))
        return;
    bool folders = false;
    for (size_t i = 0; i < loss->names.count; i++)
        folders |= ends_with(loss->names.items[i], "/");
    /* The user's global excludes and -e change what counts as ignored, and are not followed. */
    bool certain = !only_ignored && !command_has(c, "-e --exclude");
    loss_conclude(loss, folders ? "untracked folder" : "untracked file",
                  folders ? "untracked files and folders" : "untracked files",
                  certain ? NOTHING_UNCOMMITTED : NULL);
}

void lost_worktree(git_repository *repo, const struct command *c, struct loss *loss)
{
    (void)repo;
    git_repository *removed = NULL;
    OWNED char *top = c->operands.count == 2 ? path_join(c->cwd, c->operands.items[1]) : NULL;
    if (top && git_repository_open_ext(&removed, top, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) == 0 &&
        list_status(removed, &(struct strv){0}, WITH_UNTRACKED | GIT_STATUS_OPT_INCLUDE_IGNORED,
                    UNSTAGED | STAGED | GIT_STATUS_WT_NEW | GIT_STATUS_IGNORED, loss))
        loss_conclude(loss, "file that is not committed", "files that are not committed", NULL);
    git_repository_free(removed);
}
