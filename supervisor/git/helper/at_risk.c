/* What a git command would lose, in words. Only the wording depends on it, never a verdict. */
#include "supervisor/git/helper/command.h"
#include "supervisor/git/helper/helper.h"
#include "util/buf.h"
#include "util/path.h"

#define NAMES_IN_STAKE 3
#define NAME_BYTES_MAX 500
#define NOTHING_UNCOMMITTED "nothing uncommitted is at stake"

struct loss {
    char *headline; /* NULL: nothing to say */
    struct strv names;
    size_t count;
    bool names_are_phrases;
};

static void add_name(struct loss *loss, const char *name)
{
    if (loss->count++ < WIRE_NAMES_MAX)
        strv_add_owned(&loss->names, xstrndup(name, NAME_BYTES_MAX));
}

static void headline(struct loss *loss, const char *one, const char *many, const char *none)
{
    loss->headline = loss->count ? xasprintf("%zu %s", loss->count, loss->count == 1 ? one : many)
                                 : xstrdup(none);
}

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
    bool may_name_revision = checkout || streq(c->name, "reset");
    bool names_revision = may_name_revision && c->operands.count && c->before_dashes &&
                          (c->has_dashes || is_revision(repo, c->operands.items[0]));
    OWNED_STRV pathspec = {0};
    bool has_paths = c->operands.count > (size_t)names_revision;
    if (has_paths && (may_name_revision || restore || streq(c->name, "rm")))
        command_pathspec(c, names_revision, &pathspec);
    /* Such as a branch that so far exists only on a remote. */
    if (pathspec.count && !is_in_index(repo, &pathspec)) {
        strv_free(&pathspec);
        has_paths = false;
    }
    bool from_index = (checkout && has_paths && !names_revision) ||
                      (restore && !command_has(c, 'S', "staged") && !command_has(c, 's', "source"));
    if (list_status(repo, &pathspec, 0, from_index ? unstaged : unstaged | staged, loss))
        headline(loss, "file with uncommitted changes", "files with uncommitted changes",
                 NOTHING_UNCOMMITTED);
}

static void find_untracked(git_repository *repo, const struct command *c, struct loss *loss)
{
    bool only_ignored = command_has(c, 'X', NULL);
    unsigned wanted = only_ignored ? 0 : GIT_STATUS_WT_NEW;
    unsigned flags = GIT_STATUS_OPT_INCLUDE_UNTRACKED | GIT_STATUS_OPT_RECURSE_UNTRACKED_DIRS;
    if (only_ignored || command_has(c, 'x', NULL)) {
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
    headline(loss, folders ? "untracked folder" : "untracked file",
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
    char *end;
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
    loss->names_are_phrases = true;
    headline(loss, "stash entry", "stash entries", "no stash entry is at stake");
}

static bool walk_doomed(git_repository *repo, git_revwalk *walk, const struct strv *doomed)
{
    git_strarray refs;
    bool found = false;
    if (git_reference_list(&refs, repo) < 0)
        return false;
    for (size_t i = 0; i < refs.count; i++) {
        if (strv_has(doomed, refs.strings[i]))
            found |= git_revwalk_push_ref(walk, refs.strings[i]) == 0;
        else
            git_revwalk_hide_ref(walk, refs.strings[i]); /* fails for a tag of no commit */
    }
    git_strarray_dispose(&refs);
    return found;
}

static void find_commits(git_repository *repo, const struct command *c, struct loss *loss)
{
    bool deletes = command_has(c, 'D', NULL) || command_has(c, 'd', "delete");
    const char *kind = command_has(c, 'r', "remotes") ? "remotes" : "heads";
    OWNED_STRV doomed = {0};
    git_revwalk *walk;
    for (size_t i = 0; i < c->operands.count; i++)
        strv_add_owned(&doomed, xasprintf("refs/%s/%s", kind, c->operands.items[i]));
    if (!deletes || git_revwalk_new(&walk, repo) < 0)
        return;
    if (walk_doomed(repo, walk, &doomed)) {
        git_oid id;
        git_commit *commit;
        int status;
        while (!(status = git_revwalk_next(&id, walk)) && !git_commit_lookup(&commit, repo, &id)) {
            const char *summary = git_commit_summary(commit);
            OWNED char *name = xasprintf("%.7s %s", git_oid_tostr_s(&id), summary ? summary : "");
            add_name(loss, name);
            git_commit_free(commit);
        }
        loss->names_are_phrases = true;
        if (status == GIT_ITEROVER)
            headline(loss, "commit on no other branch or tag", "commits on no other branch or tag",
                     "every commit is also on another branch or tag");
    }
    git_revwalk_free(walk);
}

static void find_remote(git_repository *repo, const struct command *c, struct loss *loss)
{
    OWNED char *text = push_describe(repo, c);
    loss->headline = text ? xstrndup(text, (size_t)2 * NAME_BYTES_MAX) : NULL;
}

static const struct {
    const char *name;
    void (*find)(git_repository *repo, const struct command *c, struct loss *loss);
} finders[] = {
    {"clean", find_untracked}, {"stash", find_stashes}, {"branch", find_commits},
    {"push", find_remote},     {NULL, find_changes},
};

static void word(const struct loss *loss, struct strv *reply)
{
    OWNED_BUF line = {0};
    const char *between = loss->names_are_phrases ? "; " : " ";
    buf_puts(&line, loss->headline);
    for (size_t i = 0; i < loss->names.count && i < NAMES_IN_STAKE; i++)
        buf_printf(&line, "%s%s", i ? between : ": ", loss->names.items[i]);
    if (loss->count > NAMES_IN_STAKE)
        buf_printf(&line, " +%zu", loss->count - NAMES_IN_STAKE);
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
        size_t i = 0;
        while (finders[i].name && !streq(finders[i].name, c.name))
            i++;
        finders[i].find(repo, &c, &loss);
    }
    if (loss.headline)
        word(&loss, reply);
    free(loss.headline);
    strv_free(&loss.names);
    git_repository_free(repo);
    command_free(&c);
}
