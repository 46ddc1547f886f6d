#include "supervisor/undo/changes/diff.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "policy/decide.h"
#include "policy/tables/table.h"
#include "util/fd.h"
#include "util/text.h"

#define FILE_BYTES_MAX (8U << 20)
#define PATCH_BYTES_MAX (64U << 20)
#define REF_BYTES_MAX 256

USE_TABLE(diff_programs);
USE_TABLE(build_files);

/* One side of a comparison that is no regular file: a line for a symlink, and otherwise nothing. */
static int open_description(const char *link_text)
{
    OWNED char *line = link_text ? xasprintf("symlink to %s\n", link_text) : xstrdup("");
    OWNED_FD fd = memfd_create("side", MFD_CLOEXEC);
    return fd >= 0 && fd_write_all(fd, line, strlen(line)) ? fd_take(&fd) : -1;
}

/* diff(1) reaches both files through our descriptors, so it resolves no path of the agent's. */
static bool run_diff(int before, int now, struct buf *output, struct err *e)
{
    /* The user's PATH is not searched, because it may lead into the workspace. */
    const char *program = NULL;
    TABLE_EACH (row, table_diff_programs)
        if (!program && access(row->cells[0], X_OK) == 0)
            program = row->cells[0];
    OWNED_FD out = memfd_create("patch", MFD_CLOEXEC);
    OWNED char *a = xasprintf("/proc/%d/fd/%d", getpid(), before);
    OWNED char *b = xasprintf("/proc/%d/fd/%d", getpid(), now);
    char *argv[] = {"diff", "-u", a, b, NULL}, *no_variables[] = {NULL};
    if (!program)
        return err_set(e, 0, "the patch needs diff; install diffutils, or use --summary");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    pid_t pid = 0;
    int status = 0, error = posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
    error = error ? error : posix_spawn(&pid, program, &actions, NULL, argv, no_variables);
    posix_spawn_file_actions_destroy(&actions);
    if (error || waitpid(pid, &status, 0) < 0 || lseek(out, 0, SEEK_SET) < 0 ||
        !fd_read_all(out, PATCH_BYTES_MAX, output))
        return err_set(e, error ? error : errno, "run %s", program);
    return (WIFEXITED(status) && WEXITSTATUS(status) < 2) || err_set(e, 0, "%s failed", program);
}

/* Tabs and line ends are not escaped, so that a patch of ordinary text still applies. */
static void add_escaped_lines(struct buf *patch, const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\t\n"), kept = strspn(text + length, "\t\n");
        OWNED char *piece = xstrndup(text, length);
        text_add_escaped(patch, piece);
        buf_add(patch, text + length, kept);
        text += length + kept;
    }
}

bool diff_add_patch(struct buf *patch, const struct selection *selection,
                    const struct path_change *change, struct err *e)
{
    uint64_t was = change->before.mode, is = change->now.mode;
    OWNED char *name = text_escaped(selection_path(selection, change));
    OWNED char *link_text = S_ISLNK(is) ? file_read_link(change->path) : NULL;
    OWNED_FD before = S_ISREG(was) ? undo_plan_open_before(&selection->plan, change)
                                   : open_description(S_ISLNK(was) ? change->source : NULL);
    OWNED_FD now =
        S_ISREG(is) ? file_open(change->path, O_RDONLY | O_NONBLOCK) : open_description(link_text);
    if (before < 0 || now < 0 || change->before.size > FILE_BYTES_MAX ||
        change->now.size > FILE_BYTES_MAX) {
        buf_printf(patch, "\nNot compared, as it is unreadable or over %u MiB: %s\n",
                   FILE_BYTES_MAX >> 20, name);
        return true;
    }
    OWNED_BUF output = {0};
    if (!run_diff(before, now, &output, e))
        return false;
    /* diff's own header names our descriptors, so it is replaced. */
    const char *hunks = strstr(buf_str(&output), "\n@@");
    if (hunks) {
        buf_printf(patch, "\n--- %s%s\n", was ? "a/" : "/dev/null", was ? name : "");
        buf_printf(patch, "+++ %s%s", is ? "b/" : "/dev/null", is ? name : "");
        add_escaped_lines(patch, hunks);
    } else if (output.len) {
        buf_printf(patch, "\nBinary file %s differs\n", name);
    }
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
        add_escaped_lines(&escaped, buf_str(&text));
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
            say("session %s left no change in %s; this is what it holds now", selection->name,
                path);
    }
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
