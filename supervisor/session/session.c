#include "supervisor/session/session.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "supervisor/config/load_policy.h"
#include "supervisor/config/profiles.h"
#include "supervisor/gate/gate.h"
#include "supervisor/live/live.h"
#include "supervisor/log/prune.h"
#include "supervisor/sandbox/secret_names.h"
#include "supervisor/services/services.h"
#include "supervisor/session/jobs.h"
#include "supervisor/session/left_behind.h"
#include "supervisor/session/lifetime.h"
#include "supervisor/session/notices.h"
#include "supervisor/session/rehide.h"
#include "supervisor/session/shells.h"
#include "supervisor/worktree/worktree.h"
#include "tui/tty/tty.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/os/loop.h"
#include "util/status.h"
#include "util/text.h"

/* The parts of a session. A pointer is NULL until its stage has run. */
struct session {
    struct options *options;
    struct project project;
    struct policy *policy;

    bool on_screen;      /* stdin and stdout are a terminal, so the command gets a pty */
    struct winsize size; /* the pty's size at the start */
    int stdio[3];        /* the command's ends of the pipes of frontend.streams, or -1 */

    struct sandbox sandbox;
    bool sandbox_started;
    struct event_base *loop;
    struct lifetime lifetime;
    struct jobs jobs;
    struct rehide rehide;
    struct left_behind left;
    struct frontend frontend; /* holds the pty, the streams, the recorder and the notifier */
    struct secrets secrets;
    struct mask plain_secrets;
    struct services *services;
    struct approvals *approvals;
    struct net *net;
    struct gate *gate;
    struct sharing sharing;
    struct live *live;
    struct shells shells;
};

/* ---- What comes through the control socket, once every stage has run ---- */

static bool on_share(void *run, const struct share_request *request, struct err *e)
{
    return sharing_share(&((struct session *)run)->sharing, request, e);
}

static void on_rules_changed(void *run)
{
    gate_rules_changed(((struct session *)run)->gate);
}

static void on_stop(void *run)
{
    lifetime_end_now(&((struct session *)run)->lifetime);
}

static bool on_watch(void *arg, int *socket, struct err *e)
{
    struct session *run = arg;
    live_count(run->live);
    return watchers_add(&run->frontend.watchers, socket, e);
}

static bool on_shell(void *run, int *socket, struct err *e)
{
    return shells_open(&((struct session *)run)->shells, *socket, e);
}

/* ---- Starting. The table `stages` gives the order. ---- */

/* With too few descriptors, set-up would fail at some later step, with an error that hides the
 * cause. */
static bool check_fd_limit(struct session *run, struct err *e)
{
    enum {
        FDS_MIN = 256
    };
    (void)run;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) < 0 || files.rlim_cur >= FDS_MIN)
        return true;
    files.rlim_cur = FDS_MIN;
    return setrlimit(RLIMIT_NOFILE, &files) == 0 ||
           err_set(e, 0,
                   "a run needs %d file descriptors, and the hard limit is %llu: raise it where it "
                   "was set (`ulimit -Hn`, limits.conf or LimitNOFILE=)",
                   FDS_MIN, (unsigned long long)files.rlim_max);
}

static bool find_project(struct session *run, struct err *e)
{
    return project_find(&run->project, run->options->workspace, e) &&
           project_check_workspace(&run->project, e);
}

/* A mistake in the options or in the person's policy should leave no branch or folder behind. */
static bool enter_worktree(struct session *run, struct err *e)
{
    struct options options = *run->options;
    options.command = options.operands.items[0];
    if (options.worktree && !(load_policy_try(&options, &run->project, e) &&
                              worktree_enter(&run->project, options.worktree, e)))
        return false;
    worktree_note_running(&run->project, &run->frontend.held);
    return true;
}

static bool load_layers(struct session *run, struct err *e)
{
    struct options options = *run->options;
    options.command = options.operands.items[0]; /* its name chooses the profile */
    run->policy = policy_new(run->project.workspace, run->project.home);
    if (!load_policy_layers(run->policy, &options, &run->project, e))
        return false;
    profiles_apply(run->policy, &run->project, &run->options->operands);
    return true;
}

