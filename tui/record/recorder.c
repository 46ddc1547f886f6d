#include "tui/record/recorder.h"

#include "tui/record/disk_writer.h"
#include "tui/term/term.h"
#include "util/clock.h"
#include "util/mask.h"

enum {
    KEYFRAME_SPACING = 256 << 10,
    KEYFRAME_SHARE = 16, /* keyframes take at most one part in this many of the file */
    MAX_MARK_STRING = 1000
};

struct recorder {
    struct recorder_config config; /* its rows and cols follow every resize */
    struct disk_writer *writer;
    bool stopped;
    int64_t origin_ms, size, next_keyframe;
    struct mask mask;
    /* If there are secrets, keyframes come from this second emulator, which has seen only the
     * masked output. The screen's own emulator would give the secrets away. */
    struct term *masked_term;
};

static void stop_recording(struct recorder *r, const char *why)
{
    OWNED char *text = xasprintf("recording stopped: %s", why);
    if (!r->stopped)
        r->config.notice(r->config.arg, text);
    r->stopped = true;
}

static void write_bytes(struct recorder *r, const struct buf *data, const struct buf *index)
{
    struct err e;
    r->size += (int64_t)data->len;
    if (!disk_writer_add(r->writer, data, index, &e))
        stop_recording(r, e.text);
}

static void write_record(struct recorder *r, enum record_type type, const char *payload,
                         size_t length)
{
    int64_t time_ms = r->config.clock_ms() - r->origin_ms;
    OWNED_BUF data = {0};
    OWNED_BUF index = {0};
    record_put(&data, type, 1);
    record_put(&data, (int64_t)length, 3);
    record_put(&data, time_ms, 6);
    buf_add(&data, payload, length);
    if (record_is_indexed(type)) {
        record_put(&index, type, 1);
        record_put(&index, time_ms, 6);
        record_put(&index, r->size, 4);
    }
    write_bytes(r, &data, &index);
}

/* Write a record if it fits under the cap. Room is always kept for a final RECORD_FULL. */
static void add_record(struct recorder *r, enum record_type type, const char *payload,
                       size_t length)
{
    if (r->stopped)
        return;
    if (r->size + RECORD_HEADER + (int64_t)length <= r->config.cap - RECORD_HEADER) {
        write_record(r, type, payload, length);
        return;
    }
    OWNED char *why = xasprintf("it reached its cap of %d MiB", (int)(r->config.cap >> 20));
    write_record(r, RECORD_FULL, "", 0);
    stop_recording(r, why);
}

static void put_size(const struct recorder *r, struct buf *out)
{
    record_put(out, r->config.rows, 2);
    record_put(out, r->config.cols, 2);
}

struct recorder *recorder_start(const struct recorder_config *config, struct err *e)
{
    struct disk_writer *writer = disk_writer_start(config->folder, e);
    if (!writer)
        return NULL;
    struct recorder *r = xcalloc(1, sizeof *r);
    *r = (struct recorder){.config = *config,
                           .writer = writer,
                           .origin_ms = config->clock_ms(),
                           .next_keyframe = KEYFRAME_SPACING};
    OWNED_BUF header = {0};
    buf_puts(&header, RECORD_MAGIC);
    record_put(&header, RECORD_VERSION, 1);
    record_put(&header, clock_wall_ms(), 8);
    put_size(r, &header);
    write_bytes(r, &header, &(struct buf){0});
    return r;
}

void recorder_add_secret(struct recorder *r, const char *value, size_t length)
{
    if (!r)
        return;
    struct mask spellings = {0}; /* a question quotes its command */
    mask_add(&spellings, value, length);
    mask_add_quoted(&spellings);
    for (size_t i = 0; i < spellings.count; i++)
        mask_add(&r->mask, spellings.secrets[i].data, spellings.secrets[i].len);
    mask_free(&spellings);
    if (!r->masked_term)
        r->masked_term = term_new(r->config.rows, r->config.cols, NULL, NULL);
}

static void add_keyframe(struct recorder *r, struct term *t)
{
    OWNED_BUF frame = {0};
    put_size(r, &frame);
    if (!term_add_snapshot(t, &frame))
        return;
    if (frame.len <= RECORD_MAX_KEYFRAME)
        add_record(r, RECORD_KEYFRAME, frame.data, frame.len);
    r->next_keyframe = r->size + MAX(KEYFRAME_SPACING, (int64_t)frame.len * KEYFRAME_SHARE);
}

static void add_output(struct recorder *r, const char *bytes, size_t count)
{
    for (size_t at = 0; at < count; at += RECORD_MAX_PAYLOAD)
        add_record(r, RECORD_OUTPUT, bytes + at, MIN(count - at, RECORD_MAX_PAYLOAD));
}

void recorder_output(struct recorder *r, struct term *t, const char *bytes, size_t count)
{
    if (!r || r->stopped)
        return;
    OWNED_BUF masked = {0};
    if (r->masked_term) {
        mask_feed(&r->mask, bytes, count, &masked);
        t = r->masked_term;
        bytes = buf_str(&masked);
        count = masked.len;
        term_write(t, bytes, count);
    }
    add_output(r, bytes, count);
    if (r->size >= r->next_keyframe)
        add_keyframe(r, t);
}

void recorder_resize(struct recorder *r, int rows, int cols)
{
    if (!r || (rows == r->config.rows && cols == r->config.cols))
        return;
    r->config.rows = rows;
    r->config.cols = cols;
    if (r->masked_term)
        term_resize(r->masked_term, rows, cols);
    OWNED_BUF size = {0};
    put_size(r, &size);
    add_record(r, RECORD_RESIZE, size.data, size.len);
}

static char *mark_heading(const struct answer *answer)
{
    if (!answer)
        return xstrdup("Asked");
    if (answer->result == DECISION_WITHDRAWN)
        return xstrdup("Withdrawn");
    const char *scope = remember_names[answer->remember];
    return xasprintf("%s (%s%s%s)", answer->result == DECISION_ALLOW ? "Allowed" : "Denied",
                     decider_names[answer->by], scope ? ", remembered: " : "", scope ? scope : "");
}

void recorder_mark(struct recorder *r, enum record_type type, const struct question *question,
                   const struct answer *answer)
{
    if (!r)
        return;
    const struct wording *wording = &question->wording;
    OWNED char *heading = mark_heading(answer), *command = strv_join(&question->subject.argv, " ");
    const char *strings[] = {heading,
                             wording->summary ? wording->summary : question->subject.target,
                             wording->at_risk, command};
    OWNED_BUF mark = {0};
    record_put(&mark, question->id, 8);
    for (size_t i = 0; i < COUNT(strings); i++) {
        OWNED char *masked = mask_cut_text(&r->mask, strings[i] ? strings[i] : "");
        buf_add(&mark, masked, strnlen(masked, MAX_MARK_STRING));
        buf_putc(&mark, '\0');
    }
    add_record(r, type, mark.data, mark.len);
}

void recorder_finish(struct recorder *r)
{
    if (!r)
        return;
    add_output(r, r->mask.masked.data, r->mask.masked.len);
    add_record(r, RECORD_END, "", 0);
    struct err e;
    if (!disk_writer_finish(r->writer, &e))
        stop_recording(r, e.text);
    mask_free(&r->mask);
    term_free(r->masked_term);
    free(r);
}
