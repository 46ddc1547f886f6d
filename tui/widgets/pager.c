#include "tui/widgets/pager.h"

#include <time.h>

#include "tui/tty/canvas.h"
#include "tui/tty/keys.h"
#include "util/path.h"

int pager_step(uint32_t key, int page)
{
    const struct {
        uint32_t key, letter;
        int step;
    } moves[] = {
        {KEYS_UP, 'k', -1},          {KEYS_DOWN, 'j', 1},          {KEYS_PAGE_UP, 'b', -page},
        {KEYS_PAGE_DOWN, ' ', page}, {KEYS_HOME, 'g', -PAGER_FAR}, {KEYS_END, 'G', PAGER_FAR},
    };
    for (size_t i = 0; i < COUNT(moves); i++)
        if (key == moves[i].key || key == moves[i].letter)
            return moves[i].step;
    return 0;
}

void pager_add_field(struct strv *lines, int indent, const char *label, const char *text)
{
    OWNED char *escaped = text_escaped(text);
    OWNED_STRV wrapped = {0};
    canvas_wrap(&wrapped, escaped, canvas_cols() - indent - 1);
    for (size_t i = 0; i < wrapped.count; i++, label = "") {
        int padding = MAX(0, indent - canvas_width(label));
        strv_add_owned(lines, xasprintf("%s%*s%s", label, padding, "", wrapped.items[i]));
    }
}

int pager_draw_title(const char *title, int count, int page, int *top)
{
    *top = MAX(0, MIN(*top, count - page));
    int shown = MIN(page, count - *top);
    OWNED char *place =
        shown < count ? xasprintf(" (%d-%d of %d)", *top + 1, *top + shown, count) : xstrdup("");
    int col = canvas_text(0, 1, canvas_cols() - 1 - canvas_width(place), STYLE_STRONG, title);
    canvas_text(0, col, canvas_cols(), STYLE_STRONG, place);
    return shown;
}

void pager_draw_text(const char *title, const struct strv *lines, int page, int *top)
{
    int shown = pager_draw_title(title, (int)lines->count, page, top);
    for (int i = 0; lines->items && i < shown; i++)
        canvas_text(1 + i, 1, canvas_cols(), STYLE_PLAIN, lines->items[*top + i]);
}

void pager_clamp(struct pager_list *list, int count, int page)
{
    list->selected = MAX(0, MIN(list->selected, count - 1));
    list->top = MIN(list->top, MAX(0, count - page));
    list->top = MAX(MIN(list->top, list->selected), list->selected - MAX(1, page) + 1);
}

void pager_draw_list(struct pager_list *list, int count, int page,
                     void (*describe)(int index, struct buf *line))
{
    pager_clamp(list, count, page);
    for (int i = list->top, row = 1; i < count && row <= page; i++, row++) {
        OWNED_BUF line = {0};
        describe(i, &line);
        canvas_bar(row, i == list->selected ? STYLE_BAR : STYLE_PLAIN, buf_str(&line));
    }
}

struct short_text pager_clock(int64_t time_ms)
{
    struct short_text clock = {""};
    struct tm parts;
    if (localtime_r(&(time_t){time_ms / 1000}, &parts))
        strftime(clock.text, sizeof clock.text, "%H:%M:%S", &parts);
    return clock;
}

char *pager_path(const char *path, const char *workspace)
{
    return text_escaped(path_shortened(path, workspace));
}

int pager_first_row(const struct term *t, int height)
{
    int cursor = term_cursor(t).row, last = term_rows(t) - 1;
    while (last > cursor && term_row(t, last)->used == 0)
        last--;
    return MAX(0, last + 1 - height);
}
