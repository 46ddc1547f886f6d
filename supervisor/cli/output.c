#include "supervisor/cli/output.h"

#include <stdio.h>
#include <time.h>

#include "util/path.h"
#include "util/text.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    SHOWN_MAX = 1000,
};

json_t *output_json_string(const char *text)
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
    struct short_text stamp;
    if (!time_ms || !gmtime_r(&seconds, &date) ||
        !strftime(stamp.text, sizeof stamp.text, "%FT%T", &date))
        return json_null();
    return json_sprintf("%s.%03dZ", stamp.text, (int)(time_ms % 1000));
}

void output_json(json_t *object)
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

struct short_text output_local_time(int64_t time_ms)
{
    time_t seconds = time_ms / 1000;
    struct tm date;
    struct short_text stamp = {"?"};
    if (localtime_r(&seconds, &date))
        strftime(stamp.text, sizeof stamp.text, "%F %T", &date);
    return stamp;
}

struct short_text output_duration(int64_t ms)
{
    struct short_text stamp;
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
    const char *relative =
        subject->kind != KIND_EXEC && workspace ? path_below(subject->target, workspace) : NULL;
    return relative && *relative ? relative : subject->target;
}

void output_escaped(const char *before, const char *text, const char *after)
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
