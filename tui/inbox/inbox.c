#include "tui/inbox/inbox.h"

#include <signal.h>
#include <utlist.h>

#include "util/path.h"

enum {
    STATE_COLS = 10,
    NAME_COLS_MAX = 40,
    PAN_COLS = 20,
    PANE_ROWS = 5, /* of a question with no diff, on a low screen */
    PANE_DIFF_ROWS = 2,
};

struct inbox_run *inbox_find_asker(const struct inbox *inbox, int64_t id)
{
    struct inbox_run *run = inbox->runs;
    while (run && !queue_find(&run->questions, id))
        run = run->next;
    return run;
}

static void choose(struct inbox *inbox, struct screen *s, struct inbox_run *run)
{
    if (run == inbox->chosen)
        return;
    inbox->chosen = run;
    s->first_col = 0;
    if (run)
        run->drawn = false;
    inbox->chose(inbox->arg);
}

static int place_of_chosen(const struct inbox *inbox)
{
    int place = 0;
    for (const struct inbox_run *run = inbox->runs; run && run != inbox->chosen; run = run->next)
        place++;
    return place;
}

/* ---- Drawing ---- */

static const char *why_no_picture(const struct inbox_run *run)
{
    if (!run)
        return "No session is running. One that starts will appear here.";
    switch (run->state.activity) {
    case RUN_OLDER:
        return "An older agentsup started this run, so only its questions are known here.";
    case RUN_SUSPENDED:
        return "This run is suspended, or does not respond.";
    default:
        return run->state.has_screen || run->state.activity == RUN_STARTING
                   ? ""
                   : "This run has no screen: its output goes to a pipe or a file.";
    }
}

static void load_picture(struct inbox *inbox)
{
    struct inbox_run *run = inbox->chosen;
    bool has_picture = run && run->picture;
    if (has_picture && run->drawn)
        return;
    OWNED_STRV lines = {0};
    canvas_wrap(&lines, why_no_picture(run), canvas_cols() - 1);
    OWNED char *words = strv_join(&lines, "\r\n");
    const char *text = has_picture ? run->picture : words;
    term_write(inbox->term, "\033c", 2);
    term_resize(inbox->term, has_picture ? run->rows : canvas_rows(),
                has_picture ? run->cols : canvas_cols());
    term_write(inbox->term, text, strlen(text));
    if (run)
        run->drawn = true;
}

/* Such as "shop:fix-cart". The project's key is its main work tree, or its git folder. */
static char *name_of(const struct inbox_run *run)
{
    OWNED char *folder =
        streq(path_base(run->project), ".git") ? path_parent(run->project) : xstrdup(run->project);
    const char *branch = run->state.branch;
    OWNED char *name =
        xasprintf("%s%s%s", path_base(folder), branch ? ":" : "", branch ? branch : "");
    return text_escaped(name);
}

static char *changes_of(const struct inbox_run *run)
{
    const struct run_state *state = &run->state;
    if (!state->files)
        return xstrdup("");
    return xasprintf("%zu file%s +%zu -%zu", state->files, state->files == 1 ? "" : "s",
                     state->added, state->removed);
}

static const char *state_of(const struct inbox_run *run)
{
    static const char *const words[] = {[RUN_STARTING] = "starting",
                                        [RUN_WORKING] = "working",
                                        [RUN_IDLE] = "idle",
                                        [RUN_SUSPENDED] = "stopped",
                                        [RUN_OLDER] = "running"};
    return run->questions.count && run->state.activity != RUN_SUSPENDED
               ? "asking"
               : words[run->state.activity];
}

struct columns {
    int name, changes;
};

/* The name gives way to the changes, and keeps its end, which tells branches apart. */
static struct columns measure(const struct inbox *inbox)
{
    struct columns widths = {0};
    for (const struct inbox_run *run = inbox->runs; run; run = run->next) {
        OWNED char *name = name_of(run);
        OWNED char *changes = changes_of(run);
        widths.name = MAX(widths.name, canvas_width(name));
        widths.changes = MAX(widths.changes, canvas_width(changes));
    }
    int room = canvas_cols() - STATE_COLS - 1;
    widths.name = MIN(widths.name, MIN(NAME_COLS_MAX, MAX(room / 2, room - widths.changes - 1)));
    return widths;
}

static void draw_run(const struct inbox_run *run, bool chosen, struct columns widths, int row)
{
    enum style style = chosen ? STYLE_STRONG : STYLE_PLAIN;
    OWNED char *name = name_of(run);
    OWNED char *changes = changes_of(run);
    OWNED char *rest = xasprintf("%s  %s", run->session, run->command);
    OWNED char *escaped = text_escaped(rest);
    int col = STATE_COLS + 1, cut = canvas_width(name) > widths.name;
    canvas_text(row, 0, 2, style, chosen ? ">" : "");
    canvas_text(row, 2, STATE_COLS, run->questions.count ? STYLE_DANGER : style, state_of(run));
    canvas_text(row, col, 2, style, cut ? "…" : "");
    canvas_text(row, col + cut, canvas_cols(), style, canvas_tail(name, widths.name - cut));
    col += widths.name + 1 + (canvas_cols() > 2 * NAME_COLS_MAX - 1);
    canvas_text(row, col, canvas_cols(), style, changes);
    col += widths.changes + (widths.changes ? 2 : 0);
    if (canvas_cols() - col > (int)strlen(run->session))
        canvas_text(row, col, canvas_cols(), STYLE_FAINT, escaped);
}

