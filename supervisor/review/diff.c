#include "supervisor/review/diff.h"

#include <fcntl.h>

#include "policy/decide.h"
#include "policy/tables/table.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

#define FILE_BYTES_MAX (8U << 20)
/* The helper gets about this much at once, since waking it costs more than comparing a small file.
 */
#define BATCH_BYTES (1U << 20)
#define BATCH_FILES 256
#define REF_BYTES_MAX 256

USE_TABLE(build_files);

const char diff_is_binary[] = "binary";
const char diff_is_unreadable[] = "unreadable or over 8 MiB";
const char diff_was_not_kept[] = UNDO_NO_COPY;
const char diff_has_failed[] = "could not be compared";

struct git *diff_open_git(int *root)
{
    *root = open("/", O_PATH | O_CLOEXEC);
    struct git *git = git_open(*root, NULL);
    git_add_tree(git, "/");
    return git;
}

/* A symlink reads as a line that describes it, and what else is no regular file as nothing. */
static bool read_side(const struct file_state *state, int fd, const char *link, struct buf *text)
{
    OWNED_FD owned = fd;
    if (S_ISLNK(state->mode) && link)
        buf_printf(text, "symlink to %s\n", link);
    return !S_ISREG(state->mode) || (owned >= 0 && state->size <= FILE_BYTES_MAX &&
                                     fd_read_all(owned, FILE_BYTES_MAX, text));
}

/* Add both texts of the change, or return why not. */
static const char *read_texts(const struct undo_plan *plan, const struct path_change *change,
                              struct strv *texts)
{
    uint64_t was = change->before.mode, is = change->now.mode;
    OWNED_BUF before = {0};
    OWNED_BUF now = {0};
    OWNED char *link = S_ISLNK(is) ? path_change_link_now(change) : NULL;
    if (change->skip &&
        (starts_with(change->skip, UNDO_NO_COPY) || streq(change->skip, UNDO_OUTLINED)))
        return diff_was_not_kept;
    if (!read_side(&change->before, S_ISREG(was) ? undo_plan_open_before(plan, change) : -1,
                   change->source, &before) ||
        !read_side(&change->now, S_ISREG(is) ? undo_plan_open_now(plan, change) : -1, link, &now))
        return diff_is_unreadable;
    if (before.len == now.len && memcmp(buf_str(&before), buf_str(&now), now.len) == 0) {
        buf_truncate(&before, 0);
        buf_truncate(&now, 0);
    }
    if (strlen(buf_str(&before)) < before.len || strlen(buf_str(&now)) < now.len)
        return diff_is_binary;
    strv_add(texts, buf_str(&before));
    strv_add(texts, buf_str(&now));
    return NULL;
}

/* *next is the index of the first change to look at, and moves past the last. */
static bool compare_batch(struct git *git, const struct undo_plan *plan, const bool *wanted,
                          size_t *next, diff_fn *each, void *arg)
{
    struct {
        const struct path_change *change;
        const char *remark;
    } items[BATCH_FILES];
    struct git_patch patches[BATCH_FILES + 1] = {0}, *patch = patches;
    OWNED_STRV texts = {0};
    size_t count = 0;
    for (uint64_t bytes = 0; *next < plan->count && count < BATCH_FILES && bytes < BATCH_BYTES;
         ++*next) {
        if (!wanted[*next])
            continue;
        const struct path_change *change = items[count].change = &plan->changes[*next];
        items[count++].remark = read_texts(plan, change, &texts);
        bytes += change->before.size + change->now.size;
    }
    const char *failure =
        !texts.count || git_compare(git, &texts, patches) ? NULL : diff_has_failed;
    bool goes_on = true;
    for (size_t i = 0; i < count && goes_on; i++)
        goes_on = items[i].remark
                      ? each(arg, items[i].change, items[i].remark, &patches[BATCH_FILES])
                      : each(arg, items[i].change, failure, patch++);
    for (size_t i = 0; i < count; i++)
        git_patch_free(&patches[i]);
    return goes_on;
}

bool diff_compare(struct git *git, const struct undo_plan *plan, const bool *wanted, diff_fn *each,
                  void *arg)
{
    for (size_t next = 0; next < plan->count;)
        if (!compare_batch(git, plan, wanted, &next, each, arg))
            return false;
    return true;
}

bool diff_is_listed(const struct undo_plan *plan, const struct path_change *change)
{
    uint64_t was = change->before.mode, is = change->now.mode;
    if (change->by_git || strstr(change->path, "/.git/objects/"))
        return false;
    if (!S_ISDIR(was | is) || (was && is))
        return true;
    for (const struct path_change *next = change + 1;
         next < plan->changes + plan->count && starts_with(next->path, change->path); next++)
        if (path_below(next->path, change->path))
            return false;
    return true;
}

