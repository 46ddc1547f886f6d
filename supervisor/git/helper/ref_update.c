/* supervisor/git/helper/ref_update.c - count the commits that a remote's ref would gain and lose.
 * Promises: a parent is taken only from the bytes of an object whose hash libgit2 has checked. So
 * no graft, replace ref or commit-graph can make a push look as if it lost nothing. */
#include <uthash.h>

#include "supervisor/git/helper/helper.h"

enum {
    COMMITS_MAX = 200000,
    SLACK = 1000, /* commits that are read after the two histories have met, in case clocks lied */
    LINES_MAX = 50,
    SUBJECT_BYTES_MAX = 100,
    HEX_LENGTH = 40,
};

enum {
    FROM_NEW = 1,
    FROM_OLD = 2,
};

struct commit {
    git_oid id;
    char *text; /* the headers and the subject; NULL if the object is missing or false */
    int64_t time;
    unsigned reached; /* the FROM_ bits */
    bool is_tag, queued;
    UT_hash_handle hh;
};

struct walk {
    git_odb *objects;
    struct commit *seen;
    struct commit **queue;
    size_t queued;
};

static void load(const struct walk *walk, struct commit *commit)
{
    git_odb_object *object = NULL;
    if (git_odb_read(&object, walk->objects, &commit->id) < 0)
        return;
    const char *data = git_odb_object_data(object);
    size_t size = git_odb_object_size(object);
    const char *gap = memmem(data, size, "\n\n", 2);
    size_t wanted = gap ? (size_t)(gap - data) + 2 + SUBJECT_BYTES_MAX : size;
    commit->is_tag = git_odb_object_type(object) == GIT_OBJECT_TAG;
    if (commit->is_tag || git_odb_object_type(object) == GIT_OBJECT_COMMIT)
        commit->text = xstrndup(data, wanted < size ? wanted : size);
    const char *committer = commit->text ? strstr(commit->text, "\ncommitter ") : NULL;
    const char *mail_end = committer ? strchr(committer, '>') : NULL;
    commit->time = mail_end ? strtoll(mail_end + 1, NULL, 10) : INT64_MAX;
    git_odb_object_free(object);
}

static struct commit *reach(struct walk *walk, const char *hex, unsigned from)
{
    git_oid id;
    struct commit *commit = NULL;
    if (strnlen(hex, HEX_LENGTH) < HEX_LENGTH || git_oid_fromstrn(&id, hex, HEX_LENGTH) < 0)
        return NULL;
    HASH_FIND(hh, walk->seen, &id, sizeof id, commit);
    if (!commit) {
        commit = xcalloc(1, sizeof *commit);
        commit->id = id;
        load(walk, commit);
        HASH_ADD(hh, walk->seen, id, sizeof id, commit);
    }
    if ((from & ~commit->reached) && !commit->queued) {
        walk->queue = xreallocarray(walk->queue, walk->queued + 1, sizeof(struct commit *));
        walk->queue[walk->queued++] = commit;
        commit->queued = true;
    }
    commit->reached |= from;
    return commit;
}

/* As git does, this reads only the parent lines that directly follow the tree's. */
static void reach_parents(struct walk *walk, const struct commit *commit)
{
    if (commit->is_tag && starts_with(commit->text, "object "))
        reach(walk, commit->text + strlen("object "), commit->reached);
    if (commit->is_tag || strcspn(commit->text, "\n") != strlen("tree ") + HEX_LENGTH)
        return;
    for (const char *line = strchr(commit->text, '\n'); line && starts_with(line, "\nparent ");
         line = strchr(line + 1, '\n'))
        reach(walk, line + strlen("\nparent "), commit->reached);
}

/* Goes from the newest commit down, until all that are left have the `common` bits. */
static bool run(struct walk *walk, unsigned common)
{
    for (size_t slack = SLACK; walk->queued && slack;) {
        size_t newest = 0;
        bool met = true;
        for (size_t i = 0; i < walk->queued; i++) {
            newest = walk->queue[i]->time > walk->queue[newest]->time ? i : newest;
            met &= (walk->queue[i]->reached & common) == common;
        }
        slack -= met;
        struct commit *commit = walk->queue[newest];
        memmove(walk->queue + newest, walk->queue + newest + 1,
                (--walk->queued - newest) * sizeof(struct commit *));
        commit->queued = false;
        if (HASH_COUNT(walk->seen) > COMMITS_MAX)
            return false;
        if (commit->text)
            reach_parents(walk, commit);
    }
    return true;
}