static void draw_heading(const struct inbox *inbox, int count, int row)
{
    OWNED_BUF title = {0};
    int asking = 0;
    for (const struct inbox_run *run = inbox->runs; run; run = run->next)
        asking += run->questions.count > 0;
    buf_printf(&title, " %d run%s", count, count == 1 ? "" : "s");
    if (asking)
        buf_printf(&title, ", %d asking", asking);
    if (inbox->chosen && inbox->chosen->state.files && inbox->chosen->state.names) {
        buf_puts(&title, " ── changed here: ");
        text_add_escaped(&title, inbox->chosen->state.names);
    }
    buf_putc(&title, ' ');
    canvas_fill(row, STYLE_ACCENT, "─");
    canvas_text(row, 2, canvas_cols(), STYLE_ACCENT, title.data);
}

/* Below a view, only the chosen run is listed. On a low screen the heading gives way to a question,
 * and then the list does. */
static int draw(void *arg, struct screen *s, int bottom)
{
    struct inbox *inbox = arg;
    const struct question *question =
        s->view && s->view->prompt ? queue_pinned(&s->queue) : queue_current(&s->queue);
    choose(inbox, s,
           question        ? inbox_find_asker(inbox, question->id)
           : inbox->chosen ? inbox->chosen
                           : inbox->runs);
    load_picture(inbox);
    int count = 0;
    const struct inbox_run *run;
    LL_COUNT(inbox->runs, run, count);
    int rows = MIN(count, screen_is_covered(s) ? 1 : MAX(1, bottom / (question ? 4 : 2)));
    int room = question && !screen_is_covered(s)
                   ? bottom - PANE_ROWS - (question->diff ? PANE_DIFF_ROWS : 0)
                   : bottom;
    rows = MAX(0, MIN(rows, room));
    struct pager_list list = {inbox->top, place_of_chosen(inbox)};
    pager_clamp(&list, count, MAX(1, rows));
    inbox->top = list.top;
    struct columns widths = measure(inbox);
    int place = 0;
    for (run = inbox->runs; run; run = run->next, place++)
        if (place >= list.top && place < list.top + rows)
            draw_run(run, run == inbox->chosen, widths, bottom - rows + place - list.top);
    if (screen_is_covered(s) || rows >= room)
        return bottom - rows;
    draw_heading(inbox, count, bottom - rows - 1);
    return MAX(0, bottom - rows - 1);
}

/* ---- Keys ---- */

static void move(struct inbox *inbox, struct screen *s, int step)
{
    struct inbox_run *run = inbox->runs;
    for (int place = place_of_chosen(inbox) + step; place > 0 && run && run->next; place--)
        run = run->next;
    if (run == inbox->chosen)
        return;
    choose(inbox, s, run);
    queue_choose(&s->queue, run && run->questions.count ? run->questions.items[0]->id : 0);
}

static void take_key(void *arg, struct screen *s, uint32_t key)
{
    struct inbox *inbox = arg;
    int step = pager_step(key, MAX(1, canvas_rows() / 4));
    s->changed = true;
    if (key == 'q' || key == (KEYS_CTRL | 'c')) {
        inbox->quit(inbox->arg);
    } else if (key == (KEYS_CTRL | 'z')) {
        tui_suspend(inbox->tui);
        kill(0, SIGTSTP);
        tui_resume(inbox->tui);
    } else if (key == KEYS_TAB) {
        queue_next(&s->queue);
    } else if (key == KEYS_LEFT || key == KEYS_RIGHT) {
        int wanted = s->first_col + (key == KEYS_LEFT ? -PAN_COLS : PAN_COLS);
        s->first_col = MAX(0, MIN(wanted, term_cols(s->term) - canvas_cols()));
    } else if (step) {
        move(inbox, s, step);
    } else if (key < KEYS_UP && key > ' ' && queue_current(&s->queue)) {
        OWNED char *text = xasprintf("To answer, press %s first", s->prefix_name);
        screen_flash(s, text);
    }
}

bool inbox_open(struct inbox *inbox, struct tui_config config, struct err *e)
{
    inbox->list = (struct run_list){"↑↓ run  ←→ pan  q quit", inbox, take_key, draw};
    inbox->term = term_new(1, 1, NULL, NULL);
    config.runs = &inbox->list;
    config.pty.term = inbox->term;
    config.workspace = config.network = "";
    inbox->tui = tui_open(&config, e);
    return inbox->tui;
}

void inbox_close(struct inbox *inbox)
{
    if (inbox->tui)
        tui_close(TAKE(inbox->tui));
    if (inbox->term)
        term_free(TAKE(inbox->term));
}
