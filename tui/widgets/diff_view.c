#include "tui/widgets/diff_view.h"

#include "policy/types/changes.h"
#include "tui/widgets/pager.h"

enum {
    NUMBER_COLS = 5,
    NARROW_COLS = 60 /* below this there is no room for line numbers */
};

enum style diff_line_style(char first)
{
    return first == '+'                             ? STYLE_ADDED
           : first == '-'                           ? STYLE_REMOVED
           : first == '@'                           ? STYLE_ACCENT
           : first == *DIFF_HEADING                 ? STYLE_STRONG
           : first == '\\' || first == *DIFF_REMARK ? STYLE_FAINT
                                                    : STYLE_PLAIN;
}

char *diff_take_line(const char **at)
{
    OWNED_BUF line = {0};
    for (const char *next = *at;; next++) {
        size_t length = strcspn(next, "\t\n");
        buf_add(&line, next, length);
        next += length;
        if (*next != '\t') {
            *at = next + (*next == '\n');
            return buf_take(&line);
        }
        buf_puts(&line, "    ");
    }
}

/* `number` is that of the line in the new file, or 0. */
static void add_line(struct strv *rows, const char *line, long number)
{
    bool is_text = strchr(" +-", *line);
    int gutter = is_text && canvas_cols() >= NARROW_COLS ? NUMBER_COLS + 1 : 0;
    OWNED_STRV pieces = {0};
    canvas_wrap(&pieces, line + (is_text || !strchr("@\\", *line)),
                canvas_cols() - 1 - gutter - 2 * is_text);
    for (size_t i = 0; i < pieces.count; i++) {
        struct buf row = {0};
        buf_putc(&row, *line);
        if (gutter && number && !i)
            buf_printf(&row, "%*ld ", NUMBER_COLS, number % 100000);
        else
            buf_printf(&row, "%*s", gutter, "");
        if (is_text)
            buf_printf(&row, "%c%s", *line, i ? "↪" : " ");
        buf_puts(&row, pieces.items[i]);
        strv_add_owned(rows, buf_take(&row));
    }
}

void diff_rows_add(struct strv *rows, const char *text)
{
    long number = 0;
    for (const char *at = text; *at;) {
        OWNED char *line = diff_take_line(&at);
        const char *start = *line == '@' ? strchr(line, '+') : NULL;
        if (start)
            number = strtol(start, NULL, 10) % 100000000;
        if (*line == *DIFF_HEADING && rows->count)
            strv_add(rows, " ");
        if (*line)
            add_line(rows, line, number && (*line == '+' || *line == ' ') ? number++ : 0);
    }
}

void diff_rows_draw(const char *title, const struct strv *rows, int page, int *top)
{
    int shown = pager_draw_title(title, (int)rows->count, page, top);
    for (int i = 0; rows->items && i < shown; i++) {
        const char *row = rows->items[*top + i];
        canvas_text(1 + i, 1, canvas_cols(), diff_line_style(*row), row + 1);
    }
}

void diff_view_set(struct diff_view *view, const char *text)
{
    free(view->text);
    strv_free(&view->rows);
    *view = (struct diff_view){.text = xstrdup(text)};
}

void diff_view_draw(struct diff_view *view, const char *title, int page)
{
    if (view->text && view->cols != canvas_cols()) {
        strv_free(&view->rows);
        diff_rows_add(&view->rows, view->text);
        view->cols = canvas_cols();
    }
    diff_rows_draw(title, &view->rows, page, &view->top);
}
