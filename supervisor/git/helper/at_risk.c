/* supervisor/git/helper/at_risk.c - put into words what a git command would lose.
 * Promises: it says that nothing is at stake only if every kind of loss has been ruled out. */
#include "supervisor/git/helper/loss.h"

#define NAMES_IN_SUMMARY 3

static void describe_push(git_repository *repo, const struct command *c, struct loss *loss)
{
    OWNED char *text = push_describe(repo, c);
    loss->headline = xstrndup(text, (size_t)2 * LOSS_NAME_BYTES_MAX);
}

/* By the words of COLUMN_AT_RISK. */
static const struct {
    const char *at_risk;
    loss_finder *find;
} finders[] = {
    {"changes", lost_changes}, {"untracked", lost_untracked}, {"worktree", lost_worktree},
    {"stashes", lost_stashes}, {"commits", lost_commits},     {"remote", describe_push},
    {"objects", lost_objects},
};

/* All that the finders have said. */
struct findings {
    struct buf summary;
    struct strv names;
    size_t count;
    char *otherwise; /* what to say if nothing is found */
    bool uncertain;
};

static void add_loss(struct findings *found, struct loss *loss)
{
    found->uncertain |= !loss->headline;
    if (!loss->count && !found->otherwise)
        found->otherwise = TAKE(loss->headline);
    if (!loss->count || !loss->headline)
        return;
    const char *between = loss->names_have_spaces ? "; " : " ";
    buf_printf(&found->summary, "%s%s", found->count ? ", and " : "", loss->headline);
    for (size_t i = 0; i < loss->names.count && i < NAMES_IN_SUMMARY; i++)
        buf_printf(&found->summary, "%s%s", i ? between : ": ", loss->names.items[i]);
    if (loss->count > NAMES_IN_SUMMARY)
        buf_printf(&found->summary, " +%zu", loss->count - NAMES_IN_SUMMARY);
    for (size_t i = 0; i < loss->names.count && found->names.count < WIRE_NAMES_MAX; i++)
        strv_add(&found->names, loss->names.items[i]);
    found->count += loss->count;
}

/* The reply is a summary of one line, and then every name. */
static void add_reply(struct findings *found, struct strv *reply)
{
    if (found->count && found->uncertain)
        buf_puts(&found->summary, ", and perhaps more");
    if (found->count || (found->otherwise && !found->uncertain))
        strv_add(reply, found->count ? buf_str(&found->summary) : found->otherwise);
    strv_extend(reply, &found->names);
    if (found->count > found->names.count)
        strv_add_owned(reply, xasprintf("and %zu more", found->count - found->names.count));
}

bool at_risk_of(const char *cwd, char **argv, struct strv *reply)
{
    struct command c;
    struct findings found = {0};
    git_repository *repo = NULL;
    bool opened = command_parse(&c, cwd, argv) &&
                  git_repository_open_ext(&repo, c.top, GIT_REPOSITORY_OPEN_NO_SEARCH, NULL) == 0;
    for (size_t i = 0; opened && i < COUNT(finders); i++) {
        struct loss loss = {0};
        if (!cell_has(c.row->cells[COLUMN_AT_RISK], finders[i].at_risk))
            continue;
        finders[i].find(repo, &c, &loss);
        add_loss(&found, &loss);
        free(loss.headline);
        strv_free(&loss.names);
    }
    add_reply(&found, reply);
    bool harmless = found.otherwise && !found.count && !found.uncertain &&
                    !cell_has(c.row->cells[COLUMN_AT_RISK], "remote");
    buf_free(&found.summary);
    strv_free(&found.names);
    free(found.otherwise);
    git_repository_free(repo);
    command_free(&c);
    return harmless;
}
