#include "supervisor/live/sharing.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>

#include "policy/pattern/words.h"
#include "policy/tables/table.h"
#include "supervisor/config/host_command.h"
#include "supervisor/config/load_policy.h"
#include "supervisor/gate/broker/task.h"
#include "supervisor/sandbox/add_tree.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

#define COPY_BYTES_MAX (64 << 20)
#define AT_START "; start the run with it instead"

USE_TABLE(never_offered);

struct job {
    struct sharing *sharing;
    const struct share_request *request;
    char *path; /* absolute */
    struct plan added;
    const struct entry *tree;
    bool done, was_shared;
    struct err *e;
};

static char *make_absolute(const struct project *project, const char *typed)
{
    bool in_home = *typed == '~' && strchr("/", typed[1]);
    return in_home ? path_clean(project->home, typed + 1 + strspn(typed + 1, "/"))
                   : path_clean(project->cwd, typed);
}

static void know_sandbox(struct sharing *sharing)
{
    const struct plan *start = &sharing->sandbox->plan;
    if (sharing->now.spec)
        return;
    sharing->spec = (struct sandbox_spec){
        .secrets = sharing->secrets, .project = sharing->project, .settings = sharing->settings};
    sharing->now = (struct plan){&sharing->spec, .host_pid_max = -1, .home_lock = -1};
    strv_extend(&sharing->now.writable, &start->writable);
    for (size_t i = 0; i < start->entry_count; i++)
        plan_add(&sharing->now, start->entries[i].kind, start->entries[i].path,
                 start->entries[i].source);
}

/* ---- Refusals that only a running sandbox has ---- */

/* The new mount would lie over every mount at or below its path. */
static bool check_place(const struct plan *now, const struct entry *tree, struct err *e)
{
    const struct entry *around = plan_mount_of(now, tree->path);
    if (around && !entry_is_scratch(around) &&
        (around->kind != ENTRY_HOST || plan_gated_tree(now, tree->path)))
        return err_set(e, 0, "%s is hidden, or kept read-only, for all of this run", around->path);
    for (const struct entry *entry = now->entries; entry < now->entries + now->entry_count;
         entry++) {
        bool comes_again = entry->kind == ENTRY_CLOSED_FILE || entry->kind == ENTRY_CLOSED_FOLDER ||
                           (entry->kind == ENTRY_HOST &&
                            (tree->kind == ENTRY_HOST || streq(entry->path, tree->path)));
        if (entry->kind != ENTRY_SYMLINK && path_below(entry->path, tree->path) && !comes_again)
            return err_set(e, 0,
                           "%s holds %s, which the sandbox has already; name a narrower path, or "
                           "start the run with this one",
                           tree->path, entry->path);
    }
    return true;
}

static bool is_found(const char *directive, const struct strv *argv,
                     const struct settings *settings, const struct project *project, struct err *e)
{
    struct host_command command;
    bool found = host_command_find(&command, directive, argv, settings, project, e);
    host_command_free(&command);
    return found;
}

/* The programs that agentsup runs on the host were chosen for lying where no agent can write. */
static bool check_host_programs(const struct sharing *sharing, char *tree, struct err *e)
{
    const struct settings *settings = sharing->settings, trial = {.rw = {&tree, 1, 0}};
    const struct strv *folders = &sharing->sandbox->plan.host_path;
    for (size_t i = 0; i < folders->count; i++)
        if (host_command_agent_controls(&trial, sharing->project, folders->items[i]) &&
            !host_command_agent_controls(settings, sharing->project, folders->items[i]))
            return err_set(e, 0, "%s holds %s, which is on your PATH" AT_START, tree,
                           folders->items[i]);
    for (size_t i = 0; i < settings->secrets.count; i++)
        if (settings->secrets.items[i].source == SECRET_COMMAND &&
            !is_found("secret", &settings->secrets.items[i].words, &trial, sharing->project, e))
            return false;
    return !settings->notify.count ||
           is_found("notify", &settings->notify, &trial, sharing->project, e);
}

/* The mount point of an earlier run stays in the private home, where a later start takes its folder
 * for scratch. Such folders are empty, and can go. */
