#include "tui/record/playhead.h"

static void read_next(struct playhead *p, int64_t offset)
{
    p->offset = offset;
    p->ended = !recording_read(p->recording, offset, &p->next);
}

static void play_payload(struct playhead *p, size_t skipped)
{
    size_t count = p->next.payload.len - skipped;
    term_write(p->term, buf_str(&p->next.payload) + skipped, count);
    p->played += (int64_t)count;
}

void playhead_step(struct playhead *p)
{
    if (p->ended)
        return;
    if (p->next.type == RECORD_OUTPUT)
        play_payload(p, 0);
    else if (p->next.type == RECORD_RESIZE)
        term_resize(p->term, record_size(&p->next, 0), record_size(&p->next, 1));
    p->last_ms = p->next.time_ms;
    p->time_ms = MAX(p->time_ms, p->next.time_ms);
    read_next(p, p->next.next);
}

/* Start a new emulator from the keyframe at `offset`, or from the beginning of the recording if no
 * keyframe is there. */
static void restart_at(struct playhead *p, int64_t offset)
{
    term_free(p->term);
    p->time_ms = p->last_ms = 0;
    read_next(p, offset);
    if (!p->ended && p->next.type == RECORD_KEYFRAME) {
        p->term = term_new(record_size(&p->next, 0), record_size(&p->next, 1), NULL, NULL);
        play_payload(p, 4);
        playhead_step(p);
    } else {
        p->term = term_new(p->recording->rows, p->recording->cols, NULL, NULL);
        read_next(p, RECORD_FILE_HEADER);
    }
}

static int64_t keyframe_before(const struct recording *r, int64_t time_ms, int64_t offset)
{
    for (size_t i = r->count; i-- > 0;) {
        const struct record_entry *entry = &r->entries[i];
        if (entry->type == RECORD_KEYFRAME && entry->time_ms <= time_ms && entry->offset <= offset)
            return entry->offset;
    }
    return RECORD_FILE_HEADER;
}

void playhead_seek(struct playhead *p, int64_t time_ms, int64_t offset)
{
    time_ms = MAX(0, MIN(time_ms, p->recording->duration_ms));
    int64_t keyframe = keyframe_before(p->recording, time_ms, offset);
    if (!p->term || time_ms < p->time_ms || offset < p->offset || keyframe > p->offset)
        restart_at(p, keyframe);
    while (!p->ended && p->next.time_ms <= time_ms && p->offset <= offset)
        playhead_step(p);
    if (p->offset <= offset)
        p->time_ms = time_ms;
}

void playhead_free(struct playhead *p)
{
    term_free(TAKE(p->term));
    buf_free(&p->next.payload);
}
