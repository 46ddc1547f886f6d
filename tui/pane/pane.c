/* The approval pane: a title, what would happen, who asks, and the keys or a prompt. */
#include <inttypes.h>

#include "tui/live/ui.h"

enum {
    MARGIN = 1,
    GAP = 3,
    ROOMY_ROWS = 15,
    SHARED_ROWS = 22, /* enough for a whole pane and a view */
    MAX_LINES = 16,
    MAX_CHAIN_WORD = 64
};

struct line {
    char *left, *right; /* inert; right may be NULL */
    enum style left_style, right_style;
};

struct pane {
    struct line lines[MAX_LINES];
    int count;
    int width;
    bool roomy; /* the screen can spare extra rows */
    bool brief; /* a view needs them more */
};

static void add_line(struct pane *p, enum style style, const char *text)
{
    if (p->count < MAX_LINES)
        p->lines[p->count++] = (struct line){.left = xstrdup(text), .left_style = style};
}

static void add_wrapped(struct pane *p, enum style style, const char *text, size_t most)
{
    OWNED_STRV lines = {0};
    canvas_wrap(&lines, text, p->width);
    for (size_t i = 0; i < MIN(lines.count, most); i++) {
        add_line(p, style, i + 1 == most ? text : lines.items[i]); /* the last shows the cut */
        text += strlen(lines.items[i]);
    }
}

/* Side by side when both fit, or when they must. */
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
            xstrndup(chain->items[i], MIN(strcspn(chain->items[i], " "), MAX_CHAIN_WORD));
        text_add_escaped(&out, word);
        buf_puts(&out, i ? " > " : "");
    }
    return buf_take(&out);
}

static void add_subject(struct pane *p, const struct question *question)
{
    const struct wording *wording = &question->wording;
    const char *target = question->subject.target ? question->subject.target : "";
    OWNED char *summary = text_escaped(wording->summary ? wording->summary : target);
    OWNED char *at_risk = text_escaped(wording->at_risk ? wording->at_risk : "");
    OWNED char *command = text_command(&question->subject.argv);
    OWNED char *chain = pane_chain(question);
    add_pair(p, STYLE_STRONG, summary, STYLE_DANGER, at_risk, true);
    /* On a line of its own, a bare chain would read as more of the command. */
    bool stacked =
        p->roomy && *chain && canvas_width(command) + GAP + canvas_width(chain) > p->width;
    OWNED char *caller = xasprintf("%s%s", stacked ? "asked by: " : "", chain);
    if (!p->brief)
        add_pair(p, STYLE_PLAIN, command, STYLE_PLAIN, caller, p->roomy);
}

/* Cut the middle out of a text: the end of a path says as much as its start. */
static char *pane_shorten(const char *text, int width)
{
    if (canvas_width(text) <= width)
        return xstrdup(text);
    const char *rest = canvas_tail(text, canvas_width(text) - width / 2 + 1);
    OWNED char *head = xstrndup(text, (size_t)(rest - text));
    return xasprintf("%s…%s", head, canvas_tail(rest, width - canvas_width(head) - 1));
}

/* An offer's rules, one under the other, in at most `most` lines. Those left out are counted. */
static void add_offer(struct pane *p, enum style style, const char *label, const char *suggestion,
                      size_t most)
{
    OWNED_STRV rules = {0};
    OWNED char *copy = xstrdup(suggestion);
    for (char *rest = copy; rest && *rest;)
        strv_add_owned(&rules, text_escaped(strsep(&rest, "\n")));
    int indent = canvas_width(label), room = p->width - indent;
    OWNED_STRV lines = {0};
    for (size_t i = 0; i < rules.count && lines.count <= most; i++)
        canvas_wrap(&lines, rules.items[i], room);
    const struct strv *shown = lines.count <= most ? &lines : &rules;
    for (size_t i = 0; i < MIN(shown->count, most); i++) {
        OWNED_BUF more = {0};
        if (i + 1 == most && shown->count > most)
            buf_printf(&more, " +%zu more", shown->count - most);
        OWNED char *text = pane_shorten(shown->items[i], room - (int)more.len);
        OWNED char *line = xasprintf("%-*s%s%s", indent, i ? "" : label, text, buf_str(&more));
        add_line(p, style, line);
    }
}

static const char *offer_at(const struct question *question, size_t index)
{
    return index < question->suggestions.count ? question->suggestions.items[index] : "";
}

static char *key_list(const char *prefix, const char *then, const char *gap, int rank)
{
    struct buf out = {0};
    buf_printf(&out, "%s%s", prefix, then);
    for (size_t i = 0; i < command_count; i++)
        if (commands[i].rank >= rank)
            buf_printf(&out, "%s%s %s", i ? gap : " ", commands[i].name, commands[i].brief);
    return buf_take(&out);
}