static void remove_empty_folders(const struct context *context, const char *path, const char *top)
{
    OWNED char *folder = xstrdup(path);
    while (path_below(folder, top)) {
        OWNED char *parent = path_parent(folder);
        OWNED_FD dir = sandbox_open(context->sandbox, parent, O_PATH | O_DIRECTORY);
        if (dir >= 0 && unlinkat(dir, path_base(folder), AT_REMOVEDIR) == 0)
            zones_folder_gone(context->zones, folder);
        free(folder);
        folder = TAKE(parent);
    }
}

static bool check_gate_holds(const struct context *context, const char *path, struct err *e)
{
    OWNED char *granted = zones_granted_above(context->zones, context->sandbox, path);
    if (granted)
        remove_empty_folders(context, path, granted);
    OWNED char *still =
        granted ? zones_granted_above(context->zones, context->sandbox, path) : NULL;
    return !still || err_set(e, 0,
                             "inside, %s is scratch that the agent writes unasked, so %s cannot be "
                             "gated now; share it read-only, or start the run with --rw",
                             still, path);
}

/* ---- On the gate's thread ---- */

static bool make_copy(struct job *job, const struct broker *broker)
{
    struct sharing *sharing = job->sharing;
    struct entry *tree = (struct entry *)job->tree;
    OWNED char *folder = xasprintf("%s/sessions/%s", sharing->project->state_dir, broker->session);
    OWNED char *real = folders_make(folder) ? realpath(folder, NULL) : NULL;
    OWNED char *path = real ? xasprintf("%s/copy-%zu", real, sharing->copies.count) : NULL;
    OWNED_FD from = path ? file_open(tree->path, O_RDONLY | O_NONBLOCK) : -1;
    OWNED_FD to = from < 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (to >= 0)
        strv_add(&sharing->copies, path);
    if (to < 0 || !copy_content(from, to))
        return err_set(job->e, errno, "copy %s", tree->path);
    free(tree->source);
    tree->source = TAKE(path);
    return true;
}

static bool add(struct job *job, struct broker *broker)
{
    struct sharing *sharing = job->sharing;
    struct plan *now = &sharing->now;
    struct err *e = job->e;
    bool gated = job->request->kind == SHARE_GATED;
    if (!plan_one_more_tree(&job->added, now, gated ? ENTRY_GATED : ENTRY_HOST, job->path,
                            &job->tree, e))
        return false;
    char *path = job->tree->path;
    job->was_shared =
        plan_shows(now, path) && (!gated || plan_mount_of(now, path)->kind == ENTRY_GATED);
    if (job->was_shared)
        return true;
    if (sharing->count == ZONES_ADDED_MAX)
        return err_set(e, 0, "a run takes at most %d more paths" AT_START, ZONES_ADDED_MAX);
    if (!check_place(now, job->tree, e) ||
        (gated &&
         (!check_host_programs(sharing, path, e) || !check_gate_holds(broker->context, path, e) ||
          !plan_record_gated(&job->added, e))) ||
        (job->request->kind == SHARE_COPY && !make_copy(job, broker)) ||
        !add_tree_mount(sharing->sandbox, now, &job->added, job->tree, e))
        return false;
    sharing->count++;
    if (!gated)
        return true;
    OWNED_STRV covers = {0};
    for (size_t i = 0; i < job->added.entry_count; i++)
        if (entry_is_mount(&job->added.entries[i]) && &job->added.entries[i] != job->tree)
            strv_add(&covers, job->added.entries[i].path);
    host_command_note_granted(path);
    zones_add_gated(broker->context->zones, path, &covers);
    judge_note_tree(broker->judge, path);
    return true;
}

static void run_job(void *arg)
{
    struct job *job = arg;
    umask(022); /* this thread has that of the last caller */
    job->done = add(job, gate_broker(job->sharing->gate));
}

/* ---- On the main thread ---- */

