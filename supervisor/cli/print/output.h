/* supervisor/cli/print/output.h - format what the subcommands print, as text or as JSON.
 * Trusts:   no string from the store: an agent chose its file names and arguments.
 * Promises: output_escaped and output_json write no control character that a string holds, so
 *           that a listing cannot drive the terminal. */
#pragma once

#include <jansson.h>

#include "db/db.h"
#include "util/text.h"

/* Flush stdout. If anything could not be written, say so and return false. */
MUST_USE bool output_flush(void);
/* For --follow: flush stdout, and wait until it is time to look at the store again. False if the
 * reader has gone. */
bool output_pause(void);

/* Print `text`, which may be NULL, escaped and cut to a readable length, between two trusted
 * strings. */
void output_escaped(const char *before, const char *text, const char *after);

/* Print the object as one line of printable ASCII, and release it. */
void output_json(json_t *object);
/* NULL becomes null. A byte that is not UTF-8 becomes the four characters \xNN. */
json_t *output_json_string(const char *text);
json_t *output_json_strings(const struct strv *list);
/* RFC 3339, in UTC. 0 becomes null. */
json_t *output_json_time(int64_t time_ms);

struct short_text output_local_time(int64_t time_ms); /* "2024-01-31 23:59:59" */
struct short_text output_duration(int64_t ms);        /* "59s", "59m" or "1h05m" */
/* "1.2 kB sent, 3.4 MB received in 250ms". The caller frees it. */
char *output_traffic(const struct db_traffic *traffic);
/* The subject's target, made relative if it is a path below `workspace`, which may be NULL. */
const char *output_target(const struct subject *subject, const char *workspace);
/* How long the session ran, or has been running. */
struct short_text output_session_length(const struct db_session *session);
struct short_text output_session_status(const struct db_session *session); /* such as "exit 0" */
/* Who or what decided, or "-" for a question that was withdrawn. */
const char *output_decider(const struct db_decision *row);
