#include "supervisor/review/screen_text.h"

#include "supervisor/review/build_output.h"
#include "util/path.h"
#include "util/text.h"

#define SCREEN_BYTES_MAX (2U << 20)

static void add_name(struct buf *text, const struct path_change *change, const char *workspace)
{
    text_add_escaped(text, path_shortened(change->path, workspace));
    buf_puts(text, S_ISDIR(change->now.mode ? change->now.mode : change->before.mode) ? "/" : "");
}

static void add_remark(struct buf *text, const char *remark)
{
    buf_puts(text, DIFF_REMARK);
    text_add_escaped(text, remark);
    buf_putc(text, '\n');
}

char *screen_text_remark(const char *text)
{
    struct buf remark = {0};
    add_remark(&remark, text);
    return buf_take(&remark);
}

static void cut(struct buf *text, const char *remark)
{
    size_t end = text->len < SCREEN_BYTES_MAX ? text->len : SCREEN_BYTES_MAX;
    while ((text->data[end] & 0xc0) == 0x80) /* a continuation byte */
        end--;
    buf_truncate(text, end);
    buf_putc(text, '\n');
    add_remark(text, remark);
}

struct diff_text {
    struct buf *text;
    const char *workspace;
};

static bool add_change(void *arg, const struct path_change *change, const char *remark,
                       const struct git_patch *patch)
{
    const struct diff_text *diff = arg;
    struct buf *text = diff->text;
    unsigned was = (unsigned)change->before.mode, is = (unsigned)change->now.mode;
    buf_puts(text, DIFF_HEADING);
    add_name(text, change, diff->workspace);
    buf_puts(text, !was ? " (new)\n" : !is ? " (deleted)\n" : "\n");
    if (was && is && was != is)
        buf_printf(text, DIFF_REMARK "mode %o, was %o\n", is, was);
    if (remark)
        add_remark(text, remark);
    buf_puts(text, buf_str(&patch->hunks));
    return text->len <= SCREEN_BYTES_MAX;
}

char *screen_text_diff(struct git *git, const struct undo_plan *plan, const char *workspace,
                       const char *home, bool several)
{
    struct build_output output = {0};
    struct buf text = {0};
    bool sums_up = several && build_output_start(&output, git, workspace, home, &(struct err){0});
    OWNED bool *wanted = xcalloc(plan->count + 1, sizeof *wanted);
    for (size_t i = 0; i < plan->count; i++) {
        wanted[i] = !several || diff_is_listed(plan, &plan->changes[i]);
        if (wanted[i] && sums_up && build_output_holds(&output, &plan->changes[i])) {
            build_output_count(&output, &plan->changes[i]);
            wanted[i] = false;
        }
    }
    if (!diff_compare(git, plan, wanted, add_change, &(struct diff_text){&text, workspace}))
        cut(&text, "No more is shown here; `agentsup diff` prints it all");
    OWNED char *build = build_output_take_line(&output);
    build_output_free(&output);
    if (build) {
        buf_puts(&text, DIFF_HEADING "Build output\n");
        add_remark(&text, build);
    }
    if (!text.len)
        add_remark(&text, "No files differ");
    return buf_take(&text);
}

char *screen_text_plan(const struct undo_plan *plan, const char *workspace, bool done)
{
    struct buf text = {0};
    bool force_helps = false;
    if (plan->leaves_refs && !done)
        add_remark(&text, "git's branches, HEAD and index stay as they are, unless g is pressed");
    for (size_t i = 0; i < plan->unreachable.count; i++) {
        OWNED char *line =
            xasprintf("skip %s: its folder cannot be entered", plan->unreachable.items[i]);
        add_remark(&text, line);
    }
    /* What is skipped comes first, so that a long list cannot hide it. */
    for (int skipped = 1; skipped >= 0; skipped--) {
        for (const struct path_change *change = plan->changes;
             change < plan->changes + plan->count && text.len <= SCREEN_BYTES_MAX; change++) {
            if (change->by_git || (change->skip != NULL) != skipped)
                continue;
            buf_puts(&text, change->skip           ? DIFF_HEADING "skip "
                            : !change->before.mode ? "-remove  "
                            : change->now.mode     ? " revert  "
                                                   : "+restore ");
            add_name(&text, change, workspace);
            buf_printf(&text, "%s%s\n", skipped ? ": " : "", skipped ? change->skip : "");
            force_helps |= skipped && !starts_with(change->skip, UNDO_NO_COPY);
        }
        if (skipped && force_helps && !done)
            add_remark(&text, "f also puts back what has changed since, and keeps that version");
    }
    if (text.len > SCREEN_BYTES_MAX)
        cut(&text, "and more");
    if (!plan->undoable && !plan->skipped)
        add_remark(&text, "No files differ");
    return buf_take(&text);
}