static bool bring_files(struct session *run, struct err *e)
{
    (void)e;
    worktree_bring(&run->project, &policy_settings(run->policy)->bring, &run->frontend.held);
    return true;
}

static bool load_builtin(struct session *run, struct err *e)
{
    return load_policy_builtin(run->policy, run->options, &run->project, e);
}

static bool find_notifier(struct session *run, struct err *e)
{
    const struct settings *settings = policy_settings(run->policy);
    if (settings->notify.count)
        run->frontend.notifier = notifier_new(settings, &run->project, e);
    return run->frontend.notifier || !settings->notify.count;
}

static bool plan_secrets(struct session *run, struct err *e)
{
    return secrets_plan(&run->secrets, run->policy, &run->project, e);
}

/* Each stream gets the pty or a pipe. On a screen, only a redirected stderr needs a pipe. */
static bool plan_streams(struct session *run, struct err *e)
{
    run->on_screen = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    if (run->on_screen && !tty_agent_size(&run->size, e))
        return false;
    if (run->on_screen && isatty(STDERR_FILENO))
        return true;
    run->frontend.streams = streams_new(run->on_screen, run->stdio, e);
    return run->frontend.streams;
}

static bool start_sandbox(struct session *run, struct err *e)
{
    run->frontend.nobody_to_ask = !run->on_screen && !run->options->wait_for_answers;
    run->services =
        services_new(&(struct services_config){&run->project, run->policy, &run->secrets,
                                               run->options->offline, run->frontend.nobody_to_ask});
    struct sandbox_spec spec = {.plan_services = services_plan,
                                .services = run->services,
                                .project = &run->project,
                                .settings = policy_settings(run->policy),
                                .argv = &run->options->operands,
                                .secrets = &run->secrets.inside,
                                .pty_size = run->on_screen ? &run->size : NULL,
                                .stdio = {run->stdio[0], run->stdio[1], run->stdio[2]}};
    run->sandbox_started = sandbox_start(&run->sandbox, &spec, e);
    return run->sandbox_started;
}

static bool give_filter(struct session *run, struct err *e)
{
    struct sock_fprog filter = {0};
    bool given = gate_filter(&filter, e) && sandbox_give_filter(&run->sandbox, &filter, e);
    free(filter.filter);
    return given;
}

/* This follows the fork, so that the command inherits neither the limit nor the ignored signals. */
static bool prepare_process(struct session *run, struct err *e)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    run->loop = event_base_new();
    return run->loop || err_set(e, errno, "create an event loop");
}

static bool start_lifetime(struct session *run, struct err *e)
{
    run->lifetime = (struct lifetime){.sandbox = &run->sandbox, .frontend = &run->frontend};
    run->jobs = (struct jobs){.sandbox = &run->sandbox, .frontend = &run->frontend};
    return lifetime_start(&run->lifetime, run->loop, e) && jobs_start(&run->jobs, run->loop, e);
}

static bool start_approvals(struct session *run, struct err *e)
{
    for (size_t i = 0; i < run->secrets.inside.file_count; i++) {
        const struct buf *value = &run->secrets.inside.files[i].value;
        mask_add(&run->plain_secrets, value->data, value->len);
    }
    mask_add_quoted(&run->plain_secrets);
    struct approvals_config config = {
        .loop = run->loop,
        .project = &run->project,
        .argv = &run->options->operands,
        .secrets = run->plain_secrets,
        .nobody_to_ask = run->frontend.nobody_to_ask,
        .timeout_ms = run->options->ask_timeout_ms,
        .view = frontend_view(&run->frontend),
        .run = {run, on_share, on_rules_changed, on_stop, on_watch, on_shell}};
    run->frontend.watchers = (struct watchers){run->loop, .project = &run->project};
    if (run->frontend.notifier)
        notifier_start(run->frontend.notifier, run->loop, frontend_notice, &run->frontend);
    run->frontend.approvals = run->approvals = approvals_start(&config, e);
    return run->approvals;
}