/* A new ref loses nothing. What the remote has already is guessed from the remote-tracking refs. */
static void reach_tracking_refs(struct walk *walk, git_repository *repo)
{
    git_reference_iterator *refs = NULL;
    if (!repo || git_reference_iterator_glob_new(&refs, repo, "refs/remotes/*") < 0)
        return;
    for (git_reference *ref; git_reference_next(&ref, refs) == 0; git_reference_free(ref))
        if (git_reference_target(ref))
            reach(walk, git_oid_tostr_s(git_reference_target(ref)), FROM_OLD);
    git_reference_iterator_free(refs);
}

static size_t list_only(const struct walk *walk, unsigned from, const char *mark,
                        struct strv *lines)
{
    size_t count = 0;
    for (const struct commit *each = walk->seen; each; each = each->hh.next) {
        if (each->reached != from || each->is_tag || ++count > LINES_MAX)
            continue;
        const char *gap = each->text ? strstr(each->text, "\n\n") : NULL,
                   *subject = gap ? gap + 2 : "";
        strv_add_owned(lines, xasprintf("%s%.8s %.*s", mark, git_oid_tostr_s(&each->id),
                                        (int)strcspn(subject, "\n"), subject));
    }
    return count;
}

/* Whether the lost history goes on past a commit that is missing, as in a shallow clone. */
static bool is_cut_short(const struct walk *walk)
{
    const struct commit *each = walk->seen;
    while (each && (each->text || each->reached != FROM_OLD))
        each = each->hh.next;
    return each;
}

static void describe(struct walk *walk, git_repository *repo, const char *old_id,
                     const char *new_id, struct strv *reply)
{
    bool creates = !old_id[strspn(old_id, "0")], deletes = !new_id[strspn(new_id, "0")];
    const struct commit *before = creates ? NULL : reach(walk, old_id, FROM_OLD);
    const struct commit *after = deletes ? NULL : reach(walk, new_id, FROM_NEW);
    if (creates)
        reach_tracking_refs(walk, repo);
    /* A delete with no old id removes whatever is there. */
    if ((creates && deletes) || (!creates && !(before && before->text && !before->is_tag)) ||
        (!deletes && !(after && after->text)) ||
        !run(walk, creates ? FROM_OLD : FROM_OLD | FROM_NEW))
        return;
    OWNED_STRV lines = {0};
    bool keeps_all = creates || (before->reached & FROM_NEW);
    size_t lost = keeps_all ? 0 : list_only(walk, FROM_OLD, "lost: ", &lines);
    strv_add_owned(reply, xasprintf("%zu", list_only(walk, FROM_NEW, "", &lines)));
    strv_add_owned(reply, xasprintf("%zu%s", lost, lost && is_cut_short(walk) ? "+" : ""));
    strv_extend(reply, &lines);
}

void ref_update_describe(const char *cwd, const char *old_id, const char *new_id,
                         struct strv *reply)
{
    git_repository *repo = NULL;
    git_odb *opened = NULL;
    OWNED char *top = repo_find_top(cwd);
    if (git_repository_open_ext(&repo, cwd, 0, NULL) == 0)
        git_repository_odb(&opened, repo);
    const struct repo *known = top && !opened ? repo_get(top) : NULL; /* as with reftable */
    struct walk walk = {.objects = known ? known->objects : opened};
    git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 1);
    if (walk.objects && strlen(old_id) == HEX_LENGTH && strlen(new_id) == HEX_LENGTH)
        describe(&walk, repo, old_id, new_id, reply);
    struct commit *each = walk.seen;
    HASH_CLEAR(hh, walk.seen);
    while (each) {
        OWNED struct commit *done = each;
        each = each->hh.next;
        free(done->text);
    }
    free(walk.queue);
    git_odb_free(opened);
    git_repository_free(repo);
}
