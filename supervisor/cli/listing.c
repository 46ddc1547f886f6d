#include "supervisor/cli/listing.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "util/path.h"
#include "util/text.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    SHOWN_MAX = 1000,
};

static void print_help(const struct syntax *syntax)
{
    printf("Usage: agentsup %s\n\n%s\n\n", syntax->usage, syntax->about);
    for (size_t i = 0; i < syntax->flag_count; i++) {
        const struct flag *flag = &syntax->flags[i];
        OWNED char *left = xasprintf("%s %s", flag->name, flag->operand ? flag->operand : "");
        printf("  %-19s %s\n", left, flag->help);
    }
}

/* Moves *at past the flag's argument. Returns what is wrong, or NULL. */
static const char *take_flag(const struct syntax *syntax, char **argv, int *at)
{
    const char *word = argv[*at];
    size_t length = strcspn(word, "=");
    for (size_t i = 0; i < syntax->flag_count; i++) {
        const struct flag *flag = &syntax->flags[i];
        if (strlen(flag->name) != length || !starts_with(word, flag->name))
            continue;
        if (!flag->operand) {
            *flag->value = "";
            return word[length] ? "takes no value" : NULL;
        }
        *flag->value = word[length] ? word + length + 1 : argv[++*at];
        return *flag->value ? NULL : "needs a value";
    }
    return "is not an option";
}

bool listing_parse(const struct syntax *syntax, int argc, char **argv, const char **operands,
                   int *status)
{
    size_t count = 0;
    for (int at = 1; at < argc; at++) {
        const char *word = argv[at], *wrong = NULL;
        if (streq(word, "--help") || streq(word, "-h")) {
            print_help(syntax);
            *status = STATUS_OK;
            return false;
        }
        if (word[0] == '-')
            wrong = take_flag(syntax, argv, &at);
        else if (count < syntax->operands_most)
            operands[count++] = word;
        else
            wrong = "is one argument too many";
        if (wrong) {
            say("%s %s; see `agentsup %s --help`", word, wrong, argv[0]);
            *status = STATUS_USAGE;
            return false;
        }
    }
    return true;
}

/* Returns what follows the digits, or NULL. */
static const char *parse_number(const char *text, int64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return *text >= '0' && *text <= '9' && !errno ? end : NULL;
}

bool listing_parse_id(const char *word, const char *listed_by, int64_t *id)
{
    const char *rest = word ? parse_number(word, id) : NULL;
    if (rest && !*rest && *id > 0)
        return true;
    say("an id is needed: one of the numbers that `agentsup %s` lists", listed_by);
    return false;
}

static bool parse_age(const char *text, int64_t now_ms, int64_t *time_ms)
{
    static const struct {
        const char *name;
        int seconds;
    } units[] = {{"s", 1}, {"m", MINUTE}, {"h", HOUR}, {"d", DAY}, {"w", 7 * DAY}};
    int64_t number = 0;
    const char *unit = parse_number(text, &number);
    for (size_t i = 0; unit && number <= INT32_MAX && i < COUNT(units); i++) {
        if (streq(unit, units[i].name)) {
            *time_ms = now_ms - number * units[i].seconds * 1000;
            return true;
        }
    }
    return false;
}

static bool parse_date(const char *text, int64_t *time_ms)
{
    static const char *const formats[] = {"%F", "%F %R", "%F %T", "%FT%R", "%FT%T", "%FT%T%z"};
    for (size_t i = 0; i < COUNT(formats); i++) {
        struct tm date = {.tm_isdst = -1};
        const char *rest = strptime(text, formats[i], &date);
        if (!rest || *rest)
            continue;
        long offset = date.tm_gmtoff;
        int day = date.tm_mday;
        *time_ms = (int64_t)(ends_with(formats[i], "%z") ? timegm(&date) - offset : mktime(&date));
        *time_ms *= 1000;
        return date.tm_mday == day;
    }
    return false;
}

bool listing_parse_time(const char *text, int64_t now_ms, int64_t *time_ms)
{
    if (!streq(text, "today") && !streq(text, "yesterday"))
        return parse_age(text, now_ms, time_ms) || parse_date(text, time_ms);
    time_t now = now_ms / 1000;
    struct tm date = {0};
    localtime_r(&now, &date);
    date.tm_hour = date.tm_min = date.tm_sec = 0;
    date.tm_isdst = -1;
    date.tm_mday -= streq(text, "yesterday");
    *time_ms = (int64_t)mktime(&date) * 1000;
    return true;
}

