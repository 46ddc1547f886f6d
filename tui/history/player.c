#include "tui/history/player.h"

#include "policy/types/decision.h"
#include "tui/record/playhead.h"
#include "tui/tty/canvas.h"
#include "tui/tty/viewer.h"
#include "tui/widgets/pager.h"
#include "util/clock.h"

enum {
    FRAME_MS = 17,
    IDLE_MS_MAX = 2000,
    ANSWER_SHOWN_MS = 3000,
    NORMAL_SPEED = 4, /* speeds are in quarters */
    SPEED_MAX = 64 * NORMAL_SPEED
};

struct player {
    const char *name;
    struct recording recording;
    struct playhead head;
    bool paused, showing_help, keep_idle;
    int speed;
    int64_t ticked_ms;      /* the real time at which the playhead last advanced */
    int pan_rows, pan_cols; /* how far the person has moved a screen that does not fit */
    const char *remark;     /* shown in the bar until the next key */
};

/* ---- Keys ---- */

static void toggle_pause(struct player *p, int unused)
{
    (void)unused;
    p->paused = !p->paused && !p->head.ended;
    if (p->head.ended)
        playhead_seek(&p->head, 0, 0);
}

static void toggle_idle(struct player *p, int unused)
{
    (void)unused;
    p->keep_idle = !p->keep_idle;
    p->remark = p->keep_idle ? "idle time is played" : "idle time is skipped";
}

static void change_speed(struct player *p, int direction)
{
    p->speed = direction > 0 ? MIN(p->speed * 2, SPEED_MAX) : MAX(p->speed / 2, 1);
}

static void seek_seconds(struct player *p, int seconds)
{
    playhead_seek(&p->head, p->head.time_ms + (int64_t)seconds * 1000, INT64_MAX);
}

static void seek_tenths(struct player *p, int tenths)
{
    playhead_seek(&p->head, p->recording.duration_ms * tenths / 10, tenths ? INT64_MAX : 0);
}

/* Pause at the next or the previous question or answer, skipping one that the playhead is on. */
static void seek_decision(struct player *p, int direction)
{
    const struct recording *r = &p->recording;
    struct record record = {0};
    p->remark = direction > 0 ? "no later decision" : "no earlier decision";
    for (size_t i = 0; i < r->count && p->remark; i++) {
        const struct record_entry *entry = &r->entries[direction > 0 ? i : r->count - 1 - i];
        bool ahead = entry->offset >= p->head.offset;
        if ((entry->type != RECORD_ASKED && entry->type != RECORD_ANSWERED) ||
            ahead != (direction > 0) || !recording_read(r, entry->offset, &record) ||
            (record.next == p->head.offset && entry->time_ms == p->head.time_ms))
            continue;
        playhead_seek(&p->head, INT64_MAX, entry->offset);
        p->paused = true;
        p->remark = NULL;
    }
    buf_free(&record.payload);
}

static void pan_rows(struct player *p, int rows)
{
    p->pan_rows += rows;
}

static void pan_cols(struct player *p, int cols)
{
    p->pan_cols += cols;
}

static void show_keys(struct player *p, int unused)
{
    (void)unused;
    p->showing_help = true;
}

static const struct {
    uint32_t key;
    int amount;
    void (*run)(struct player *p, int amount);
    const char *names, *help; /* NULL if an earlier row's help covers this key too */
} player_keys[] = {
    {' ', 0, toggle_pause, "Space", "pause or play; at the end, play again"},
    {'n', 1, seek_decision, "n p", "next or previous question or answer"},
    {'p', -1, seek_decision, NULL, NULL},
    {KEYS_LEFT, -5, seek_seconds, "Left Right", "back or on by 5 seconds"},
    {KEYS_RIGHT, 5, seek_seconds, NULL, NULL},
    {KEYS_PAGE_UP, -60, seek_seconds, "PgUp PgDn", "back or on by a minute"},
    {KEYS_PAGE_DOWN, 60, seek_seconds, NULL, NULL},
    {KEYS_HOME, 0, seek_tenths, "Home End 0-9", "the start, the end, or so many tenths in"},
    {KEYS_END, 10, seek_tenths, NULL, NULL},
    {'g', 0, seek_tenths, NULL, NULL},
    {'G', 10, seek_tenths, NULL, NULL},
    {'+', 1, change_speed, "+ -", "faster or slower"},
    {'=', 1, change_speed, NULL, NULL},
    {'-', -1, change_speed, NULL, NULL},
    {'i', 0, toggle_idle, "i", "play idle time, or skip it again"},
    {'h', -20, pan_cols, "h j k l", "move about a screen that is larger than this one"},
    {'l', 20, pan_cols, NULL, NULL},
    {'j', 5, pan_rows, NULL, NULL},
    {'k', -5, pan_rows, NULL, NULL},
    {KEYS_DOWN, 5, pan_rows, NULL, NULL},
    {KEYS_UP, -5, pan_rows, NULL, NULL},
    {'?', 0, show_keys, "?", "this list"},
    {'q', 0, NULL, "q Esc", "leave"}, /* take_key handles these */
};

