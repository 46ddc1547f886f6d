/* supervisor/cli/cmd_diff.c - `agentsup diff`: a summary, then a patch made by diff(1). */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "policy/decide.h"
#include "policy/policy.h"
#include "supervisor/undo/changes/selection.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

#define FILE_MAX (8U << 20)
#define PATCH_MAX (64U << 20)
#define SYSTEM_PATH "/usr/bin:/bin:/run/current-system/sw/bin"

struct diff {
    struct changes changes;
    const char *json, *summary;
    struct policy *builtin;
};

/* Besides what the built-in policy protects: files that an ordinary build or install obeys. */
static const char build_files[] =
    "ask write "
    "**/{GNUmakefile,makefile,Makefile,Makefile.am,configure,configure.ac,CMakeLists.txt}\n"
    "ask write **/{package.json,.npmrc,setup.py,pyproject.toml,conftest.py,build.rs,Rakefile}\n"
    "ask write **/{Dockerfile,justfile,.gitattributes,.cargo/config.toml,*.mk,*.gradle{,.kts}}\n"
    "ask write .github/workflows/*|.gitlab-ci.yml\n"
    "allow write **/{node_modules,site-packages}/**\n";

static const char *change_of(const struct step *step)
{
    return !step->then.mode ? "added" : !step->now.mode ? "deleted" : "changed";
}

static bool runs_on_host(const struct diff *diff, const struct step *step)
{
    struct request request = {KIND_WRITE, step->path, .known = FACTS_ALL};
    if (!step->now.mode || S_ISDIR(step->now.mode))
        return false;
    bool script =
        S_ISREG(step->now.mode) && (step->now.mode & 0111) && !strstr(step->path, "/node_modules/");
    return script || policy_decide(diff->builtin, NULL, &request).verdict != VERDICT_ALLOW;
}

static void print_summary(const struct diff *diff, const struct step *step)
{
    bool folder = S_ISDIR(step->now.mode ? step->now.mode : step->then.mode);
    if (diff->json) {
        output_json(json_pack("{so ss sb sb so}", "path", output_json_string(step->path), "change",
                              change_of(step), "folder", folder, "runs_on_host",
                              runs_on_host(diff, step), "note", output_json_string(step->skip)));
        return;
    }
    printf("  %-8s ", change_of(step));
    output_escaped("", changes_name(&diff->changes, step), folder ? "/" : "");
    if (step->now.mode && step->then.mode && step->now.mode != step->then.mode)
        printf("  (mode %o, was %o)", (unsigned)step->now.mode, (unsigned)step->then.mode);
    if (step->skip)
        printf("  (%s)", step->skip);
    puts(runs_on_host(diff, step) ? "  <- may run on the host later" : "");
}

/* One side of a comparison: a file's content, a symlink's target, or nothing. */
static int open_side(const struct steps *steps, const struct step *step, bool then)
{
    uint64_t mode = then ? step->then.mode : step->now.mode;
    if (S_ISREG(mode))
        return then ? step_open_then(steps, step) : undo_open(step->path, O_RDONLY | O_NONBLOCK);
    OWNED char *target = !S_ISLNK(mode) ? NULL
                         : then         ? xstrdup(step->source)
                                        : undo_read_link(step->path);
    OWNED char *line = target ? xasprintf("symlink to %s\n", target) : xstrdup("");
    OWNED_FD fd = memfd_create("side", MFD_CLOEXEC);
    return fd >= 0 && fd_write_all(fd, line, strlen(line)) ? fd_take(&fd) : -1;
}

/* Never by the user's PATH, which may lead into the workspace. */
static char *find_diff(void)
{
    char folders[] = SYSTEM_PATH, *rest = NULL;
    for (char *folder = strtok_r(folders, ":", &rest); folder;
         folder = strtok_r(NULL, ":", &rest)) {
        OWNED char *path = path_join(folder, "diff");
        if (access(path, X_OK) == 0)
            return TAKE(path);
    }
    return NULL;
}