int listing_run(listing_fn *work, void *arg)
{
    struct project project = {0};
    struct err e;
    if (!project_find(&project, NULL, &e)) {
        say("%s", e.text);
        return STATUS_NEGATIVE;
    }
    struct db *db = db_open(project.state_dir, DB_INSPECT, &e);
    bool ok = db && work(db, &project, arg, &e);
    db_close(db);
    project_free(&project);
    if (!ok)
        say("%s", e.text);
    return ok ? STATUS_OK : STATUS_NEGATIVE;
}

static void copy_session_name(void *name, const struct db_session *session)
{
    memcpy(name, session->name, sizeof session->name);
}

bool listing_session_name(struct db *db, const struct project *project, const char *word,
                          char name[static DB_NAME_LENGTH + 1], struct err *e)
{
    int64_t id = 0;
    name[0] = '\0';
    return db_session_find(db, word ? word : "last", project->key, &id, e) &&
           db_sessions(db, id, copy_session_name, name, e);
}

json_t *listing_string(const char *text)
{
    if (!text)
        return json_null();
    OWNED_BUF valid = {0};
    for (size_t left = strlen(text), length = 0; left > 0; text += length, left -= length) {
        uint32_t code = 0;
        length = text_decode(text, left, &code);
        if (length) {
            buf_add(&valid, text, length);
        } else {
            buf_printf(&valid, "\\x%02x", (unsigned char)*text);
            length = 1;
        }
    }
    return json_string(buf_str(&valid));
}

json_t *listing_strings(const struct strv *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, listing_string(list->items[i]));
    return array;
}

json_t *listing_time(int64_t time_ms)
{
    time_t seconds = time_ms / 1000;
    struct tm date;
    struct stamp stamp;
    if (!time_ms || !gmtime_r(&seconds, &date) ||
        !strftime(stamp.text, sizeof stamp.text, "%FT%T", &date))
        return json_null();
    return json_sprintf("%s.%03dZ", stamp.text, (int)(time_ms % 1000));
}

void listing_print_json(json_t *object)
{
    OWNED char *line = json_dumps(object, JSON_ENSURE_ASCII);
    if (!line)
        abort(); /* out of memory */
    /* DEL is the one control that jansson leaves as it is. */
    for (const char *at = line; *at; at++) {
        if (*at == '\x7f')
            fputs("\\u007F", stdout);
        else
            putchar_unlocked(*at);
    }
    putchar('\n');
    json_decref(object);
}

struct stamp listing_stamp(int64_t time_ms)
{
    time_t seconds = time_ms / 1000;
    struct tm date;
    struct stamp stamp = {"?"};
    if (localtime_r(&seconds, &date))
        strftime(stamp.text, sizeof stamp.text, "%F %T", &date);
    return stamp;
}

struct stamp listing_duration(int64_t ms)
{
    struct stamp stamp;
    long long seconds = ms > 0 ? ms / 1000 : 0;
    if (seconds < MINUTE)
        snprintf(stamp.text, sizeof stamp.text, "%llds", seconds);
    else if (seconds < HOUR)
        snprintf(stamp.text, sizeof stamp.text, "%lldm", seconds / MINUTE);
    else
        snprintf(stamp.text, sizeof stamp.text, "%lldh%02lldm", seconds / HOUR,
                 seconds % HOUR / MINUTE);
    return stamp;
}

static struct stamp listing_size(int64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    struct stamp stamp;
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 999.95 && unit + 1 < COUNT(units); unit++)
        amount /= 1000;
    snprintf(stamp.text, sizeof stamp.text, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
    return stamp;
}

char *listing_traffic(const struct db_traffic *traffic)
{
    struct stamp took = listing_duration(traffic->duration_ms);
    if (traffic->duration_ms < 1000)
        snprintf(took.text, sizeof took.text, "%lldms", (long long)traffic->duration_ms);
    return xasprintf("%s sent, %s received in %s", listing_size(traffic->sent).text,
                     listing_size(traffic->received).text, took.text);
}

const char *listing_target(const struct subject *subject, const char *workspace)
{
    if (!subject->target)
        return "";
    const char *relative =
        subject->kind != KIND_EXEC && workspace ? path_below(subject->target, workspace) : NULL;
    return relative && *relative ? relative : subject->target;
}

void listing_print(const char *before, const char *text, const char *after)
{
    OWNED char *inert = text_escaped(text ? text : "");
    size_t length = strlen(inert), shown = length > SHOWN_MAX ? SHOWN_MAX : length;
    while ((inert[shown] & 0xc0) == 0x80)
        shown--;
    printf("%s%.*s", before, (int)shown, inert);
    if (shown < length)
        printf("... (%zu more bytes in --json)", length - shown);
    fputs(after, stdout);
}