static bool take_over_sandbox(struct session *run, struct err *e)
{
    return sandbox_take_over(&run->sandbox, e);
}

static bool start_net(struct session *run, struct err *e)
{
    const struct settings *settings = policy_settings(run->policy);
    struct standin_range range = standin_range(settings->standin_first, settings->standin_mask);
    run->net = net_start(&run->sandbox.net, range, e);
    return run->net;
}

static bool publish_ports(struct session *run, struct err *e)
{
    const struct strv *ports = &policy_settings(run->policy)->publish;
    run->frontend.publisher = net_publisher(run->net);
    publish_attach(run->frontend.publisher, run->sandbox.init_pid, run->sandbox.init_pidfd);
    for (size_t i = 0; i < ports->count; i++)
        if (!publish_add(run->frontend.publisher, (uint16_t)strtoul(ports->items[i], NULL, 10), e))
            return false;
    return true;
}

/* The sockets that lie in the sandbox listen once it is ready. */
static bool start_services(struct session *run, struct err *e)
{
    return sandbox_await_ready(&run->sandbox, e) &&
           services_start(run->services, &run->sandbox, run->loop, run->approvals, e);
}

static bool start_streams(struct session *run, struct err *e)
{
    return !run->frontend.streams || streams_start(run->frontend.streams, e);
}

/* Warn of readable files that look like secrets, and keep the hidden ones hidden. */
static bool start_rehide(struct session *run, struct err *e)
{
    OWNED char *notice = secret_names_notice(&run->project, &run->sandbox);
    if (notice)
        frontend_notice(&run->frontend, notice);
    run->rehide = (struct rehide){.sandbox = &run->sandbox,
                                  .workspace = run->project.workspace,
                                  .frontend = &run->frontend,
                                  .loop = run->loop};
    return rehide_start(&run->rehide, e);
}

static bool start_recording(struct session *run, struct err *e)
{
    if (!run->on_screen || run->options->no_record)
        return true;
    OWNED char *folder = record_folder(run->project.state_dir, approvals_session(run->approvals));
    struct recorder_config config = {.folder = folder,
                                     .rows = run->size.ws_row,
                                     .cols = run->size.ws_col,
                                     .cap = RECORD_MAX_FILE,
                                     .clock_ms = clock_steady_ms,
                                     .notice = frontend_notice,
                                     .arg = &run->frontend};
    run->frontend.recorder = recorder_start(&config, e);
    for (size_t i = 0; i < run->secrets.inside.file_count; i++) {
        const struct buf *value = &run->secrets.inside.files[i].value;
        recorder_add_secret(run->frontend.recorder, value->data, value->len);
    }
    return run->frontend.recorder;
}

static bool start_pty(struct session *run, struct err *e)
{
    if (!run->on_screen)
        return true;
    run->frontend.pty =
        pty_master_new(run->loop, run->sandbox.pty, &run->size, run->frontend.recorder, e);
    return run->frontend.pty;
}

static bool start_live(struct session *run, struct err *e)
{
    struct live_config config = {
        run->loop,      &run->project,         approvals_session(run->approvals),
        &run->sharing,  &run->frontend.tui,    &run->gate,
        run->on_screen, frontend_show_changes, &run->frontend};
    run->live = live_new(&config, e);
    return run->live;
}

static bool open_frontend(struct session *run, struct err *e)
{
    const struct settings *settings = policy_settings(run->policy);
    const struct strv *warnings = policy_warnings(run->policy);
    for (size_t i = 0; i < warnings->count; i++)
        frontend_notice(&run->frontend, warnings->items[i]);
    OWNED_STRV fresh = {0};
    notices_choose_new(&run->project, &run->sandbox.plan.notices, &fresh);
    for (size_t i = 0; i < fresh.count; i++)
        frontend_notice(&run->frontend, fresh.items[i]);
    struct tui_config config = {.loop = run->loop,
                                .workspace = run->project.workspace,
                                .network = run->options->offline ? "offline" : "ask",
                                .prefix = settings->prefix,
                                .has_ports = settings->publish.count > 0,
                                .clipboard = settings->clipboard,
                                .work = live_hooks(run->live),
                                .hung_up = {lifetime_hang_up, &run->lifetime},
                                .stop_typed = {jobs_stop_typed, &run->jobs}};
    return frontend_open(&run->frontend, config, e);
}

