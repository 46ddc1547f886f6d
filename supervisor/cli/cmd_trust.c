/* supervisor/cli/cmd_trust.c - `agentsup trust`: show the project's policy file, and accept it.
 * Promises: the file is read once, so the bytes that are stored are the bytes that were shown. */
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/config/load_policy.h"
#include "util/text.h"

#define COMPARED_MAX 4000000 /* pairs of lines; past that, all of both texts is shown */

/* Lines end where the parser ends them. */
static void split_lines(const char *text, struct strv *lines)
{
    while (*text) {
        size_t length = strcspn(text, "\r\n");
        strv_add_owned(lines, xstrndup(text, length));
        text += length;
        text += starts_with(text, "\r\n") ? 2 : *text != '\0';
    }
}

static void print_line(char mark, const char *line)
{
    OWNED char *inert = text_escaped(line);
    printf("%c %s\n", mark, inert);
}

/* Order decides a policy, so the unchanged lines are shown too. */
static void print_changes(const struct strv *old, const struct strv *new)
{
    size_t width = new->count + 1;
    bool compare = (old->count + 1) * width <= COMPARED_MAX;
    /* The length of the longest common subsequence, from each pair of lines on. */
    OWNED unsigned *common = xcalloc(compare ? (old->count + 1) * width : 1, sizeof *common);
    for (size_t i = old->count; compare && i-- > 0;) {
        for (size_t j = new->count; j-- > 0;) {
            unsigned *cell = &common[i * width + j];
            *cell = cell[1] > cell[width] ? cell[1] : cell[width];
            if (streq(old->items[i], new->items[j]))
                *cell = cell[width + 1] + 1;
        }
    }
    for (size_t i = 0, j = 0; i < old->count || j < new->count;) {
        bool both = compare && i < old->count && j < new->count;
        if (both && streq(old->items[i], new->items[j])) {
            print_line(' ', new->items[j++]);
            i++;
        } else if (both ? common[(i + 1) * width + j] >= common[i * width + j + 1]
                        : i < old->count) {
            print_line('-', old->items[i++]);
        } else {
            print_line('+', new->items[j++]);
        }
    }
}

static bool show(const char *trusted, const struct buf *text, struct err *e)
{
    OWNED_STRV old = {0};
    OWNED_STRV new = {0};
    split_lines(trusted ? trusted : "", &old);
    split_lines(buf_str(text), &new);
    print_changes(&old, &new);
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           err_set(e, 0, "the changes could not be shown, so they are not trusted");
}

static bool is_valid(const struct project *project, const struct buf *text, struct err *e)
{
    struct policy *policy = policy_new(project->workspace, project->home);
    bool valid = policy_add_text(policy, LAYER_PROJECT, PROJECT_FILE, buf_str(text), text->len, e);
    policy_review(policy);
    for (size_t i = 0; i < policy_warnings(policy)->count; i++)
        say("%s", policy_warnings(policy)->items[i]);
    policy_free(policy);
    return valid;
}

static bool review(struct db *db, const struct project *project, bool dry_run, struct err *e)
{
    OWNED_BUF text = {0};
    OWNED char *trusted = NULL;
    bool exists = false;
    if (!layers_read_project(project, &text, &exists, e))
        return false;
    if (!exists)
        return err_set(e, 0, "there is no %s in %s", PROJECT_FILE, project->workspace);
    if (!is_valid(project, &text, e) ||
        !db_trust_find(db, project->key, project->workspace, &trusted, e))
        return false;
    if (layers_same_text(trusted, &text)) {
        puts(PROJECT_FILE " is trusted, and has not changed.");
        return true;
    }
    if (!show(trusted, &text, e))
        return false;
    if (dry_run)
        return err_set(e, 0, "%s is not trusted; `agentsup trust` accepts it", PROJECT_FILE);
    if (!db_begin(db, true, e) ||
        !db_finish(db, db_trust_set(db, project->key, project->workspace, buf_str(&text), e), e))
        return false;
    puts(PROJECT_FILE
         " is trusted from the next run on; `agentsup trust --forget` takes that back.");
    return true;
}

static bool forget(struct db *db, const struct project *project, struct err *e)
{
    if (!db_begin(db, true, e) || !db_finish(db, db_trust_forget(db, project->key, e), e))
        return false;
    puts(PROJECT_FILE " is not trusted from the next run on.");
    return true;
}

int cli_trust(int argc, char **argv)
{
    const char *dry_run = NULL, *forgetting = NULL, *workspace = NULL;
    const struct flag flags[] = {
        {"--dry-run", NULL, "only show the changes; status 1 if there are any", &dry_run},
        {"--forget", NULL, "stop trusting this project's file", &forgetting},
        {"--workspace", "DIR", "the project in DIR, not the one around here", &workspace},
    };
    const struct syntax syntax = {"trust [OPTION...]",
                                  "Show what changed in this project's " PROJECT_FILE
                                  ", and accept exactly that text.",
                                  flags, COUNT(flags), 0};
    int status = STATUS_OK;
    if (!args_parse(&syntax, argc, argv, NULL, &status))
        return status;
    if (dry_run && forgetting) {
        say("--dry-run and --forget do not go together");
        return STATUS_USAGE;
    }

    struct project project;
    struct err e = {0};
    struct db *db = NULL;
    if (project_find(&project, workspace, &e))
        db = db_open(project.state_dir, dry_run ? DB_INSPECT : DB_RUN, &e);
    if (db && db_kept_aside(db))
        say("the store was damaged and is kept as %s", db_kept_aside(db));
    bool ok = db && (forgetting ? forget(db, &project, &e) : review(db, &project, dry_run, &e));
    if (!ok)
        say("%s", e.text);
    db_close(db);
    project_free(&project);
    return ok ? STATUS_OK : STATUS_NEGATIVE;
}
