/* supervisor/git/helper/lost_commits.c - the commits, stash entries and objects that a git command
 * would lose. */
#include "supervisor/git/helper/loss.h"

git_object *loss_find_commit(git_repository *repo, const char *word)
{
    git_object *named = NULL, *commit = NULL;
    if (git_revparse_single(&named, repo, streq(word, "-") ? "@{-1}" : word) == 0)
        git_object_peel(&commit, named, GIT_OBJECT_COMMIT);
    git_object_free(named);
    return commit;
}

void lost_stashes(git_repository *repo, const struct command *c, struct loss *loss)
{
    const char *verb = c->operands.count ? c->operands.items[0] : "";
    const char *which = c->operands.count > 1 ? c->operands.items[1] : "0";
    git_reflog *log;
    if (!streq(verb, "drop") && !streq(verb, "clear")) {
        lost_changes(repo, c, loss);
        return;
    }
    char *end; /* `which` is N or stash@{N} */
    size_t chosen = strtoul(strchr(which, '{') ? strchr(which, '{') + 1 : which, &end, 10);
    if ((*end && !streq(end, "}")) || git_reflog_read(&log, repo, "refs/stash") < 0)
        return;
    for (size_t i = 0; i < git_reflog_entrycount(log); i++) {
        const char *message = git_reflog_entry_message(git_reflog_entry_byindex(log, i));
        OWNED char *name = xasprintf("stash@{%zu} %s", i, message ? message : "");
        if (streq(verb, "clear") || i == chosen)
            loss_add(loss, name);
    }
    git_reflog_free(log);
    loss->names_have_spaces = true;
    loss_conclude(loss, "stash entry", "stash entries", "no stash entry is at stake");
}

/* What a command does to refs. */
struct moves {
    struct strv left;   /* the refs that leave their commits, perhaps with a detached HEAD */
    const char *target; /* the revision to which they go, or NULL */
};

static void add_head(git_repository *repo, bool only_detached, struct moves *moves)
{
    git_reference *head = NULL;
    if (git_repository_head(&head, repo) == 0 && (!only_detached || !git_reference_is_branch(head)))
        strv_add(&moves->left, git_reference_name(head));
    git_reference_free(head);
}

static void find_branch_moves(const struct command *c, struct moves *moves)
{
    const char *kind = command_has(c, "-r --remotes") ? "remotes" : "heads";
    bool deletes = command_has(c, "-D -d --delete"),
         renames = command_has(c, "-M -m -C -c --move --copy");
    size_t count = c->operands.count;
    for (size_t i = 0; i < count; i++)
        if (deletes || i == (renames ? count - 1 : 0))
            strv_add_owned(&moves->left, xasprintf("refs/%s/%s", kind, c->operands.items[i]));
    if (!deletes)
        moves->target = count > 1 ? c->operands.items[renames ? 0 : 1] : "HEAD";
}

static void find_moves(git_repository *repo, const struct command *c, struct moves *moves)
{
    if (streq(c->name, "branch")) {
        find_branch_moves(c, moves);
        return;
    }
    moves->target = c->before_dashes ? c->operands.items[0] : "HEAD";
    git_object *target = loss_find_commit(repo, moves->target);
    if (c->forced_branch)
        strv_add_owned(&moves->left, xasprintf("refs/heads/%s", c->forced_branch));
    if (c->operands.count == 1 && c->before_dashes && (target || !streq(c->name, "checkout")))
        add_head(repo, !streq(c->name, "reset"), moves);
    git_object_free(target);
}

/* Set the walk to the commits that only the refs that are left reach. */
static bool select_commits(git_repository *repo, git_revwalk *walk, const struct moves *moves)
{
    git_strarray refs;
    if (git_reference_list(&refs, repo) < 0)
        return false;
    bool selected = !strv_has(&moves->left, "HEAD") || git_revwalk_push_head(walk) == 0,
         found = false;
    for (size_t i = 0; i < refs.count; i++) {
        bool left = strv_has(&moves->left, refs.strings[i]);
        if (left)
            selected &= git_revwalk_push_ref(walk, refs.strings[i]) == 0;
        else
            git_revwalk_hide_ref(walk, refs.strings[i]); /* may fail for a tag of a blob */
        found |= left;
    }
    git_strarray_dispose(&refs);
    git_object *target = moves->target ? loss_find_commit(repo, moves->target) : NULL;
    selected &=
        target ? git_revwalk_hide(walk, git_object_id(target)) == 0 : found && !moves->target;
    git_object_free(target);
    /* A name such as @{-1} stands for a branch that is not known here. */
    for (size_t i = 0; i < moves->left.count; i++)
        selected &= !strchr(moves->left.items[i], '@') && !ends_with(moves->left.items[i], "/-");
    return selected;
}