/* `when` keeps a path that has since gone from stopping every start. */
static bool remember(const char *file, const struct job *job, struct err *e)
{
    OWNED char *folder = path_parent(file);
    OWNED_BUF word = {0};
    word_add_quoted(&word, job->tree->path);
    OWNED char *line = xasprintf("when %s %s %s\n", word.data,
                                 job->request->kind == SHARE_GATED ? "rw" : "ro", word.data);
    OWNED_FD fd =
        folders_make(folder) ? open(file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    return (fd >= 0 && fd_write_all(fd, line, strlen(line))) ||
           err_set(e, errno, "shared for this run only: cannot write %s", file);
}

static void log_share(const struct job *job)
{
    static const char *const flags[] = {
        [SHARE_READ_ONLY] = "--ro", [SHARE_GATED] = "--rw", [SHARE_COPY] = "--copy"};
    struct subject subject = {KIND_GRANT, xstrdup(job->tree->path),
                              .cwd = xstrdup(job->sharing->project->cwd)};
    strv_add(&subject.argv, "grant");
    strv_add(&subject.argv, flags[job->request->kind]);
    if (job->request->always)
        strv_add(&subject.argv, "--always");
    approvals_log(job->sharing->approvals, &subject, DECISION_ALLOW, BY_PERSON, true);
}

static bool conclude(const struct job *job, struct err *e)
{
    static const char *const hows[] = {[SHARE_READ_ONLY] = "read-only",
                                       [SHARE_GATED] = "gated",
                                       [SHARE_COPY] = "as a read-only copy"};
    const struct sharing *sharing = job->sharing;
    OWNED char *file = job->request->always ? load_policy_shared_file(sharing->project) : NULL;
    if (!job->was_shared)
        sharing->hidden(sharing->arg, &job->added.hidden);
    if (!job->was_shared || file)
        log_share(job);
    if (file && !remember(file, job, e))
        return false;
    if (job->was_shared && !file)
        err_format(e, 0, "%s is shared already", job->tree->path);
    else
        err_format(e, 0, "Shared %s, %s%s%s", job->tree->path, hows[job->request->kind],
                   file ? "; later runs read that from " : "", file ? file : "");
    return true;
}

bool sharing_share(void *arg, const struct share_request *request, struct err *e)
{
    struct sharing *sharing = arg;
    OWNED char *path = make_absolute(sharing->project, request->path);
    struct job job = {sharing, request, path, .e = e};
    if (request->kind == SHARE_COPY && !sharing_may_copy(sharing, path))
        return err_set(e, 0, "%s has changed, and is not copied", path);
    know_sandbox(sharing);
    mailbox_call(gate_broker(sharing->gate)->context->loop.mailbox, run_job, &job);
    bool shared = job.done && conclude(&job, e);
    plan_free(&job.added);
    return shared;
}

static bool looks_private(const char *path)
{
    return strstr(path, "/.") || plan_name_looks_secret(path_base(path)) ||
           table_matches(table_never_offered, path_base(path), FNM_CASEFOLD);
}

bool sharing_may_copy(struct sharing *sharing, const char *path)
{
    if (*path != '/' && !starts_with(path, "~/"))
        return false;
    OWNED char *given = make_absolute(sharing->project, path);
    OWNED char *real = realpath(given, NULL);
    OWNED_FD inside = fd_openat2(sharing->sandbox->root, given, O_PATH, 0,
                                 RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
    struct stat st;
    if (inside >= 0 || !real || looks_private(given) || looks_private(real) ||
        plan_hides(&sharing->sandbox->plan, real) || stat(real, &st) < 0 || !S_ISREG(st.st_mode) ||
        st.st_size == 0 || st.st_size > COPY_BYTES_MAX)
        return false;
    char start[4096];
    OWNED_FD fd = file_open(real, O_RDONLY | O_NONBLOCK);
    ssize_t length = fd < 0 ? -1 : read(fd, start, sizeof start);
    return length > 0 && !memmem(start, (size_t)length, "PRIVATE KEY", strlen("PRIVATE KEY"));
}

void sharing_free(struct sharing *sharing)
{
    for (size_t i = 0; i < sharing->copies.count; i++)
        unlink(sharing->copies.items[i]);
    strv_free(&sharing->copies);
    if (sharing->now.spec)
        plan_free(&sharing->now);
}
