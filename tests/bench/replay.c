/* How long opening and seeking take in an eight-hour recording, against playing it through. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "tui/record/playhead.h"
#include "tui/record/recorder.h"
#include "util/path.h"

enum {
    HOUR_MS = 3600 * 1000,
    FRAME_MS = 100,
    SEEKS = 50
};

static int64_t pretend_ms;

static int64_t pretend_clock(void)
{
    return pretend_ms;
}

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void give_up(void *arg, const char *text)
{
    (void)arg;
    say("%s", text);
    exit(1);
}

/* An agent that never rests: it adds a line and redraws its prompt ten times a second. */
static void write_recording(const char *folder, int64_t duration_ms)
{
    struct err e;
    struct recorder_config config = {folder,        50,      160, RECORD_MAX_FILE,
                                     pretend_clock, give_up, NULL};
    pretend_ms = 0;
    struct recorder *r = recorder_start(&config, &e);
    if (!r)
        give_up(NULL, e.text);
    struct term *t = term_new(config.rows, config.cols, NULL, NULL);
    for (; pretend_ms < duration_ms; pretend_ms += FRAME_MS) {
        OWNED_BUF frame = {0};
        buf_printf(&frame, "\033[2A\r\033[J\033[32m+\033[m %0120lld\r\n", (long long)pretend_ms);
        buf_printf(&frame, "\033[2m%0150d\033[m\r\n\033[1mWorking\033[m\r\n> ", 0);
        term_write(t, frame.data, frame.len);
        recorder_output(r, t, frame.data, frame.len);
    }
    recorder_finish(r);
    term_free(t);
}

/* Seconds to open it and get so far in, by seeking or by playing every record. */
static double time_reaching(const char *state_dir, int64_t time_ms, bool seek)
{
    double start = seconds_now();
    struct recording r;
    struct err e;
    if (!recording_open(&r, state_dir, "bench", &e))
        give_up(NULL, e.text);
    struct playhead head = {.recording = &r};
    playhead_seek(&head, seek ? time_ms : 0, INT64_MAX);
    while (!head.ended && head.next.time_ms <= time_ms)
        playhead_step(&head);
    playhead_free(&head);
    recording_close(&r);
    return seconds_now() - start;
}

/* Returns the mean seek. */
static double measure(const char *state_dir, const char *label, int64_t duration_ms)
{
    OWNED char *folder = record_folder(state_dir, "bench"), *parent = path_parent(folder);
    OWNED char *file = path_join(folder, "recording"), *index = xasprintf("%s.index", file);
    write_recording(folder, duration_ms);
    double whole = time_reaching(state_dir, duration_ms, false), mean = 0;
    for (int i = 1; i <= SEEKS; i++)
        mean += time_reaching(state_dir, duration_ms * i / SEEKS, true) / SEEKS;
    printf("%-10s  play through %7.1f ms  open and seek %5.1f ms  ratio %.0f\n", label, whole * 1e3,
           mean * 1e3, whole / mean);
    unlink(file);
    unlink(index);
    rmdir(folder);
    rmdir(parent);
    return mean;
}

int main(void)
{
    char state_dir[] = "/tmp/agentsup-bench-XXXXXX";
    if (!mkdtemp(state_dir))
        give_up(NULL, "cannot create a folder in /tmp");
    double brief = measure(state_dir, "10 minutes", HOUR_MS / 6);
    double lengthy = measure(state_dir, "8 hours", (int64_t)HOUR_MS * 8);
    printf("a seek in 8 hours takes %.1f times one in 10 minutes\n", lengthy / brief);
    rmdir(state_dir);
    return 0;
}