static bool write_content(int from, int out, struct err *e)
{
    OWNED_BUF text = {0};
    if (isatty(out)) {
        OWNED_BUF escaped = {0};
        if (!fd_read_all(from, FILE_BYTES_MAX, &text) || strlen(buf_str(&text)) < text.len)
            return err_set(e, 0, "it is binary or over %u MiB; send it to a file with >",
                           FILE_BYTES_MAX >> 20);
        text_add_escaped_lines(&escaped, buf_str(&text));
        return fd_write_all(out, buf_str(&escaped), escaped.len) ||
               err_set(e, errno, "write it out");
    }
    char block[1 << 16];
    ssize_t length;
    while ((length = read(from, block, sizeof block)) > 0)
        if (!fd_write_all(out, block, (size_t)length))
            return err_set(e, errno, "write it out");
    return length == 0 || err_set(e, errno, "read the copy");
}

bool diff_write_before(const struct selection *selection, const char *path, int out, struct err *e)
{
    struct path_change unchanged = {.source = (char *)path};
    const struct path_change *change = undo_plan_find(&selection->plan, path);
    if (selection->plan.folder < 0)
        return err_set(e, 0, "session %s changed no files, or its copies were pruned",
                       selection->name);
    if (!change) {
        change = &unchanged;
        if (file_state_at(path, &unchanged.before) && S_ISREG(unchanged.before.mode))
            say("session %s left no %schange in %s; this is what it holds now", selection->name,
                selection->step ? "later " : "", path);
    }
    if (!change->before.mode && selection->step)
        return err_set(e, 0, "there was no %s after step %u", path, selection->step);
    if (!change->before.mode)
        return err_set(e, 0, "there was no %s before session %s", path, selection->name);
    if (S_ISLNK(change->before.mode) && change != &unchanged)
        return err_set(e, 0, "%s was a symlink to %s", path, change->source);
    if (!S_ISREG(change->before.mode))
        return err_set(e, 0, "%s was no regular file; `agentsup diff --summary` lists the files",
                       path);
    OWNED_FD from = undo_plan_open_before(&selection->plan, change);
    if (from < 0 || (change->skip && starts_with(change->skip, UNDO_NO_COPY)))
        return err_set(e, 0, "cannot show %s: %s", path,
                       change->skip ? change->skip : strerror(errno));
    return write_content(from, out, e);
}

bool diff_add_host_rules(struct policy *rules, struct err *e)
{
    bool added = policy_add_builtin(rules, true, e);
    TABLE_EACH (row, table_build_files)
        added = added && policy_add_text(rules, LAYER_BUILTIN, "diff", row->cells[0],
                                         strlen(row->cells[0]), e);
    return added;
}

bool diff_may_run_on_host(const struct policy *rules, const struct path_change *change)
{
    struct request request = {KIND_WRITE, change->path, .known = FACTS_ALL};
    uint64_t mode = change->now.mode;
    if (!mode || S_ISDIR(mode))
        return false;
    bool executable = S_ISREG(mode) && (mode & 0111) && !strstr(change->path, "/node_modules/");
    return executable || policy_decide(rules, NULL, &request).verdict != VERDICT_ALLOW;
}

char *diff_ref_command(const struct selection *selection, const struct path_change *change)
{
    const char *ref = strstr(change->path, "/refs/heads/");
    ref = ref ? ref : strstr(change->path, "/refs/tags/");
    if (!change->by_git || !ref || strstr(change->path, "/logs/refs/") ||
        !S_ISREG(change->now.mode | change->before.mode))
        return NULL;

    OWNED_BUF commit = {0};
    OWNED_FD before = change->before.mode ? undo_plan_open_before(&selection->plan, change) : -1;
    bool readable = before >= 0 && fd_read_all(before, REF_BYTES_MAX, &commit);
    int digits = readable ? (int)strspn(buf_str(&commit), "0123456789abcdef") : 0;
    const char *inside = strstr(change->path, "/.git/");
    OWNED char *top = inside ? xstrndup(change->path, (size_t)(inside - change->path)) : NULL;
    OWNED_BUF line = {0};
    buf_puts(&line, "git");
    if (top && !streq(top, selection->workspace)) {
        buf_puts(&line, " -C ");
        text_add_quoted(&line, top);
    }
    buf_puts(&line, digits ? " update-ref " : " reflog ");
    text_add_quoted(&line, ref + 1);
    buf_printf(&line, digits ? " %.*s" : "%.*s   # it is new, or was packed", digits,
               buf_str(&commit));
    return buf_take(&line);
}
