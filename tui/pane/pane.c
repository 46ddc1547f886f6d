#include "tui/pane/pane.h"

#include <inttypes.h>

#include "policy/pattern/wrappers.h"
#include "policy/types/changes.h"
#include "tui/widgets/diff_view.h"
#include "util/clock.h"
#include "util/text.h"

enum {
    GAP = 3,          /* the least number of columns between the two halves of a line */
    ROOMY_ROWS = 15,  /* with this many rows, long text may wrap */
    SHARED_ROWS = 22, /* with this many rows, a whole pane fits below a view */
    LINES_MAX = 40,
    DIFF_LINES_MAX = 16,
    PROGRAM_NAME_MAX = 64
};

struct line {
    char *left, *right; /* escaped; right may be NULL */
    enum style left_style, right_style;
};

/* The lines below the title. They are collected first, because the pane grows upwards. */
struct pane {
    struct line lines[LINES_MAX];
    int count;
    int width;
    int diff_lines; /* how many there is room for */
    bool roomy;     /* the screen can spare extra rows */
    bool brief;     /* a view needs the rows, so the command and the keys are left out */
};

static void add_line(struct pane *p, enum style style, const char *text)
{
    if (p->count < LINES_MAX)
        p->lines[p->count++] = (struct line){.left = xstrdup(text), .left_style = style};
}

/* Wrap text into at most `max_lines` lines. The last gets the rest, and is cut when drawn. */
static void add_wrapped(struct pane *p, enum style style, const char *text, size_t max_lines)
{
    OWNED_STRV lines = {0};
    canvas_wrap(&lines, text, p->width);
    for (size_t i = 0; i < MIN(lines.count, max_lines); i++) {
        add_line(p, style, i + 1 == max_lines ? text : lines.items[i]);
        text += strlen(lines.items[i]);
    }
}

/* Put two texts side by side. If they do not fit and `may_stack` is set, each gets its own line. */
static void add_pair(struct pane *p, enum style left_style, const char *left,
                     enum style right_style, const char *right, bool may_stack)
{
    if (!*right || (may_stack && canvas_width(left) + GAP + canvas_width(right) > p->width)) {
        add_wrapped(p, left_style, left, p->roomy ? 2 : 1);
        if (*right)
            add_line(p, right_style, right);
        return;
    }
    add_line(p, left_style, left);
    p->lines[p->count - 1].right = xstrdup(right);
    p->lines[p->count - 1].right_style = right_style;
}

char *pane_chain(const struct question *question)
{
    const struct strv *chain = &question->subject.request.chain;
    struct buf out = {0};
    for (size_t i = chain->count; i-- > 0;) {
        OWNED char *word =
            xstrndup(chain->items[i], MIN(strcspn(chain->items[i], " "), PROGRAM_NAME_MAX));
        text_add_escaped(&out, word);
        buf_puts(&out, i ? " > " : "");
    }
    return buf_take(&out);
}

/* The first lines that a diff changes, and a line that counts them all. */
static void add_diff(struct pane *p, const char *diff)
{
    size_t added = 0, removed = 0, more = 0;
    int room = p->diff_lines;
    bool cut = false;
    for (const char *at = diff; *at;) {
        OWNED char *line = diff_take_line(&at);
        bool is_change = *line == '+' || *line == '-';
        added += *line == '+';
        removed += *line == '-';
        if (!is_change && *line != *DIFF_REMARK)
            continue;
        if (room-- <= 0) {
            more++;
            continue;
        }
        OWNED char *text = xasprintf("  %c %s", *line, line + 1);
        cut |= canvas_width(text) > p->width;
        add_line(p, is_change ? diff_line_style(*line) : STYLE_ACCENT,
                 is_change ? text : text + 2 + 2);
    }
    OWNED char *rest = xasprintf("  +%zu -%zu in all; i shows the rest", added, removed);
    if (more || cut)
        add_line(p, STYLE_STRONG, rest);
}

/* The whole command as the model wrote it, unless the caller is all of it. */
static void add_whole_command(struct pane *p, const struct question *question)
{
    OWNED char *own = wrappers_remove(&question->subject.argv);
    OWNED char *words = strv_join(&question->subject.argv, " ");
    if (!question->command || starts_with(own, question->command) ||
        streq(words, question->command) || !p->roomy)
        return;
    OWNED char *escaped = text_escaped(question->command);
    OWNED char *line = xasprintf("part of: %s", escaped);
    add_line(p, STYLE_PLAIN, line);
}