static bool start_gate(struct session *run, struct err *e)
{
    left_behind_watch(&run->left, &run->sandbox, run->project.home);
    struct gate_config config = {.project = &run->project,
                                 .policy = run->policy,
                                 .sandbox = &run->sandbox,
                                 .approvals = run->approvals,
                                 .net = run->net,
                                 .services = run->services,
                                 .observer = live_observer(run->live)};
    run->gate = gate_start(&config, e);
    run->sharing = (struct sharing){&run->project,        policy_settings(run->policy),
                                    &run->secrets.inside, &run->sandbox,
                                    run->approvals,       run->gate,
                                    rehide_add,           .arg = &run->rehide};
    run->shells = (struct shells){run->loop, &run->sandbox, run->gate, .services = run->services};
    return run->gate;
}

static bool supervise(struct session *run, struct err *e)
{
    return event_base_dispatch(run->loop) >= 0 || err_set(e, errno, "wait for events");
}

static bool (*const stages[])(struct session *run, struct err *e) = {
    check_fd_limit,    /* enough descriptors for everything below */
    find_project,      /* the workspace */
    enter_worktree,    /* with --worktree, moves the project there */
    load_layers,       /* the policy, without its built-in part */
    bring_files,       /* into a new worktree */
    find_notifier,     /* the program of a `notify` line */
    plan_secrets,      /* the values and placeholders that go inside */
    plan_streams,      /* a pty, pipes, or both */
    start_sandbox,     /* forks, so no thread may exist yet */
    give_filter,       /* from here on, the sandbox sets itself up in parallel */
    prepare_process,   /* the limit on descriptors, and the event loop */
    load_builtin,      /* the rest of the policy, which the sandbox does not need */
    start_approvals,   /* the store and the queue of questions */
    take_over_sandbox, /* receives the descriptors that the sandbox made */
    start_lifetime,    /* signals and job control; later threads inherit the blocked signals */
    start_net,         /* the resolver and the relay */
    publish_ports,     /* those that the policy names */
    start_streams,     /* the threads that copy the pipes */
    start_rehide,      /* keeps hidden files hidden */
    start_services,    /* waits until the sandbox is ready; serves the keys that are kept outside */
    start_recording,   /* before any output is read */
    start_pty,         /* the emulator */
    start_live,        /* what serves the views of the agent's work */
    open_frontend,     /* takes over the terminal */
    start_gate,        /* lets the command start */
    supervise,         /* returns when the sandbox has ended */
};

/* ---- Stopping. Each step copes with stages that were never reached. ---- */

/* Returns the exit status. After a failed stage, kill the sandbox and leave that failure in *e. */
static int end_sandbox(struct session *run, bool failed, struct err *e)
{
    if (!run->sandbox_started)
        return STATUS_FAILURE;
    if (!failed)
        return sandbox_wait(&run->sandbox, e);
    sandbox_kill(&run->sandbox);
    sandbox_wait(&run->sandbox, &(struct err){0});
    return STATUS_FAILURE;
}

static void add_summary(struct session *run)
{
    struct approvals_totals totals = approvals_totals(run->approvals);
    OWNED_BUF line = {0};
    if (totals.asked)
        buf_printf(&line, "%" PRIu64 " question%s (%" PRIu64 " allowed, %" PRIu64 " denied)",
                   totals.asked, totals.asked == 1 ? "" : "s", totals.allowed, totals.denied);
    else
        buf_puts(&line, "no questions");
    if (totals.blocked)
        buf_printf(&line, ", %" PRIu64 " denied without asking", totals.blocked);
    if (totals.deleted)
        buf_printf(&line, ", %" PRIu64 " of your files deleted without asking", totals.deleted);
    buf_printf(&line, "; see `agentsup log %s`", approvals_session(run->approvals));
    frontend_notice(&run->frontend, line.data);
}

