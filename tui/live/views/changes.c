/* tui/live/views/changes.c - the view of the files that the run has changed so far. */
#include <stdio.h>

#include "tui/live/views/views.h"

enum {
    COUNTS_COLS = 16,
    BAR_COLS = 20,
    NAME_COLS_MIN = 30
};

static struct {
    struct changes all;
    bool known;
    size_t most; /* lines that one file has changed */
    int name_cols;
    struct pager_list list;
} changes;

static const struct changed_file *selection(void)
{
    const struct changes *all = &changes.all;
    return all->count ? &all->files[MIN((size_t)changes.list.selected, all->count - 1)] : NULL;
}

/* The selection stays on its file, whatever the agent adds above it. */
void changes_set(struct changes *fresh)
{
    OWNED char *selected = xstrdup(selection() ? selection()->path : "");
    changes_free(&changes.all);
    changes.known = fresh;
    if (!fresh)
        return;
    changes.all = *fresh;
    *fresh = (struct changes){0};
    changes.most = 1;
    changes.name_cols = changes.list.selected = 0;
    for (size_t i = 0; i < changes.all.count; i++) {
        const struct changed_file *file = &changes.all.files[i];
        changes.most = MAX(changes.most, file->added + file->removed);
        changes.list.selected += strcmp(file->path, selected) < 0;
    }
}

const struct changes *changes_get(void)
{
    return changes.known ? &changes.all : NULL;
}

void changes_add_summary(struct buf *line)
{
    const struct changes *all = &changes.all;
    if (all->count)
        buf_printf(line, "%zu file%s +%zu -%zu  ", all->count, all->count == 1 ? "" : "s",
                   all->added, all->removed);
}

/* The list leaves one row for the title, and one for the build output. */
static int page_rows(const struct screen *s)
{
    return s->rows - 1 - (changes.all.build != NULL);
}

static int draw_marks(int row, int col, size_t lines, enum style style, const char *mark)
{
    size_t count =
        changes.most <= BAR_COLS ? lines : (lines * BAR_COLS + changes.most - 1) / changes.most;
    for (size_t i = 0; i < count; i++)
        col = canvas_text(row, col, 1, style, mark);
    return col;
}

static void draw_file(const struct screen *s, const struct changed_file *file, int row,
                      bool selected)
{
    enum style added = selected ? STYLE_BAR : STYLE_ADDED,
               removed = selected ? STYLE_BAR : STYLE_REMOVED;
    enum style plain = selected ? STYLE_BAR : STYLE_PLAIN;
    bool has_bar = canvas_cols() >= 4 + NAME_COLS_MIN + COUNTS_COLS + BAR_COLS;
    int room =
        MIN(changes.name_cols, canvas_cols() - 5 - COUNTS_COLS - (has_bar ? BAR_COLS + 1 : 0));
    int col = 4 + room;
    OWNED char *name = pager_path(file->path, s->workspace);
    char text[32];
    if (selected)
        canvas_fill(row, STYLE_BAR, " ");
    canvas_text(row, 1, 1,
                file->mark == 'A'   ? added
                : file->mark == 'D' ? removed
                                    : plain,
                (char[]){file->mark, 0});
    bool cut = canvas_width(name) > room;
    canvas_text(row, canvas_text(row, 3, 1, plain, cut ? "…" : ""), room, plain,
                canvas_tail(name, room - cut));
    if (file->remark) {
        canvas_text(row, col + 2, canvas_cols(), selected ? STYLE_BAR : STYLE_FAINT, file->remark);
        return;
    }
    (void)snprintf(text, sizeof text, "+%zu", file->added);
    canvas_text(row, col + 7 - (int)strlen(text), COUNTS_COLS, added, file->added ? text : "");
    (void)snprintf(text, sizeof text, "-%zu", file->removed);
    canvas_text(row, col + 14 - (int)strlen(text), COUNTS_COLS, removed, file->removed ? text : "");
    if (has_bar)
        draw_marks(row, draw_marks(row, col + COUNTS_COLS, file->added, added, "+"), file->removed,
                   removed, "-");
}

static void draw(const struct screen *s)
{
    const struct changes *all = &changes.all;
    struct pager_list *list = &changes.list;
    OWNED_BUF title = {0};
    buf_puts(&title, !changes.known ? "Looking for changes…"
                     : all->count   ? "Changes: "
                                    : "No changes so far");
    changes_add_summary(&title);
    OWNED char *failure = all->failure ? text_escaped(all->failure) : NULL;
    canvas_text(0, 1, canvas_cols(), failure ? STYLE_DANGER : STYLE_STRONG,
                failure ? failure : title.data);
    pager_clamp(list, (int)all->count, page_rows(s));
    int end = MIN((int)all->count, list->top + page_rows(s));
    for (int i = list->top; i < end; i++) {
        OWNED char *name = pager_path(all->files[i].path, s->workspace);
        changes.name_cols = MAX(changes.name_cols, MAX(canvas_width(name), NAME_COLS_MIN));
    }
    for (int i = list->top; i < end; i++)
        draw_file(s, &all->files[i], 1 + i - list->top, i == list->selected);
    if (all->build && page_rows(s) >= 0) {
        OWNED char *escaped = text_escaped(all->build);
        OWNED char *line = xasprintf("Build output, %s", escaped);
        canvas_text(1 + MAX(0, end - list->top), 3, canvas_cols(), STYLE_FAINT, line);
    }
}

static char *position(const struct screen *s)
{
    (void)s;
    return changes.all.count ? xasprintf("%d of %zu", changes.list.selected + 1, changes.all.count)
                             : xstrdup("");
}

static void take_key(struct screen *s, uint32_t key)
{
    const struct changed_file *file = selection();
    struct change_choice choice = {.path = file && key != 'a' ? file->path : NULL};
    if (file && (key == KEYS_ENTER || key == 'a'))
        diff_open(s, "Changes since the start", &choice, NULL);
    else if (file && key == 'r')
        going_back_open(s, &choice);
    else
        screen_navigate(s, key, page_rows(s), &changes.list.selected);
}

static const struct view view = {"q close  ↑↓ select  Enter diff  a all diffs  r take back",
                                 take_key, .draw = draw, .position = position};

void changes_open(struct screen *s)
{
    changes.list = (struct pager_list){0};
    screen_toggle(s, &view);
    s->flash_until_ms = 0;
    if (s->view)
        s->work->list_changes(s->work->arg);
}
