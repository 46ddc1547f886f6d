/* supervisor/git/helper/at_risk.c - put into words what a git command would lose.
 * Only the wording of a question depends on this, never a verdict. */
#include "supervisor/git/helper/command.h"
#include "supervisor/git/helper/helper.h"

#define NAMES_IN_SUMMARY 3
#define NAME_BYTES_MAX 500
#define NOTHING_UNCOMMITTED "nothing uncommitted is at stake"

struct loss {
    char *headline;    /* NULL if there is nothing to say */
    struct strv names; /* of the first WIRE_NAMES_MAX things that would be lost */
    size_t count;      /* of all of them */
    bool names_have_spaces;
};

static void add_name(struct loss *loss, const char *name)
{
    if (loss->count++ < WIRE_NAMES_MAX)
        strv_add_owned(&loss->names, xstrndup(name, NAME_BYTES_MAX));
}

static void set_headline(struct loss *loss, const char *one, const char *many, const char *none)
{
    loss->headline = loss->count ? xasprintf("%zu %s", loss->count, loss->count == 1 ? one : many)
                                 : xstrdup(none);
}

/* Add the files that have one of the `wanted` GIT_STATUS bits. */
static bool list_status(git_repository *repo, const struct strv *pathspec, unsigned flags,
                        unsigned wanted, struct loss *loss)
{
    git_status_list *list;
    git_status_options options = {.version = GIT_STATUS_OPTIONS_VERSION,
                                  .flags = flags | GIT_STATUS_OPT_EXCLUDE_SUBMODULES,
                                  .pathspec = {pathspec->items, pathspec->count}};
    if (git_status_list_new(&list, repo, &options) < 0)
        return false;
    for (size_t i = 0; i < git_status_list_entrycount(list); i++) {
        const git_status_entry *entry = git_status_byindex(list, i);
        const git_diff_delta *delta =
            entry->index_to_workdir ? entry->index_to_workdir : entry->head_to_index;
        if (delta && entry->status & wanted)
            add_name(loss, delta->new_file.path);
    }
    git_status_list_free(list);
    return true;
}

