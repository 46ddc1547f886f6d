/* supervisor/cli/cmd_run.c - `agentsup -- COMMAND`: bring the parts up in order, and down again.
 * Promises: the gate starts last, and the command's own execve waits for the gate. So if any
 *           stage fails, the command has not run. */
#include <event2/event.h>
#include <inttypes.h>
#include <sys/resource.h>

#include "supervisor/cli/cli.h"
#include "supervisor/config/load_policy.h"
#include "supervisor/config/profiles.h"
#include "supervisor/gate/gate.h"
#include "supervisor/log/prune.h"
#include "supervisor/sandbox/secret_names.h"
#include "supervisor/secrets/secrets.h"
#include "supervisor/session/jobs.h"
#include "supervisor/session/lifetime.h"
#include "supervisor/session/rehide.h"
#include "supervisor/worktree/worktree.h"
#include "tui/live/tui.h"
#include "tui/record/recorder.h"
#include "tui/tty/tty.h"
#include "util/clock.h"
#include "util/fd.h"

struct run {
    struct options options;
    struct project project;
    struct policy *policy;

    bool on_screen;
    struct winsize size;
    int stdio[3];
    struct streams *streams;

    struct sandbox sandbox;
    bool sandbox_started;
    struct event_base *loop;
    struct lifetime lifetime;
    struct jobs jobs;
    struct rehide rehide;
    struct frontend frontend;
    struct notifier *notifier;
    struct secrets secrets;
    struct approvals *approvals;
    struct net *net;
    struct gate *gate;
};

static bool check_command(struct run *run, struct err *e)
{
    const struct strv *command = &run->options.operands;
    if (!command->count)
        return err_set(e, 0, "no command to run; name it after --, as in `agentsup -- claude`");
    if (!run->options.separated)
        return err_set(e, 0, "put -- before the command, as in `agentsup [OPTION...] -- %s`",
                       command->items[0]);
    return true;
}

/* Otherwise set-up would stop at some step that has nothing to do with the cause. */
static bool check_descriptors(struct run *run, struct err *e)
{
    enum {
        LEAST = 256
    };
    (void)run;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) < 0 || files.rlim_cur >= LEAST)
        return true;
    files.rlim_cur = LEAST;
    return setrlimit(RLIMIT_NOFILE, &files) == 0 ||
           err_set(e, 0,
                   "a run needs %d file descriptors, and the hard limit is %llu: raise it where it "
                   "was set (`ulimit -Hn`, limits.conf or LimitNOFILE=)",
                   LEAST, (unsigned long long)files.rlim_max);
}

static bool find_project(struct run *run, struct err *e)
{
    return project_find(&run->project, run->options.workspace, e) &&
           project_check_workspace(&run->project, e) &&
           (!run->options.worktree || worktree_enter(&run->project, run->options.worktree, e));
}

static bool load_layers(struct run *run, struct err *e)
{
    struct options options = run->options;
    options.command = options.operands.items[0];
    run->policy = policy_new(run->project.workspace, run->project.home);
    if (!load_policy_layers(run->policy, &options, &run->project, e))
        return false;
    profiles_apply(run->policy, &run->project, &run->options.operands);
    return true;
}

static bool load_builtin(struct run *run, struct err *e)
{
    return load_policy_builtin(run->policy, &run->options, &run->project, e);
}

static bool find_notifier(struct run *run, struct err *e)
{
    const struct settings *settings = policy_settings(run->policy);
    if (settings->notify.count)
        run->notifier = notifier_new(settings, &run->project, e);
    return run->notifier || !settings->notify.count;
}

static bool plan_secret_values(struct run *run, struct err *e)
{
    return secrets_plan(&run->secrets, run->policy, &run->project, e);
}

static bool plan_streams(struct run *run, struct err *e)
{
    run->on_screen = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    if (run->on_screen && !tty_agent_size(&run->size, e))
        return false;
    if (run->on_screen && isatty(STDERR_FILENO))
        return true;
    run->streams = streams_new(run->on_screen, run->stdio, e);
    return run->streams;
}

static bool start_sandbox(struct run *run, struct err *e)
{
    struct sock_fprog filter = {0};
    if (!gate_filter(&filter, e))
        return false;
    struct sandbox_spec spec = {.project = &run->project,
                                .settings = policy_settings(run->policy),
                                .argv = &run->options.operands,
                                .secrets = &run->secrets.inside,
                                .filter = &filter,
                                .report_stops = true,
                                .pty_size = run->on_screen ? &run->size : NULL,
                                .stdio = {run->stdio[0], run->stdio[1], run->stdio[2]}};
    run->sandbox_started = sandbox_start(&run->sandbox, &spec, e);
    free(filter.filter);
    return run->sandbox_started;
}