static bool compare(int then, int now, struct buf *hunks, struct err *e)
{
    OWNED char *program = find_diff();
    OWNED_FD out = memfd_create("patch", MFD_CLOEXEC);
    OWNED char *a = xasprintf("/proc/%d/fd/%d", getpid(), then);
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
        !fd_read_all(out, PATCH_MAX, hunks))
        return err_set(e, error ? error : errno, "run %s", program);
    return (WIFEXITED(status) && WEXITSTATUS(status) < 2) || err_set(e, 0, "%s failed", program);
}

/* Tabs and line ends stay, so that the patch of ordinary text applies. */
static void print_inert(char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\t\n");
        char end = text[length];
        text[length] = '\0';
        OWNED char *inert = text_escaped(text);
        fputs(inert, stdout);
        if (end)
            putchar(end);
        text += length + (end != '\0');
    }
}

static bool print_patch(const struct changes *changes, const struct step *step, struct err *e)
{
    OWNED char *name = text_escaped(changes_name(changes, step));
    OWNED_BUF patch = {0};
    OWNED_FD then = open_side(&changes->steps, step, true);
    OWNED_FD now = open_side(&changes->steps, step, false);
    if (then < 0 || now < 0 || step->then.size > FILE_MAX || step->now.size > FILE_MAX) {
        printf("\nNot compared, as it is unreadable or over %u MiB: %s\n", FILE_MAX >> 20, name);
        return true;
    }
    if (!compare(then, now, &patch, e))
        return false;
    char *hunks = patch.len ? strstr(patch.data, "\n@@") : NULL;
    if (hunks) {
        printf("\n--- %s%s\n", step->then.mode ? "a/" : "/dev/null", step->then.mode ? name : "");
        printf("+++ %s%s", step->now.mode ? "b/" : "/dev/null", step->now.mode ? name : "");
        print_inert(hunks);
    } else if (patch.len) {
        printf("\nBinary file %s differs\n", name);
    }
    return true;
}

static bool show_diff(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct diff *diff = arg;
    const struct steps *steps = &diff->changes.steps;
    if (!changes_load(&diff->changes, db, project, e))
        return false;
    diff->builtin = policy_new(diff->changes.workspace, project->home);
    if (!policy_add_builtin(diff->builtin, true, e) ||
        !policy_add_text(diff->builtin, LAYER_BUILTIN, "diff", build_files, strlen(build_files), e))
        return false;

    size_t count = 0;
    if (!diff->json)
        output_escaped("", diff->changes.heading, "\n");
    for (size_t i = 0; i < steps->count; i++)
        if (!steps->items[i].by_git && ++count)
            print_summary(diff, &steps->items[i]);
    if (diff->json)
        return true;
    if (!count)
        puts("No files differ.");
    changes_print_refs(&diff->changes);
    for (size_t i = 0; i < steps->count && !diff->summary; i++) {
        const struct step *step = &steps->items[i];
        bool in_git = strstr(step->path, "/.git/objects/") != NULL;
        if (!step->by_git && !step->skip && !in_git && !print_patch(&diff->changes, step, e))
            return false;
    }
    return true;
}

int cli_diff(int argc, char **argv)
{
    struct diff diff = {.changes = CHANGES_INIT};
    const struct flag flags[] = {
        CHANGES_FLAGS(diff.changes),
        {"--summary", NULL, "leave the patch out", &diff.summary},
        {"--json", NULL, "the summary, one object a line", &diff.json},
    };
    const struct syntax syntax = {"diff [SESSION] [OPTION...] [-- PATH...]",
                                  "Show what a session changed.", flags, COUNT(flags), 1};
    int status = STATUS_OK;
    if (!changes_parse(&diff.changes, &syntax, argc, argv, &status))
        return status;
    status = cli_with_store(show_diff, &diff);
    changes_free(&diff.changes);
    if (diff.builtin)
        policy_free(diff.builtin);
    return status;
}