static bool is_revision(git_repository *repo, const char *word)
{
    git_object *object = NULL;
    bool found = streq(word, "-") || git_revparse_single(&object, repo, word) == 0;
    git_object_free(object);
    return found;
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

static void find_changes(git_repository *repo, const struct command *c, struct loss *loss)
{
    const unsigned unstaged =
        GIT_STATUS_WT_MODIFIED | GIT_STATUS_WT_TYPECHANGE | GIT_STATUS_CONFLICTED;
    const unsigned staged =
        GIT_STATUS_INDEX_NEW | GIT_STATUS_INDEX_MODIFIED | GIT_STATUS_INDEX_TYPECHANGE;
    bool checkout = streq(c->name, "checkout"), restore = streq(c->name, "restore");
    const char *operands = c->row->cells[COLUMN_OPERANDS];
    bool names_revision = cell_has(operands, "revision") && c->before_dashes &&
                          (c->has_dashes || is_revision(repo, c->operands.items[0]));
    OWNED_STRV pathspec = {0};
    bool has_paths = c->operands.count > (size_t)names_revision;
    if (has_paths && cell_has(operands, "paths"))
        command_pathspec(c, names_revision, &pathspec);
    /* An operand that matches no file is no path, but perhaps a branch that only a remote has. */
    if (pathspec.count && !is_in_index(repo, &pathspec)) {
        strv_free(&pathspec);
        has_paths = false;
    }
    /* Files that are restored from the index keep their staged changes. */
    bool from_index = (checkout && has_paths && !names_revision) ||
                      (restore && !command_has(c, "-S --staged -s --source"));
    if (list_status(repo, &pathspec, 0, from_index ? unstaged : unstaged | staged, loss))
        set_headline(loss, "file with uncommitted changes", "files with uncommitted changes",
                     NOTHING_UNCOMMITTED);
}

static void find_untracked(git_repository *repo, const struct command *c, struct loss *loss)
{
    bool only_ignored = command_has(c, "-X");
    unsigned wanted = only_ignored ? 0 : GIT_STATUS_WT_NEW;
    unsigned flags = GIT_STATUS_OPT_INCLUDE_UNTRACKED | GIT_STATUS_OPT_RECURSE_UNTRACKED_DIRS;
    if (only_ignored || command_has(c, "-x")) {
        wanted |= GIT_STATUS_IGNORED;
        flags |= GIT_STATUS_OPT_INCLUDE_IGNORED;
    }
    OWNED_STRV pathspec = {0};
    command_pathspec(c, 0, &pathspec);
    if (!list_status(repo, &pathspec, flags, wanted, loss))
        return;
    bool folders = false;
    for (size_t i = 0; i < loss->names.count; i++)
        folders |= ends_with(loss->names.items[i], "/");
    set_headline(loss, folders ? "untracked folder" : "untracked file",
                 folders ? "untracked files and folders" : "untracked files", NOTHING_UNCOMMITTED);
}

static void find_stashes(git_repository *repo, const struct command *c, struct loss *loss)
{
    const char *verb = c->operands.count ? c->operands.items[0] : "";
    const char *which = c->operands.count > 1 ? c->operands.items[1] : "0";
    git_reflog *log;
    if (!streq(verb, "drop") && !streq(verb, "clear")) {
        find_changes(repo, c, loss);
        return;
    }
    char *end; /* `which` is N or stash@{N} */
    size_t chosen = strtoul(strchr(which, '{') ? strchr(which, '{') + 1 : which, &end, 10);
    if ((*end && *end != '}') || git_reflog_read(&log, repo, "refs/stash") < 0)
        return;
    for (size_t i = 0; i < git_reflog_entrycount(log); i++) {
        const char *message = git_reflog_entry_message(git_reflog_entry_byindex(log, i));
        OWNED char *name = xasprintf("stash@{%zu} %s", i, message ? message : "");
        if (streq(verb, "clear") || i == chosen)
            add_name(loss, name);
    }
    git_reflog_free(log);
    loss->names_have_spaces = true;
    set_headline(loss, "stash entry", "stash entries", "no stash entry is at stake");
}

/* Set the walk to the commits that only the `deleted` refs reach. False if none of them exists. */
static bool select_commits(git_repository *repo, git_revwalk *walk, const struct strv *deleted)
{
    git_strarray refs;
    bool found = false;
    if (git_reference_list(&refs, repo) < 0)
        return false;
    for (size_t i = 0; i < refs.count; i++) {
        if (strv_has(deleted, refs.strings[i]))
            found |= git_revwalk_push_ref(walk, refs.strings[i]) == 0;
        else
            git_revwalk_hide_ref(walk, refs.strings[i]); /* may fail for a tag of a blob */
    }
    git_strarray_dispose(&refs);
    return found;
}

static void find_commits(git_repository *repo, const struct command *c, struct loss *loss)
{
    const char *kind = command_has(c, "-r --remotes") ? "remotes" : "heads";
    OWNED_STRV deleted = {0};
    git_revwalk *walk;
    for (size_t i = 0; i < c->operands.count; i++)
        strv_add_owned(&deleted, xasprintf("refs/%s/%s", kind, c->operands.items[i]));
    if (!command_has(c, "-D -d --delete") || git_revwalk_new(&walk, repo) < 0)
        return;
    if (select_commits(repo, walk, &deleted)) {
        git_oid id;
        git_commit *commit;
        int status;
        while (!(status = git_revwalk_next(&id, walk)) && !git_commit_lookup(&commit, repo, &id)) {
            const char *summary = git_commit_summary(commit);
            OWNED char *name = xasprintf("%.7s %s", git_oid_tostr_s(&id), summary ? summary : "");
            add_name(loss, name);
            git_commit_free(commit);
        }
        loss->names_have_spaces = true;
        if (status == GIT_ITEROVER)
            set_headline(loss, "commit on no other branch or tag",
                         "commits on no other branch or tag",
                         "every commit is also on another branch or tag");
    }
    git_revwalk_free(walk);
}

static void find_remote(git_repository *repo, const struct command *c, struct loss *loss)
{
    OWNED char *text = push_describe(repo, c);
    loss->headline = xstrndup(text, (size_t)2 * NAME_BYTES_MAX);
}

/* By the words of COLUMN_AT_RISK. */
static const struct {
    const char *at_risk;
    void (*find)(git_repository *repo, const struct command *c, struct loss *loss);
} finders[] = {
    {"changes", find_changes}, {"untracked", find_untracked}, {"stashes", find_stashes},
    {"commits", find_commits}, {"remote", find_remote},
};

/* The reply is a summary of one line, and then every name. */
static void add_reply(const struct loss *loss, struct strv *reply)
{
    OWNED_BUF line = {0};
    const char *between = loss->names_have_spaces ? "; " : " ";
    buf_puts(&line, loss->headline);
    for (size_t i = 0; i < loss->names.count && i < NAMES_IN_SUMMARY; i++)
        buf_printf(&line, "%s%s", i ? between : ": ", loss->names.items[i]);
    if (loss->count > NAMES_IN_SUMMARY)
        buf_printf(&line, " +%zu", loss->count - NAMES_IN_SUMMARY);
    strv_add(reply, buf_str(&line));
    strv_extend(reply, &loss->names);
    if (loss->count > loss->names.count)
        strv_add_owned(reply, xasprintf("and %zu more", loss->count - loss->names.count));
}

void at_risk_of(const char *cwd, char **argv, struct strv *reply)
{
    struct command c;
    struct loss loss = {0};
    git_repository *repo = NULL;
    if (command_parse(&c, cwd, argv) &&
        git_repository_open_ext(&repo, c.top, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) == 0) {
        for (size_t i = 0; i < COUNT(finders); i++)
            if (streq(finders[i].at_risk, c.row->cells[COLUMN_AT_RISK]))
                finders[i].find(repo, &c, &loss);
    }
    if (loss.headline)
        add_reply(&loss, reply);
    free(loss.headline);
    strv_free(&loss.names);
    git_repository_free(repo);
    command_free(&c);
}