/* After the sandbox has started, so that the command inherits none of this. */
static bool prepare_process(struct run *run, struct err *e)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    run->loop = event_base_new();
    if (!run->loop)
        return err_set(e, errno, "create an event loop");
    return true;
}

static bool start_lifetime(struct run *run, struct err *e)
{
    run->lifetime =
        (struct lifetime){.loop = run->loop, .sandbox = &run->sandbox, .frontend = &run->frontend};
    run->jobs =
        (struct jobs){.loop = run->loop, .sandbox = &run->sandbox, .frontend = &run->frontend};
    return lifetime_start(&run->lifetime, e) && jobs_start(&run->jobs, e);
}

static bool start_approvals(struct run *run, struct err *e)
{
    run->frontend =
        (struct frontend){.streams = run->streams,
                          .notifier = run->notifier,
                          .nobody_to_ask = !run->on_screen && !run->options.wait_for_answers,
                          .jobs = &run->jobs,
                          .prefix = policy_settings(run->policy)->prefix,
                          .hung_up = lifetime_hang_up,
                          .arg = &run->lifetime};
    struct approvals_config config = {.loop = run->loop,
                                      .project = &run->project,
                                      .argv = &run->options.operands,
                                      .nobody_to_ask = run->frontend.nobody_to_ask,
                                      .timeout_ms = run->options.ask_timeout_ms,
                                      .view = frontend_view(&run->frontend)};
    if (run->notifier)
        notifier_start(run->notifier, run->loop, config.view.notice, config.view.arg);
    run->frontend.approvals = run->approvals = approvals_start(&config, e);
    return run->approvals;
}

static bool take_over_sandbox(struct run *run, struct err *e)
{
    return sandbox_take_over(&run->sandbox, e);
}

static bool start_net(struct run *run, struct err *e)
{
    const struct settings *settings = policy_settings(run->policy);
    struct standin_range range = standin_range(settings->standin_first, settings->standin_mask);
    run->net = net_start(&run->sandbox.net, range, e);
    return run->net;
}

static bool publish_ports(struct run *run, struct err *e)
{
    const struct strv *ports = &policy_settings(run->policy)->publish;
    run->frontend.publisher = net_publisher(run->net);
    run->frontend.publishes = ports->count > 0;
    publish_attach(run->frontend.publisher, run->sandbox.init_pid, run->sandbox.init_pidfd);
    for (size_t i = 0; i < ports->count; i++)
        if (!publish_add(run->frontend.publisher, (uint16_t)strtoul(ports->items[i], NULL, 10), e))
            return false;
    return true;
}

static bool serve_keys(struct run *run, struct err *e)
{
    return secrets_start(&run->secrets, &run->sandbox, run->loop, run->approvals,
                         frontend_view(&run->frontend), e);
}

static bool start_streams(struct run *run, struct err *e)
{
    return !run->streams || streams_start(run->streams, e);
}

static bool guard_secrets(struct run *run, struct err *e)
{
    OWNED char *notice = secret_names_notice(&run->project, &run->sandbox);
    if (notice)
        frontend_notice(&run->frontend, notice);
    run->rehide = (struct rehide){.loop = run->loop,
                                  .sandbox = &run->sandbox,
                                  .workspace = run->project.workspace,
                                  .frontend = &run->frontend};
    return rehide_start(&run->rehide, e);
}

static bool start_recording(struct run *run, struct err *e)
{
    if (!run->on_screen || run->options.no_record)
        return true;
    OWNED char *folder = record_folder(run->project.state_dir, approvals_session(run->approvals));
    struct recorder_config config = {.folder = folder,
                                     .rows = run->size.ws_row,
                                     .cols = run->size.ws_col,
                                     .cap = RECORD_MAX_FILE,
                                     .clock_ms = clock_steady_ms,
                                     .notice = frontend_view(&run->frontend).notice,
                                     .arg = &run->frontend};
    run->frontend.recorder = recorder_start(&config, e);
    for (size_t i = 0; i < run->secrets.inside.file_count; i++) {
        const struct buf *value = &run->secrets.inside.files[i].value;
        recorder_add_secret(run->frontend.recorder, value->data, value->len);
    }
    return run->frontend.recorder;
}