/* Returns false if the player is to close. */
static bool take_key(struct player *p, uint32_t key)
{
    if (key == VIEWER_REDRAW)
        return true;
    bool was_helping = p->showing_help;
    p->showing_help = false;
    p->remark = NULL;
    if (was_helping)
        return key != VIEWER_GONE;
    if (key >= '0' && key <= '9')
        seek_tenths(p, (int)(key - '0'));
    for (size_t i = 0; i < COUNT(player_keys); i++)
        if (player_keys[i].key == key && player_keys[i].run)
            player_keys[i].run(p, player_keys[i].amount);
    return key != 'q' && key != KEYS_ESCAPE && key != (KEYS_CTRL | 'c') && key != VIEWER_GONE;
}

/* ---- Drawing ---- */

static void draw_keys(void)
{
    for (int i = 0, row = 1; i < (int)COUNT(player_keys); i++) {
        if (!player_keys[i].names)
            continue;
        canvas_text(row, 2, 14, STYLE_STRONG, player_keys[i].names);
        canvas_text(row++, 16, canvas_cols(), STYLE_PLAIN, player_keys[i].help);
    }
}

/* The mark to show: the latest question until it is answered, and then the answer for a moment. */
static const struct record_entry *current_mark(const struct player *p)
{
    for (size_t i = p->recording.count; i-- > 0;) {
        const struct record_entry *entry = &p->recording.entries[i];
        if (!record_is_mark(entry->type) || entry->offset >= p->head.offset)
            continue;
        bool stale = p->head.time_ms > entry->time_ms + ANSWER_SHOWN_MS ||
                     (p->head.ended && p->recording.last_type != RECORD_ANSWERED);
        return entry->type == RECORD_ANSWERED && stale ? NULL : entry;
    }
    return NULL;
}

/* A count takes a moment, so a player that is paused on the question shows its result. */
static void take_count(const struct recording *r, const struct record_entry *entry,
                       struct record_mark *mark)
{
    while (streq(mark->at_risk, WORDING_COUNTING) && ++entry < r->entries + r->count) {
        struct record_mark later;
        if (entry->type != RECORD_REWORDED || !recording_read_mark(r, entry->offset, &later))
            continue;
        if (later.id == mark->id) {
            struct record_mark old = *mark;
            *mark = later;
            later = old;
        }
        record_mark_free(&later);
    }
}

/* Draw the current mark upwards from the row above `bottom`. Returns the first row that it took. */
static int draw_mark(const struct player *p, int bottom)
{
    const struct record_entry *entry = current_mark(p);
    struct record_mark mark;
    if (!entry || !recording_read_mark(&p->recording, entry->offset, &mark))
        return bottom;
    if (p->paused)
        take_count(&p->recording, entry, &mark);
    int row = bottom, width = canvas_cols() - 2;
    if (*mark.command)
        canvas_text(--row, 1, width, STYLE_PLAIN, mark.command);
    if (*mark.at_risk)
        canvas_text(--row, 1, width, STYLE_DANGER, mark.at_risk);
    canvas_text(--row, 1, width, STYLE_STRONG, mark.summary);
    OWNED char *title = xasprintf(" %s ", mark.heading);
    canvas_fill(--row, STYLE_PLAIN, "─");
    canvas_text(row, 2, width, entry->type == RECORD_ANSWERED ? STYLE_BAR : STYLE_ALERT, title);
    record_mark_free(&mark);
    return MAX(row, 0);
}

/* Draw the recorded screen. Rows that do not fit are cut from the top, where the oldest text is.
 * Returns where the cursor falls on the canvas. */
static struct term_pos draw_recorded(struct player *p, int height)
{
    const struct term *t = p->head.term;
    struct term_pos cursor = term_cursor(t);
    int unpanned = pager_first_row(t, height);
    int first = MAX(0, MIN(unpanned + p->pan_rows, term_rows(t) - height));
    p->pan_rows = first - unpanned;
    p->pan_cols = MAX(0, MIN(p->pan_cols, term_cols(t) - canvas_cols()));
    canvas_term(t, first, height, p->pan_cols);
    return (struct term_pos){cursor.row - first, cursor.col - p->pan_cols};
}

static const char *player_state(const struct player *p)
{
    if (!p->head.ended)
        return p->paused ? "paused" : "playing";
    if (p->recording.last_type == RECORD_END)
        return "end";
    return p->recording.last_type == RECORD_FULL ? "end (size cap)" : "end (unfinished)";
}