void lost_commits(git_repository *repo, const struct command *c, struct loss *loss)
{
    struct moves moves = {0};
    git_revwalk *walk = NULL;
    int status = GIT_ITEROVER;
    find_moves(repo, c, &moves);
    if (moves.left.count)
        status = git_revwalk_new(&walk, repo) == 0 && select_commits(repo, walk, &moves) ? 0 : -1;
    git_oid id;
    git_commit *commit;
    while (!status && !(status = git_revwalk_next(&id, walk)) &&
           !(status = git_commit_lookup(&commit, repo, &id))) {
        const char *summary = git_commit_summary(commit);
        OWNED char *name = xasprintf("%.7s %s", git_oid_tostr_s(&id), summary ? summary : "");
        loss_add(loss, name);
        git_commit_free(commit);
    }
    loss->names_have_spaces = true;
    if (status == GIT_ITEROVER)
        loss_conclude(loss, "commit on no other branch or tag", "commits on no other branch or tag",
                      "every commit is also on another branch or tag");
    git_revwalk_free(walk);
    strv_free(&moves.left);
}

/* A pack builder serves as the set of objects that have been reached. No pack is written. */
struct reach {
    git_repository *repo;
    git_packbuilder *reached;
    git_revwalk *walk;
    struct loss *loss;
};

static int reach_ref(const char *name, void *arg)
{
    struct reach *reach = arg;
    git_oid id;
    git_reflog *log = NULL;
    if (git_reference_name_to_id(&id, reach->repo, name) == 0) {
        git_revwalk_push(reach->walk, &id); /* fails for a tag of a blob */
        git_packbuilder_insert(reach->reached, &id, NULL);
    }
    /* Reading a log that is missing would make it. */
    if (git_reference_has_log(reach->repo, name) == 1 &&
        git_reflog_read(&log, reach->repo, name) == 0)
        for (size_t i = 0; i < git_reflog_entrycount(log); i++)
            git_revwalk_push(reach->walk,
                             git_reflog_entry_id_new(git_reflog_entry_byindex(log, i)));
    git_reflog_free(log);
    return 0;
}

static int add_if_unreached(const git_oid *id, void *arg)
{
    struct reach *reach = arg;
    size_t before = git_packbuilder_object_count(reach->reached);
    int status = git_packbuilder_insert(reach->reached, id, NULL);
    if (git_packbuilder_object_count(reach->reached) > before)
        loss_add(reach->loss, git_oid_tostr_s(id));
    return status;
}

void lost_objects(git_repository *repo, const struct command *c, struct loss *loss)
{
    (void)c;
    struct reach reach = {repo, .loss = loss};
    git_index *index = NULL;
    git_odb *objects = NULL;
    bool known = git_packbuilder_new(&reach.reached, repo) == 0 &&
                 git_revwalk_new(&reach.walk, repo) == 0 &&
                 git_repository_index(&index, repo) == 0 &&
                 git_repository_odb(&objects, repo) == 0 && reach_ref("HEAD", &reach) == 0 &&
                 git_reference_foreach_name(repo, reach_ref, &reach) == 0 &&
                 git_packbuilder_insert_walk(reach.reached, reach.walk) == 0;
    for (size_t i = 0; known && i < git_index_entrycount(index); i++)
        git_packbuilder_insert(reach.reached, &git_index_get_byindex(index, i)->id, NULL);
    if (known && git_odb_foreach(objects, add_if_unreached, &reach) == 0)
        loss_conclude(loss, "object that nothing refers to, such as a file that was staged",
                      "objects that nothing refers to, such as files that were staged",
                      "every object is in use");
    git_odb_free(objects);
    git_index_free(index);
    git_revwalk_free(reach.walk);
    git_packbuilder_free(reach.reached);
}