static void add_subject(struct pane *p, const struct question *question)
{
    const struct wording *wording = &question->wording;
    const char *target = question->subject.target ? question->subject.target : "";
    OWNED char *summary = text_escaped(wording->summary ? wording->summary : target);
    OWNED char *at_risk = text_escaped(wording->at_risk ? wording->at_risk : "");
    /* A command that is about to start is itself what is asked about, wrapper and all. */
    OWNED char *command = question->subject.kind == KIND_EXEC
                              ? text_command(&question->subject.argv)
                              : wrappers_show(&question->subject.argv);
    OWNED char *chain = pane_chain(question);
    add_pair(p, STYLE_STRONG, summary, STYLE_DANGER, at_risk, true);
    /* On a line of its own, a bare chain would read as more of the command. */
    bool stacked =
        p->roomy && *chain && canvas_width(command) + GAP + canvas_width(chain) > p->width;
    OWNED char *caller = xasprintf("%s%s", stacked ? "asked by: " : "", chain);
    if (question->diff && p->diff_lines)
        add_diff(p, question->diff);
    if (p->brief)
        return;
    add_pair(p, STYLE_PLAIN, command, STYLE_PLAIN, caller, p->roomy);
    add_whole_command(p, question);
}

/* Cut the middle out of a text: the end of a path says as much as its start. */
static char *shorten(const char *text, int width)
{
    if (canvas_width(text) <= width)
        return xstrdup(text);
    const char *rest = canvas_tail(text, canvas_width(text) - width / 2 + 1);
    OWNED char *head = xstrndup(text, (size_t)(rest - text));
    return xasprintf("%s…%s", head, canvas_tail(rest, width - canvas_width(head) - 1));
}

/* List the rules of a suggestion in at most `max_lines` lines. They are wrapped if they then all
 * fit. Otherwise each is shortened to one line, and the last line counts those left out. */
static void add_rules(struct pane *p, enum style style, const char *label, const char *suggestion,
                      size_t max_lines)
{
    OWNED_STRV rules = {0};
    OWNED char *copy = xstrdup(suggestion);
    for (char *rest = copy; rest && *rest;)
        strv_add_owned(&rules, text_escaped(strsep(&rest, "\n")));
    int indent = canvas_width(label), room = p->width - indent;
    OWNED_STRV lines = {0};
    for (size_t i = 0; i < rules.count && lines.count <= max_lines; i++)
        canvas_wrap(&lines, rules.items[i], room);
    const struct strv *shown = lines.count <= max_lines ? &lines : &rules;
    for (size_t i = 0; i < MIN(shown->count, max_lines); i++) {
        OWNED_BUF more = {0};
        if (i + 1 == max_lines && shown->count > max_lines)
            buf_printf(&more, " +%zu more", shown->count - max_lines);
        OWNED char *text = shorten(shown->items[i], room - (int)more.len);
        OWNED char *line = xasprintf("%-*s%s%s", indent, i ? "" : label, text, buf_str(&more));
        add_line(p, style, line);
    }
}

static const char *suggestion_at(const struct question *question, size_t index)
{
    return index < question->suggestions.count ? question->suggestions.items[index] : "";
}

static void add_rule_prompt(struct pane *p, const struct question *question,
                            const struct answer *draft)
{
    OWNED char *heading = xasprintf("Always %s in this project (%zu of %zu):",
                                    draft->result == DECISION_ALLOW ? "allow" : "deny",
                                    draft->suggestion + 1, question->suggestions.count);
    add_line(p, STYLE_PLAIN, heading);
    add_rules(p, STYLE_STRONG, "", suggestion_at(question, draft->suggestion), p->roomy ? 6 : 3);
}

/* Returns the cursor's column. */
static int add_message_prompt(struct pane *p, const struct buf *typed)
{
    static const char label[] = "Message: ";
    OWNED char *message = text_escaped(buf_str(typed));
    OWNED char *line = xasprintf("%s%s", label, canvas_tail(message, p->width - (int)sizeof label));
    add_line(p, STYLE_STRONG, line);
    return PANE_MARGIN + canvas_width(line);
}