static void add_clock(struct buf *out, int64_t ms)
{
    long long seconds = ms / 1000;
    buf_printf(out, "%lld:%02lld:%02lld", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

static void draw_bar(const struct player *p, int row)
{
    const struct term *t = p->head.term;
    OWNED_BUF left = {0};
    buf_printf(&left, "%s  ", player_state(p));
    add_clock(&left, p->head.time_ms);
    buf_puts(&left, " / ");
    add_clock(&left, p->recording.duration_ms);
    buf_printf(&left, "  %gx", (double)p->speed / NORMAL_SPEED);
    if (p->remark)
        buf_printf(&left, "  %s", p->remark);
    else if (term_rows(t) > row || term_cols(t) > canvas_cols())
        buf_printf(&left, "  %dx%d: hjkl move", term_cols(t), term_rows(t));
    int room = canvas_cols() - canvas_bar(row, STYLE_BAR, left.data) - 3;
    OWNED char *full = xasprintf("replay %s  Space pause  n p decisions  ? keys  q quit", p->name);
    const char *right = canvas_width(full) <= room ? full : "? keys  q quit";
    if (canvas_width(right) <= room)
        canvas_text(row, canvas_cols() - canvas_width(right) - 1, room + 1, STYLE_BAR, right);
}

static void draw_player(struct player *p)
{
    int bar = canvas_rows() - 1, height = 0;
    struct term_pos cursor = {-1, 0};
    canvas_begin();
    if (p->showing_help) {
        draw_keys();
    } else {
        height = draw_mark(p, bar);
        cursor = draw_recorded(p, height);
    }
    draw_bar(p, bar);
    bool visible = term_modes(p->head.term)->cursor_visible && cursor.row >= 0 &&
                   cursor.row < height && cursor.col >= 0 && cursor.col < canvas_cols();
    canvas_end(visible ? &cursor : NULL);
}

/* ---- Time ---- */

static bool is_playing(const struct player *p)
{
    return !p->paused && !p->showing_help && !p->head.ended;
}

/* Play what has come due, for one frame's time at most, so that keys stay quick in a flood. */
static void play_due(struct player *p)
{
    struct playhead *head = &p->head;
    int64_t now = clock_steady_ms();
    int64_t due = head->time_ms + (now - p->ticked_ms) * p->speed / NORMAL_SPEED;
    while (!head->ended && head->next.time_ms <= due) {
        bool mark = record_is_mark(head->next.type);
        playhead_step(head);
        if (mark || clock_steady_ms() > now + FRAME_MS)
            due = head->time_ms - 1; /* stop here: every mark gets a frame of its own */
    }
    if (!head->ended)
        head->time_ms = MAX(head->time_ms, due);
    p->ticked_ms = now;
}

/* How long to wait before the next frame. This also skips the rest of a silence in the recording
 * once it has lasted IDLE_MS_MAX. */
static int time_to_wait(struct player *p)
{
    struct playhead *head = &p->head;
    if (!p->keep_idle && head->time_ms >= head->last_ms + IDLE_MS_MAX)
        head->time_ms = MAX(head->time_ms, head->next.time_ms);
    int64_t wait = (head->next.time_ms - head->time_ms) * NORMAL_SPEED / p->speed;
    int64_t spent = clock_steady_ms() - p->ticked_ms;
    return (int)MAX(0, MAX(FRAME_MS, MIN(wait, 500)) - spent);
}

static void run_player(struct player *p)
{
    uint32_t key = VIEWER_REDRAW;
    do {
        draw_player(p);
        if (is_playing(p)) {
            key = viewer_key(time_to_wait(p));
            play_due(p);
        } else {
            key = viewer_key(-1);
            p->ticked_ms = clock_steady_ms();
        }
    } while (take_key(p, key));
}

/* ---- Entry ---- */

/* The offset of the mark at which a question was asked, or 0. */
static int64_t find_question(const struct recording *r, int64_t id)
{
    for (size_t i = 0; i < r->count; i++) {
        struct record_mark mark;
        if (r->entries[i].type != RECORD_ASKED ||
            !recording_read_mark(r, r->entries[i].offset, &mark))
            continue;
        record_mark_free(&mark);
        if (mark.id == id)
            return r->entries[i].offset;
    }
    return 0;
}

static bool open_player(struct player *p, const char *state_dir, const char *name, struct err *e)
{
    *p = (struct player){.name = name, .speed = NORMAL_SPEED, .ticked_ms = clock_steady_ms()};
    p->head.recording = &p->recording;
    return recording_open(&p->recording, state_dir, name, e);
}

static void close_player(struct player *p)
{
    playhead_free(&p->head);
    recording_close(&p->recording);
}

bool player_show(const char *state_dir, const char *session_name, int64_t id, int64_t time_ms,
                 struct err *e)
{
    __attribute__((cleanup(close_player))) struct player p;
    if (!open_player(&p, state_dir, session_name, e))
        return false;
    int64_t offset = find_question(&p.recording, id);
    if (offset)
        playhead_seek(&p.head, INT64_MAX, offset);
    else
        playhead_seek(&p.head, time_ms - p.recording.started_ms, INT64_MAX);
    p.paused = true;
    run_player(&p);
    return true;
}

bool player_play(const char *state_dir, const char *session_name, struct err *e)
{
    __attribute__((cleanup(close_player))) struct player p;
    if (!open_player(&p, state_dir, session_name, e))
        return false;
    if (!viewer_open(e))
        return err_wrap(e, "replay (`agentsup export` writes a file instead)");
    playhead_seek(&p.head, 0, 0);
    run_player(&p);
    viewer_close();
    return true;
}
