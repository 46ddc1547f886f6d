/* supervisor/cli/cmd_export.c - `agentsup export`: write a session's recording as asciicast v2. */
#include <inttypes.h>
#include <stdio.h>

#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "supervisor/cli/print/secret_values.h"
#include "supervisor/undo/changes/selection.h"
#include "tui/record/recording.h"
#include "tui/term/drawing.h"

enum {
    IDLE_LIMIT_S = 2, /* a player shortens longer pauses to this */
    SEARCH_BYTES = 1 << 16,
};

/* Append the data of the asciicast event for the record at `offset` to `text`, and return the
 * event's code. `text` stays empty for a record that makes no event. Output goes through
 * drawing_add, so that only sequences that draw reach the terminal of whoever plays the file. */
static char describe_event(const struct recording *r, int64_t offset, const struct record *record,
                           const struct mask *secrets, struct parser *parser, struct buf *text)
{
    struct record_mark mark;
    if (record->type == RECORD_OUTPUT) {
        drawing_add(parser, buf_str(&record->payload), record->payload.len, text);
        return 'o';
    }
    if (record->type == RECORD_RESIZE) {
        buf_printf(text, "%dx%d", record_size(record, 1), record_size(record, 0));
        return 'r';
    }
    if (record->type == RECORD_FULL) {
        buf_puts(text, "The recording reached its size cap");
    } else if (record->type != RECORD_REWORDED && record_is_mark(record->type) &&
               recording_read_mark(r, offset, &mark)) {
        OWNED char *line = xasprintf("%s: %s", mark.heading, mark.summary);
        OWNED char *masked = mask_cut_text(secrets, line);
        buf_puts(text, masked);
        record_mark_free(&mark);
    }
    return 'm';
}

static void print_events(const struct recording *r, const struct mask *secrets)
{
    struct parser parser = {0};
    struct record record = {0};
    int64_t time_ms = 0;
    for (int64_t at = RECORD_FILE_HEADER; !ferror(stdout) && recording_read(r, at, &record);
         at = record.next) {
        OWNED_BUF text = {0};
        char code = describe_event(r, at, &record, secrets, &parser, &text);
        if (record.time_ms > time_ms)
            time_ms = record.time_ms;
        if (!text.len)
            continue;
        json_t *string = output_json_string(text.data);
        printf("[%" PRId64 ".%03" PRId64 ", \"%c\", ", time_ms / 1000, time_ms % 1000, code);
        json_dumpf(string, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
        puts("]");
        json_decref(string);
    }
    buf_free(&record.payload);
}

struct exported {
    char name[DB_NAME_LENGTH + 1];
    char *workspace, *checkout;
};

static void take_session(void *arg, const struct db_session *session)
{
    struct exported *run = arg;
    memcpy(run->name, session->name, sizeof run->name);
    run->workspace = xstrdup(session->workspace);
    run->checkout = xstrdup(session->project);
}

static void search_text(const struct secret_values *secrets, struct buf *text, struct strv *found)
{
    for (size_t i = 0; i < secrets->values.count; i++)
        if (!strv_has(found, secrets->origins.items[i]) &&
            strstr(buf_str(text), secrets->values.items[i]))
            strv_add(found, secrets->origins.items[i]);
    if (text->len > secrets->longest)
        buf_consume(text, text->len - secrets->longest);
}

/* Only what was printed is searched, without its line ends, so that neither a colour nor a wrap
 * hides a value. */
static void warn_of_secrets(const struct recording *r, const struct secret_values *secrets)
{
    OWNED struct parser *parser = xcalloc(1, sizeof *parser);
    struct record record = {0};
    OWNED_BUF text = {0};
    OWNED_STRV found = {0};
    for (int64_t at = RECORD_FILE_HEADER; secrets->values.count && recording_read(r, at, &record);
         at = record.next) {
        if (record.type == RECORD_OUTPUT)
            drawing_add_text(parser, buf_str(&record.payload), record.payload.len, &text);
        if (text.len > SEARCH_BYTES)
            search_text(secrets, &text, &found);
    }
    search_text(secrets, &text, &found);
    buf_free(&record.payload);
    OWNED char *names = strv_join(&found, ", ");
    if (found.count)
        say("warning: the screen showed secret values, and this export holds them: %.600s", names);
}

static bool export_session(struct db *db, const struct project *project, void *word, struct err *e)
{
    struct exported run = {0};
    int64_t id = 0;
    bool found =
        selection_find_run(db, project, word, &id, e) && db_sessions(db, id, take_session, &run, e);
    OWNED char *workspace = run.workspace, *checkout = run.checkout;
    if (!found)
        return false;
    __attribute__((cleanup(recording_close))) struct recording r;
    if (!recording_open(&r, project->state_dir, run.name, e))
        return false;
    OWNED_SECRET_VALUES secrets = {0};
    secret_values_read(&secrets, project, workspace, checkout);
    OWNED char *title = xasprintf("agentsup %s", run.name);
    output_json(json_pack("{si si si sI si so}", "version", 2, "width", r.cols, "height", r.rows,
                          "timestamp", (json_int_t)(r.started_ms / 1000), "idle_time_limit",
                          IDLE_LIMIT_S, "title", output_json_string(title)));
    print_events(&r, &secrets.mask);
    warn_of_secrets(&r, &secrets);
    return true;
}

int cli_export(int argc, char **argv)
{
    const char *session = NULL;
    const struct syntax syntax = {"export [SESSION]",
                                  "Write a run's recording as asciicast v2, with questions and "
                                  "answers as markers;\nby default this project's last run.",
                                  NULL, 0, 1};
    args_parse(&syntax, argc, argv, &session);
    return cli_with_store(export_session, (void *)session);
}