/* The agent's own advice leaves out agentsup, and outside it finds no such conversation. */
static void add_how_to_resume(struct session *run)
{
    const struct profile_item *resume =
        profile_next(&policy_settings(run->policy)->profile, PROFILE_RESUME, NULL);
    if (!resume)
        return;
    OWNED_STRV words = {0};
    strv_extend(&words, &run->options->typed);
    strv_extend(&words, &resume->words);
    OWNED char *command = text_command(&words);
    OWNED char *line = xasprintf("to resume the conversation: agentsup %s", command);
    frontend_notice(&run->frontend, line);
}

static void add_left_behind(struct session *run, const char *session)
{
    OWNED char *keep = xasprintf("%s/sessions/%s/left", run->project.state_dir, session);
    OWNED_STRV lines = {0};
    left_behind_report(&run->left, &run->sandbox, keep, &lines);
    for (size_t i = 0; i < lines.count; i++)
        frontend_notice(&run->frontend, lines.items[i]);
}

/* The screen closes before the approvals queue stops, because it borrows the open questions. */
static void stop_services(struct session *run, int status, bool command_ran)
{
    shells_stop(&run->shells);
    if (run->gate)
        gate_stop(run->gate);
    frontend_close(&run->frontend);
    pty_master_free(run->frontend.pty);
    recorder_finish(TAKE(run->frontend.recorder));
    services_stop(run->services);
    secrets_stop(&run->secrets);
    if (run->net)
        net_stop(run->net);
    if (command_ran)
        add_left_behind(run, approvals_session(run->approvals));
    if (run->on_screen && command_ran) {
        add_how_to_resume(run);
        add_summary(run);
    }
    if (run->approvals)
        approvals_stop(run->approvals, status);
    if (run->gate)
        gate_free(run->gate);
    live_free(run->live);
    sharing_free(&run->sharing);
    rehide_stop(&run->rehide);
    jobs_stop(&run->jobs);
    lifetime_stop(&run->lifetime);
}

/* Output that was lost is a failure, even if the command never learnt of it. */
static int finish_streams(struct session *run, int status)
{
    struct err e = {0};
    if (!run->frontend.streams ||
        streams_finish(run->frontend.streams, run->lifetime.told_to_stop, &e))
        return status;
    say("%s", e.text);
    return status ? status : STATUS_FAILURE;
}

static void session_free(struct session *run)
{
    frontend_free(&run->frontend);
    left_behind_free(&run->left);
    services_free(run->services);
    secrets_free(&run->secrets);
    mask_free(&run->plain_secrets);
    notifier_free(run->frontend.notifier);
    if (run->loop)
        event_base_free(run->loop);
    if (run->sandbox_started)
        sandbox_free(&run->sandbox);
    if (run->policy)
        policy_free(run->policy);
    project_free(&run->project);
}

int session_run(struct options *options, struct err *e)
{
    struct session run = {.options = options, .stdio = {-1, -1, -1}};
    signal(SIGCHLD, SIG_DFL); /* if inherited as ignored, it would discard the exit status */

    bool ok = true;
    for (size_t i = 0; ok && i < COUNT(stages); i++)
        ok = stages[i](&run, e);
    if (ok)
        *e = (struct err){0}; /* a stage can leave an error behind that it recovered from */

    OWNED char *name = ok ? xstrdup(approvals_session(run.approvals)) : NULL;
    int status = end_sandbox(&run, !ok, e);
    bool command_ran = ok && !e->text[0];
    stop_services(&run, status, command_ran);
    status = finish_streams(&run, status);
    if (command_ran)
        worktree_print_summary(&run.project);
    if (name && !run.lifetime.told_to_stop)
        prune_daily(run.project.state_dir, name);
    session_free(&run);
    return status;
}