static void add_keys(struct pane *p, const struct question *question, const char *keys)
{
    const char *suggestion = suggestion_at(question, question->default_suggestion);
    add_rules(p, STYLE_PLAIN, "s covers: ", suggestion, p->roomy ? 3 : 1);
    add_line(p, STYLE_STRONG, keys);
}

static void draw_title(const struct queue *q, const struct question *question, int row)
{
    int64_t age = (clock_steady_ms() - question->opened_ms) / 1000;
    OWNED char *title = xasprintf(
        " Approval needed%s (%zu of %zu, id %" PRId64 ", %" PRId64 " %s) ",
        subject_is_from_shell(&question->subject) ? " for your shell" : "", q->current + 1,
        q->count, question->id, age < 120 ? age : age / 60, age < 120 ? "s" : "min");
    canvas_fill(row, STYLE_ALERT, "─");
    canvas_text(row, canvas_width(title) + 2 > canvas_cols() ? 0 : 2, canvas_cols(), STYLE_ALERT,
                title);
}

/* The column in which the right halves of lines start, so that they are aligned. */
static int right_column(const struct pane *p)
{
    int left = 0, right = 0;
    for (const struct line *line = p->lines; line < p->lines + p->count; line++) {
        if (line->right) {
            left = MAX(left, canvas_width(line->left));
            right = MAX(right, canvas_width(line->right));
        }
    }
    return PANE_MARGIN + MIN(left + GAP, p->width - right);
}

/* Draw the lines and free them. A left half that is too long leaves some room for the right. */
static void draw_lines(const struct pane *p, int row)
{
    int column = right_column(p);
    for (const struct line *line = p->lines; line < p->lines + p->count; line++, row++) {
        int reserved = line->right ? MIN(canvas_width(line->right) + GAP, p->width / 3) : 0;
        if (line->right && canvas_width(line->left) + GAP + canvas_width(line->right) <= p->width)
            reserved = 0;
        int end = canvas_text(row, PANE_MARGIN, p->width - reserved, line->left_style, line->left);
        if (line->right)
            canvas_text(row, MAX(column, end + GAP), p->width, line->right_style, line->right);
        free(line->left);
        free(line->right);
    }
}

static struct pane make_pane(const struct pane_layout *layout)
{
    return (struct pane){.width = canvas_cols() - PANE_MARGIN,
                         .diff_lines = layout->below_view || layout->prompt
                                           ? 0
                                           : MAX(1, MIN(layout->bottom / 3 - 1, DIFF_LINES_MAX)),
                         .roomy = layout->bottom >= ROOMY_ROWS,
                         .brief = layout->bottom < SHARED_ROWS && layout->below_view};
}

int pane_draw_note(const struct pane_note *note, const struct pane_layout *layout)
{
    struct pane p = make_pane(layout);
    add_wrapped(&p, STYLE_STRONG, note->summary, 2);
    if (note->diff)
        add_diff(&p, note->diff);
    add_line(&p, STYLE_STRONG, note->keys);
    int top = MAX(0, layout->bottom - p.count - 1);
    canvas_fill(top, STYLE_ACCENT, "─");
    canvas_text(top, 2, canvas_cols(), STYLE_ACCENT, note->title);
    draw_lines(&p, top + 1);
    return top;
}

int pane_draw(struct queue *q, const struct pane_layout *layout, struct term_pos *cursor)
{
    const struct pane_prompt *prompt = layout->prompt;
    /* A prompt keeps showing the question that it will answer, whatever happens to the queue. */
    const struct question *question = prompt ? queue_pinned(q) : queue_current(q);
    queue_drawn(q, question, clock_steady_ms());
    if (!question && !prompt)
        return layout->bottom;

    struct pane p = make_pane(layout);
    if (!question) {
        add_line(&p, STYLE_DANGER, "That question is no longer open");
    } else {
        add_subject(&p, question);
        if (prompt && prompt->message)
            *cursor =
                (struct term_pos){layout->bottom - 1, add_message_prompt(&p, prompt->message)};
        else if (prompt)
            add_rule_prompt(&p, question, prompt->draft);
        else if (!p.brief)
            add_keys(&p, question, layout->keys);
    }
    int top = MAX(0, layout->bottom - p.count - 1);
    if (question)
        draw_title(q, question, top);
    draw_lines(&p, top + 1);
    return top;
}
