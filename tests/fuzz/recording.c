/* A recording. The first byte says how many of those after it are the index instead. */
#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>
#include <sys/param.h>

#include "tui/record/playhead.h"
#include "tui/term/drawing.h"
#include "util/fd.h"

static int file_of(const uint8_t *data, size_t size)
{
    int fd = memfd_create("fuzz", MFD_CLOEXEC);
    if (fd < 0 || !fd_write_all(fd, data, size) || lseek(fd, 0, SEEK_SET) != 0)
        abort();
    return fd;
}

static void check_export(const struct recording *r)
{
    struct parser parser = {0};
    struct record record = {0};
    OWNED_BUF out = {0};
    for (int64_t at = RECORD_FILE_HEADER; recording_read(r, at, &record); at = record.next)
        if (record.type == RECORD_OUTPUT)
            drawing_add(&parser, buf_str(&record.payload), record.payload.len, &out);
    buf_free(&record.payload);
    assert(strlen(buf_str(&out)) == out.len);
    for (const char *at = buf_str(&out); (at = strchr(at, '\033')); at++) {
        assert(at[1] && strchr("[()DEHM78c", at[1]));
        assert(at[1] != '[' || !strchr("cnqtx$>=<", at[2 + strspn(at + 2, "?0123456789;:")]));
    }
}

static void check_seeks(const struct recording *r)
{
    struct playhead head = {.recording = r};
    playhead_seek(&head, INT64_MAX, INT64_MAX);
    for (size_t i = MIN(r->count, 4); i-- > 0;) {
        struct record_mark mark;
        playhead_seek(&head, INT64_MAX, r->entries[i].offset);
        assert(head.offset <= r->end && head.time_ms <= r->duration_ms);
        if (recording_read_mark(r, r->entries[i].offset, &mark)) {
            assert(!strchr(mark.summary, '\033'));
            record_mark_free(&mark);
        }
    }
    playhead_free(&head);
}

/* As the player does: play a little, jump back and forth in time, then play to the end. */
static void check_playback(const struct recording *r)
{
    static const int tenths[] = {5, 2, 9, 0};
    struct playhead head = {.recording = r};
    playhead_seek(&head, 0, 0);
    for (size_t i = 0; i < COUNT(tenths); i++) {
        playhead_step(&head);
        int64_t goal = r->duration_ms * tenths[i] / 10;
        playhead_seek(&head, goal, INT64_MAX);
        assert(head.time_ms == goal && (head.ended || head.next.time_ms > goal));
    }
    while (!head.ended) {
        int64_t before = head.offset;
        playhead_step(&head);
        assert(head.offset > before && head.offset <= r->end && head.time_ms <= r->duration_ms);
    }
    playhead_free(&head);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 1 || size - 1 < data[0])
        return 0;
    OWNED_FD index = file_of(data + 1, data[0]);
    struct recording r;
    struct err e;
    if (recording_load(&r, file_of(data + 1 + data[0], size - 1 - data[0]), index, &e)) {
        check_export(&r);
        check_seeks(&r);
        check_playback(&r);
    }
    recording_close(&r);
    return 0;
}