static void add_keys(struct pane *p, const struct tui *tui, const struct question *question)
{
    static const struct {
        const char *then, *gap;
        int rank;
    } layouts[] = {
        {" then ", "   ", RANK_USEFUL}, {" then ", "  ", RANK_USEFUL},
        {" then ", "  ", RANK_COMMON},  {" then ", "  ", RANK_VITAL},
        {" then", "  ", RANK_VITAL},
    };
    add_offer(p, STYLE_PLAIN, "s covers: ", offer_at(question, question->default_suggestion),
              p->roomy ? 3 : 1);
    for (size_t i = 0; i < COUNT(layouts); i++) {
        OWNED char *keys =
            key_list(tui->prefix_name, layouts[i].then, layouts[i].gap, layouts[i].rank);
        if (canvas_width(keys) <= p->width || i + 1 == COUNT(layouts)) {
            add_line(p, STYLE_STRONG, keys);
            return;
        }
    }
}

static void add_rule_prompt(struct pane *p, const struct tui *tui, const struct question *question)
{
    OWNED char *heading = xasprintf("Always %s in this project (%zu of %zu):",
                                    tui->draft.result == DECISION_ALLOW ? "allow" : "deny",
                                    tui->draft.suggestion + 1, question->suggestions.count);
    add_line(p, STYLE_PLAIN, heading);
    add_offer(p, STYLE_STRONG, "", offer_at(question, tui->draft.suggestion), p->roomy ? 6 : 3);
}

/* Returns the cursor's column. */
static int add_message_prompt(struct pane *p, const struct tui *tui)
{
    static const char label[] = "Message: ";
    OWNED char *message = text_escaped(buf_str(&tui->message));
    OWNED char *line = xasprintf("%s%s", label, canvas_tail(message, p->width - (int)sizeof label));
    add_line(p, STYLE_STRONG, line);
    return MARGIN + canvas_width(line);
}

static void draw_title(const struct tui *tui, const struct question *question, int row)
{
    int64_t age = (clock_steady_ms() - question->opened_ms) / 1000;
    OWNED char *title = xasprintf(" Approval needed (%zu of %zu, id %" PRId64 ", %" PRId64 " %s) ",
                                  tui->queue.current + 1, tui->queue.count, question->id,
                                  age < 120 ? age : age / 60, age < 120 ? "s" : "min");
    canvas_fill(row, STYLE_ALERT, "─");
    canvas_text(row, canvas_width(title) + 2 > canvas_cols() ? 0 : 2, canvas_cols(), STYLE_ALERT,
                title);
}

/* Right halves start in one column where they can. */
static int right_column(const struct pane *p)
{
    int left = 0, right = 0;
    for (const struct line *line = p->lines; line < p->lines + p->count; line++) {
        if (line->right) {
            left = MAX(left, canvas_width(line->left));
            right = MAX(right, canvas_width(line->right));
        }
    }
    return MARGIN + MIN(left + GAP, p->width - right);
}

static void draw_lines(const struct pane *p, int row)
{
    int column = right_column(p);
    for (const struct line *line = p->lines; line < p->lines + p->count; line++, row++) {
        int kept = line->right ? MIN(canvas_width(line->right) + GAP, p->width / 3) : 0;
        if (line->right && canvas_width(line->left) + GAP + canvas_width(line->right) <= p->width)
            kept = 0;
        int end = canvas_text(row, MARGIN, p->width - kept, line->left_style, line->left);
        if (line->right)
            canvas_text(row, MAX(column, end + GAP), p->width, line->right_style, line->right);
        free(line->left);
        free(line->right);
    }
}

int pane_draw(struct tui *tui, int bottom, struct term_pos *cursor)
{
    bool prompting = tui->view == &view_rule || tui->view == &view_message;
    const struct question *question =
        prompting ? queue_find(&tui->queue, tui->aim.id) : queue_current(&tui->queue);
    queue_drawn(&tui->queue, question, clock_steady_ms());
    if (!question && !prompting)
        return bottom;

    struct pane p = {.width = canvas_cols() - MARGIN, .roomy = bottom >= ROOMY_ROWS};
    p.brief = bottom < SHARED_ROWS && tui->view && tui->view->draw;
    if (!question) {
        add_line(&p, STYLE_DANGER, "That question is no longer open");
    } else {
        add_subject(&p, question);
        if (tui->view == &view_message)
            *cursor = (struct term_pos){bottom - 1, add_message_prompt(&p, tui)};
        else if (prompting)
            add_rule_prompt(&p, tui, question);
        else if (!p.brief)
            add_keys(&p, tui, question);
    }
    int top = MAX(0, bottom - p.count - 1);
    if (question)
        draw_title(tui, question, top);
    draw_lines(&p, top + 1);
    return top;
}
