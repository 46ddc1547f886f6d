/* tui/widgets/diff_view.h - draw a diff, as policy/types/changes.h describes it, in colour.
 * Promises: a long line is wrapped, never cut, so nothing in it is out of reach. */
#pragma once

#include "tui/tty/canvas.h"

/* Start from {0}. */
struct diff_view {
    char *text;
    struct strv rows; /* as diff_rows_add makes them */
    int cols;         /* the width for which they were made */
    int top;          /* the first row in sight */
};

/* Copies the text, and scrolls to its start. NULL frees all that the view holds. */
void diff_view_set(struct diff_view *view, const char *text);
/* Draw a title in row 0, and `page` rows below it. */
void diff_view_draw(struct diff_view *view, const char *title, int page);

/* Append the rows that the text takes on the canvas. Each begins with a character that is not
 * drawn, and chooses its style as the first of a line of the text does. */
void diff_rows_add(struct strv *rows, const char *text);
/* *top is first brought into range. */
void diff_rows_draw(const char *title, const struct strv *rows, int page, int *top);

enum style diff_line_style(char first);
/* A line of the text with its tabs as spaces, for the caller to free. *at moves to the next line.
 */
char *diff_take_line(const char **at);
