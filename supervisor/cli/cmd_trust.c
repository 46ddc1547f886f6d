/* supervisor/cli/cmd_trust.c - `agentsup trust`: show the project's policy file, and accept it.
 * Promises: the file is read once, so the bytes that are stored are the bytes that were shown. */
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/config/trust.h"
#include "util/text.h"

/* With more pairs of lines than this, the texts are not compared, and both are shown whole. */
#define COMPARED_MAX 4000000

/* A line ends at \r too, as in the policy parser, so each rule is shown on a line of its own. */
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
    OWNED char *escaped = text_escaped(line);
    printf("%c %s\n", mark, escaped);
}

/* Print a diff. The unchanged lines are shown too, because the last matching rule wins, and so the
 * effect of a line depends on those around it. */
static void print_changes(const struct strv *old, const struct strv *new)
{
    size_t width = new->count + 1;
    bool compare = (old->count + 1) * width <= COMPARED_MAX;
    /* common[i * width + j] is the length of the longest common subsequence of the old lines from
     * i on and the new lines from j on. */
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

static bool show_and_accept(struct db *db, const struct project *project, bool dry_run,
                            struct err *e)
{
    OWNED_BUF text = {0};
    OWNED char *trusted = NULL;
    if (!trust_read_for_review(project, &text, e) ||
        !db_trust_find(db, project->key, project->workspace, &trusted, e))
        return false;
    if (trusted && streq(trusted, text.data)) {
        puts(PROJECT_FILE " is trusted, and has not changed.");
        return true;
    }
    OWNED_STRV old = {0};
    OWNED_STRV new = {0};
    split_lines(trusted ? trusted : "", &old);
    split_lines(text.data, &new);
    print_changes(&old, &new);
    if (fflush(stdout) != 0 || ferror(stdout))
        return err_set(e, 0, "the changes could not be shown, so they are not trusted");
    if (dry_run)
        return err_set(e, 0, "%s is not trusted; `agentsup trust` accepts it", PROJECT_FILE);
    if (!db_begin(db, true, e) ||
        !db_finish(db, db_trust_set(db, project->key, project->workspace, text.data, e), e))
        return false;
    puts(PROJECT_FILE
         " is trusted from the next run on; `agentsup trust --forget` takes that back.");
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
    args_parse(&syntax, argc, argv, NULL);
    if (dry_run && forgetting)
        cli_usage_error("--dry-run and --forget do not go together");

    OWNED_PROJECT project = {0};
    struct err e = {0};
    struct db *db = NULL;
    if (project_find(&project, workspace, &e))
        db = db_open(project.state_dir, dry_run ? DB_INSPECT : DB_RUN, &e);
    if (db && db_kept_aside(db))
        say("the store was damaged and is kept as %s", db_kept_aside(db));
    bool ok = db && (forgetting ? db_begin(db, true, &e) &&
                                      db_finish(db, db_trust_forget(db, project.key, &e), &e)
                                : show_and_accept(db, &project, dry_run, &e));
    if (!ok)
        say("%s", e.text);
    else if (forgetting)
        puts(PROJECT_FILE " is not trusted from the next run on.");
    db_close(db);
    return ok ? STATUS_OK : STATUS_NEGATIVE;
}
