#include "supervisor/cli/print/output.h"

#include <poll.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/path.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    SHOWN_MAX = 1000, /* bytes of one string */
};

json_t *output_json_string(const char *text)
{
    if (!text)
        return json_null();
    OWNED_BUF valid = {0};
    for (size_t length = 0; *text; text += length ? length : 1) {
        uint32_t code = 0;
        length = text_decode(text, strnlen(text, 4), &code);
        if (length)
            buf_add(&valid, text, length);
        else
            buf_printf(&valid, "\\x%02x", (unsigned char)*text);
    }
    return json_string(buf_str(&valid));
}

json_t *output_json_strings(const struct strv *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, output_json_string(list->items[i]));
    return array;
}

json_t *output_json_time(int64_t time_ms)
{
    time_t seconds = time_ms / 1000;
    struct tm date;
    struct short_text result;
    if (!time_ms || !gmtime_r(&seconds, &date) ||
        !strftime(result.text, sizeof result.text, "%FT%T", &date))
        return json_null();
    return json_sprintf("%s.%03dZ", result.text, (int)(time_ms % 1000));
}

void output_json(json_t *object)
{
    OWNED char *line = json_dumps(object, JSON_ENSURE_ASCII);
    if (!line)
        abort(); /* out of memory */
    /* DEL is the one control character that jansson does not escape. */
    for (char *rest = line; rest;) {
        fputs(strsep(&rest, "\x7f"), stdout);
        fputs(rest ? "\\u007F" : "\n", stdout);
    }
    json_decref(object);
}

struct short_text output_local_time(int64_t time_ms)
{
    time_t seconds = time_ms / 1000;
    struct tm date;
    struct short_text result = {"?"};
    if (localtime_r(&seconds, &date))
        strftime(result.text, sizeof result.text, "%F %T", &date);
    return result;
}

struct short_text output_duration(int64_t ms)
{
    struct short_text result;
    long long seconds = ms > 0 ? ms / 1000 : 0;
    if (seconds < MINUTE)
        snprintf(result.text, sizeof result.text, "%llds", seconds);
    else if (seconds < HOUR)
        snprintf(result.text, sizeof result.text, "%lldm", seconds / MINUTE);
    else
        snprintf(result.text, sizeof result.text, "%lldh%02lldm", seconds / HOUR,
                 seconds % HOUR / MINUTE);
    return result;
}

char *output_traffic(const struct db_traffic *traffic)
{
    struct short_text took = output_duration(traffic->duration_ms);
    if (traffic->duration_ms < 1000)
        snprintf(took.text, sizeof took.text, "%lldms", (long long)traffic->duration_ms);
    return xasprintf("%s sent, %s received in %s", text_size(traffic->sent, SIZE_DECIMAL).text,
                     text_size(traffic->received, SIZE_DECIMAL).text, took.text);
}

const char *output_target(const struct subject *subject, const char *workspace)
{
    if (!subject->target)
        return "";
    return subject->kind != KIND_EXEC && workspace ? path_shortened(subject->target, workspace)
                                                   : subject->target;
}

bool output_pause(void)
{
    enum {
        FOLLOW_MS = 200
    };
    /* With no events asked for, poll sleeps, but returns at once if the reader has gone. */
    return fflush(stdout) == 0 && poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, FOLLOW_MS) <= 0;
}

void output_escaped(const char *before, const char *text, const char *after)
{
    OWNED char *escaped = text_escaped(text ? text : "");
    size_t length = strlen(escaped), shown = length > SHOWN_MAX ? SHOWN_MAX : length;
    while ((escaped[shown] & 0xc0) == 0x80) /* do not cut inside a UTF-8 character */
        shown--;
    printf("%s%.*s", before, (int)shown, escaped);
    if (shown < length)
        printf("... (%zu more bytes in --json)", length - shown);
    fputs(after, stdout);
}

struct short_text output_session_length(const struct db_session *session)
{
    int64_t end_ms = session->running ? clock_wall_ms() : session->ended_ms;
    return output_duration(end_ms - session->started_ms);
}

struct short_text output_session_status(const struct db_session *session)
{
    struct short_text status;
    if (session->status < 0)
        return session->running ? (struct short_text){"running"} : (struct short_text){"killed"};
    snprintf(status.text, sizeof status.text, "exit %d", session->status);
    return status;
}

const char *output_decider(const struct db_decision *row)
{
    return row->verdict.result == DECISION_WITHDRAWN ? "-" : decider_names[row->verdict.by];
}

bool output_flush(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    say("the output could not be written");
    return false;
}
