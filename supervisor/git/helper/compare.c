/* supervisor/git/helper/compare.c - make the hunks of a unified diff from two texts. */
#include "supervisor/git/helper/helper.h"

/* The name of the enclosing function, which libgit2 puts after the second @@, is left out. */
static int add_hunk(const git_diff_delta *delta, const git_diff_hunk *hunk, void *hunks)
{
    (void)delta;
    const char *end = strstr(hunk->header + 2, "@@");
    buf_printf(hunks, "%.*s@@\n", end ? (int)(end - hunk->header) : 0, hunk->header);
    return 0;
}

static int add_line(const git_diff_delta *delta, const git_diff_hunk *hunk,
                    const git_diff_line *line, void *hunks)
{
    (void)delta, (void)hunk;
    if (strchr(" +-", line->origin))
        buf_putc(hunks, line->origin);
    buf_add(hunks, line->content, line->content_len);
    return 0;
}

bool compare_texts(size_t size, struct buf *hunks)
{
    OWNED_BUF texts = {0};
    git_diff_options options = {.version = GIT_DIFF_OPTIONS_VERSION,
                                .flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC,
                                .context_lines = 3};
    if (!wire_receive_raw(WIRE_SOCKET, size, &texts))
        return false;
    for (const char *before = texts.data, *after; before < texts.data + size;
         before = after + strlen(after) + 1) {
        after = before + strlen(before) + 1;
        if (git_diff_buffers(before, strlen(before), NULL, after, strlen(after), NULL, &options,
                             NULL, NULL, add_hunk, add_line, hunks) < 0)
            return false;
        buf_putc(hunks, '\0');
    }
    return true;
}
