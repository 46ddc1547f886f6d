/* tui/live/views/views.h - the entry points of the views, each named after its file. The help is
 * in commands.c, beside the table that it lists.
 * To add a view, write a file with a struct view and a function that shows it, declare that
 * function here, and give it a row in commands.c.
 * A process has one screen, so each view keeps its state in static variables in its own file. The
 * function that opens the view resets that state, and frees what it held from last time. */
#pragma once

#include "tui/live/views/screen.h"

void details_open(struct screen *s);
void links_open(struct screen *s);

void scrollback_open(struct screen *s);
void scrollback_open_search(struct screen *s);
/* The scrollback as the wheel opens it: typing closes it and goes to the agent. */
void scrollback_open_by_wheel(struct screen *s);

/* Complete an answer to the pinned question: choose the rule to remember, or type a message. */
void prompts_rule(struct screen *s, struct answer answer);
void prompts_message(struct screen *s, struct answer answer);

void decisions_open(struct screen *s);
/* Replace the list with a copy of this one, which is oldest first. */
void decisions_set(const struct recent_decision *list, size_t count);

void ports_open(struct screen *s);
/* Fetch the list of ports without opening the view. */
void ports_load(const struct screen *s);
/* Append the published ports for the status line, as in "ports: 3000 8080  ", if there are any. */
void ports_add_summary(struct buf *line);
