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

void changes_open(struct screen *s);
/* Takes the contents over. NULL frees what the view holds. */
void changes_set(struct changes *fresh);
const struct changes *changes_get(void); /* NULL until the first have been set */
/* Append the counts for the status line, as in "3 files +12 -4  ", if anything has changed. */
void changes_add_summary(struct buf *line);

void timeline_open(struct screen *s);
/* Call this after changes_set. */
void timeline_refresh(void);
void timeline_note(struct moment moment);
void timeline_note_answer(uint64_t ticket, enum decision_result result);
void timeline_set_running(const struct moments *running);
void timeline_clear(void);

/* Show a diff in place of the open view, to which closing it returns. The title is escaped. With no
 * `text`, the session is asked for that of `choice`. */
void diff_open(struct screen *s, const char *title, const struct change_choice *choice,
               const char *text);
void diff_set(const char *text);

/* Hold the agent, show what going back would do, and ask. */
void going_back_open(struct screen *s, const struct change_choice *choice);
void going_back_set_plan(const char *text, bool has_work);

/* The files that were written after the person allowed them unseen, which the pane shows one by
 * one. */
void written_add(const struct screen *s, const char *path, uint64_t ticket, const char *diff);
const struct pane_note *written_note(void); /* or NULL */
/* These three are about the file that is shown. The first is false if there is none. */
bool written_open(struct screen *s);
void written_take_back(struct screen *s);
void written_dismiss(struct screen *s);

/* Ask for a path to share, or accept the offer that share_offer has made. */
void share_open(struct screen *s);
/* If the paste is the path of a file that may be copied in, hold it and offer that. */
bool share_offer(struct screen *s, const char *paste);

/* Act on what the agent has asked of the terminal since the last call. */
void requests_serve(struct screen *s, enum verdict clipboard);
void requests_copy(struct screen *s);
/* Ask the terminal to set its clipboard. */
void requests_set_clipboard(const char *text);
