/* supervisor/cli/listing.h - what the subcommands that read the store share. */
#pragma once

#include <jansson.h>

#include "db/db.h"
#include "supervisor/cli/cli.h"
#include "supervisor/config/project.h"

/* A flag sets *value to its argument, or to "" if it takes none. */
struct flag {
    const char *name, *operand, *help;
    const char **value;
};

struct syntax {
    const char *usage, *about;
    const struct flag *flags;
    size_t flag_count, operands_most;
};

/* Fills `operands`, which has room for operands_most. False means return *status at once: help or
 * a mistake has been shown. */
MUST_USE bool listing_parse(const struct syntax *syntax, int argc, char **argv,
                            const char **operands, int *status);
/* A positive decimal number. Says so if it is not. */
MUST_USE bool listing_parse_id(const char *word, const char *listed_by, int64_t *id);
/* "today", "yesterday", an age such as "90m", or a local date with an optional time. */
MUST_USE bool listing_parse_time(const char *text, int64_t now_ms, int64_t *time_ms);

typedef bool listing_fn(struct db *db, const struct project *project, void *arg, struct err *e);
/* Open the store, call `work`, show any error, and return the status. */
int listing_run(listing_fn *work, void *arg);
/* The full name of the session that `word` means. NULL is the project's last. */
MUST_USE bool listing_session_name(struct db *db, const struct project *project, const char *word,
                                   char name[static DB_NAME_LENGTH + 1], struct err *e);
/* Forget the rule whose int64_t id is at `arg`, and have running sessions take that up. */
MUST_USE bool listing_forget_rule(struct db *db, const struct project *project, void *arg,
                                  struct err *e);

/* NULL is null. A byte that is not UTF-8 becomes the four characters \xNN. */
json_t *listing_string(const char *text);
json_t *listing_strings(const struct strv *list);
json_t *listing_time(int64_t time_ms); /* RFC 3339; 0 is null */
/* One line of printable ASCII. Takes the object over. */
void listing_print_json(json_t *object);

struct stamp {
    char text[32];
};

struct stamp listing_stamp(int64_t time_ms); /* local date and time */
struct stamp listing_duration(int64_t ms);
/* "1.2 kB sent, 3.4 MB received in 250ms". The caller frees it. */
char *listing_traffic(const struct db_traffic *traffic);
/* The target, relative if it is a path below the workspace. Either may be NULL. */
const char *listing_target(const struct subject *subject, const char *workspace);
/* Print the text inert, cut at a readable length, between two trusted strings. */
void listing_print(const char *before, const char *text, const char *after);