static bool open_frontend(struct run *run, struct err *e)
{
    const struct strv *warnings = policy_warnings(run->policy);
    for (size_t i = 0; i < warnings->count; i++)
        frontend_notice(&run->frontend, warnings->items[i]);
    for (size_t i = 0; i < run->sandbox.notices.count; i++)
        frontend_notice(&run->frontend, run->sandbox.notices.items[i]);
    return frontend_open(&run->frontend, run->loop, run->sandbox.pty, run->project.workspace,
                         run->options.offline, e);
}

static bool await_sandbox(struct run *run, struct err *e)
{
    return sandbox_await_ready(&run->sandbox, e);
}

static bool start_gate(struct run *run, struct err *e)
{
    struct gate_config config = {.project = &run->project,
                                 .policy = run->policy,
                                 .sandbox = &run->sandbox,
                                 .approvals = run->approvals,
                                 .net = run->net};
    run->gate = gate_start(&config, e);
    return run->gate;
}

static bool supervise(struct run *run, struct err *e)
{
    return lifetime_run(&run->lifetime, e);
}

static bool (*const stages[])(struct run *run, struct err *e) = {
    check_command,
    check_descriptors,
    find_project,
    load_layers,
    find_notifier,
    plan_secret_values,
    plan_streams,
    start_sandbox, /* forks: no thread may exist yet */
    /* While the sandbox sets itself up: */
    prepare_process,
    load_builtin,
    start_approvals,
    take_over_sandbox,
    start_lifetime, /* blocks signals for the threads that follow */
    start_net,
    publish_ports,
    start_streams,
    guard_secrets,
    serve_keys,
    start_recording,
    open_frontend,
    await_sandbox,
    start_gate, /* the command starts */
    supervise,
};

/* Returns the exit status. `e` holds the first failure, or is empty. */
static int end_sandbox(struct run *run, bool failed, struct err *e)
{
    if (!run->sandbox_started)
        return STATUS_FAILURE;
    if (!failed)
        return sandbox_wait(&run->sandbox, e);
    sandbox_kill(&run->sandbox);
    sandbox_wait(&run->sandbox, &(struct err){0});
    return STATUS_FAILURE;
}

static void add_summary(struct run *run)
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
    buf_printf(&line, "; see `agentsup log %s`", approvals_session(run->approvals));
    frontend_notice(&run->frontend, line.data);
}

/* The screen closes first, because it borrows the open questions. */
static void stop_services(struct run *run, int status, bool command_ran)
{
    if (run->gate)
        gate_stop(run->gate);
    frontend_close(&run->frontend);
    secrets_stop(&run->secrets);
    if (run->net)
        net_stop(run->net);
    if (run->on_screen && command_ran)
        add_summary(run);
    if (run->approvals)
        approvals_stop(run->approvals, status);
    if (run->gate)
        gate_free(run->gate);
    rehide_stop(&run->rehide);
    jobs_stop(&run->jobs);
    lifetime_stop(&run->lifetime);
}

/* Output that was lost is a failure, even if the command never learnt of it. */
static int finish_streams(struct run *run, int status)
{
    struct err e = {0};
    if (!run->streams || streams_finish(run->streams, run->lifetime.told_to_stop, &e))
        return status;
    say("%s", e.text);
    return status ? status : STATUS_FAILURE;
}

static void run_free(struct run *run)
{
    frontend_free(&run->frontend);
    secrets_free(&run->secrets);
    notifier_free(run->notifier);
    if (run->loop)
        event_base_free(run->loop);
    if (run->sandbox_started)
        sandbox_free(&run->sandbox);
    if (run->policy)
        policy_free(run->policy);
    project_free(&run->project);
    options_free(&run->options);
}

int cli_run(int argc, char **argv)
{
    struct run run = {.stdio = {-1, -1, -1}};
    struct err e = {0};
    signal(SIGCHLD, SIG_DFL); /* inherited as ignored, it would discard the exit status */

    bool ok = args_parse_options(&run.options, OPTIONS_RUN, argc, argv, &e);
    for (size_t i = 0; ok && i < COUNT(stages); i++)
        ok = stages[i](&run, &e);
    if (ok)
        e = (struct err){0};

    OWNED char *session = ok ? xstrdup(approvals_session(run.approvals)) : NULL;
    int status = end_sandbox(&run, !ok, &e);
    stop_services(&run, status, ok && !e.text[0]);
    status = finish_streams(&run, status);
    worktree_print_summary(&run.project);
    if (session && !run.lifetime.told_to_stop)
        prune_daily(run.project.state_dir, session);
    run_free(&run);
    if (e.text[0])
        say("%s", e.text);
    return status;
}
