/* supervisor/remote/shell.c - the person's end of `agentsup shell`. See sandbox/enter/shell.h.
 * Trusts:   no output of the command, since the agent can write to its pty. On a terminal it is
 *           drawn as the agent's is.
 * Promises: no descriptor or variable of this process goes into the sandbox. */
#include "supervisor/sandbox/enter/shell.h"

#include <poll.h>
#include <signal.h>

#include "policy/tables/table.h"
#include "supervisor/approvals/control.h"
#include "supervisor/remote/remote.h"
#include "supervisor/remote/run_link.h"
#include "supervisor/session/frontend.h"
#include "tui/tty/tty.h"
#include "util/fd.h"
#include "util/os/loop.h"
#include "util/os/packet.h"
#include "util/path.h"

#define REPLY_MS 5000
#define WARNING "You are in the sandbox. The agent can see what you type here"

USE_TABLE(shell_flags);
USE_TABLE(shell_variables);

static const int forwarded[] = {SIGINT, SIGQUIT, SIGTERM};

struct shell {
    const struct project *project;
    const struct settings *settings;
    const char *session;
    struct run_link_config links;
    struct run_link *link;

    int socket, master, pipes[3];
    struct winsize size; /* all 0 without a terminal */
    struct streams *streams;
    struct pty_master *pty;
    struct tui *tui;
    struct event *ended, *signals[COUNT(forwarded)];
    bool interrupted; /* a SIGINT has been forwarded */
    int left_by;      /* the signal for which the person left without the command's status, or 0 */
};

/* ---- The questions that the shell's own commands raise, or may have ---- */

static void on_opened(void *arg, const struct question *question)
{
    const struct shell *shell = arg;
    if (!(question->subject.request.facts & (FACT_SHELL | FACT_STRAY)))
        return;
    if (shell->tui)
        tui_question_opened(shell->tui, question);
    else
        frontend_print_question(shell->streams, question);
}

static void on_reworded(void *arg, const struct question *question)
{
    const struct shell *shell = arg;
    if (shell->tui)
        tui_question_reworded(shell->tui, question);
}

static void on_closed(void *arg, const struct question *question, const struct answer *answer)
{
    const struct shell *shell = arg;
    if (shell->tui)
        tui_question_closed(shell->tui, question, answer);
}

static void on_notice(void *arg, const char *text)
{
    const struct shell *shell = arg;
    if (shell->tui)
        tui_notice(shell->tui, text);
    else
        streams_say(shell->streams, text);
}

/* The end of the run is seen on the shell's own socket. */
static void on_link_news(void *arg, struct run_link *link)
{
    (void)arg, (void)link;
}

static void on_answer(void *shell, int64_t id, const struct answer *answer)
{
    run_link_answer(((struct shell *)shell)->link, id, answer);
}

static void link_to_run(void *arg, const struct db_session *session)
{
    struct shell *shell = arg;
    shell->link = run_link_new(&shell->links, session);
}

/* ---- Starting ---- */

/* The agent can write every start-up file in its home, and any program on its PATH. */
static void add_own_shell(struct strv *words)
{
    const char *path = getenv("SHELL");
    if (!path || !(path_below(path, "/usr") || path_below(path, "/bin")) ||
        !table_find(table_shell_flags, path_base(path)))
        path = access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
    TABLE_EACH (row, table_shell_variables)
        strv_add(words, row->cells[0]);
    strv_extend(words, WORDS("PS1=sandbox$ ", "", path));
    const struct table_row *flags = table_find(table_shell_flags, path_base(path));
    for (const char *at = flags->cells[1]; *(at += strspn(at, " "));)
        strv_add_owned(words, text_take_word(&at));
}

static bool send_request(const struct shell *shell, char **command)
{
    bool on_screen = shell->size.ws_row;
    OWNED char *cwd = getcwd(NULL, 0);
    const char *workspace = shell->link->run.workspace;
    OWNED_STRV words = {0};
    strv_extend(&words, WORDS(fd_name(shell->size.ws_row).text, fd_name(shell->size.ws_col).text,
                              cwd && path_below(cwd, workspace) ? cwd : workspace, workspace,
                              on_screen ? "TERM=xterm-256color" : "TERM=dumb"));
    if (*command)
        strv_add(&words, "");
    else
        add_own_shell(&words);
    for (; *command; command++)
        strv_add(&words, *command);
    return packet_send(shell->socket, &words, on_screen ? &shell->pipes[2] : shell->pipes,
                       on_screen ? shell->streams != NULL : 3);
}

static bool start(struct shell *shell, char **command, struct err *e)
{
    bool on_screen = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    if (on_screen && !tty_agent_size(&shell->size, e))
        return false;
    shell->socket = control_send(shell->project->state_dir, shell->session, CONTROL_SHELL, e);
    if (shell->socket < 0 || !control_receive(shell->socket, shell->session, REPLY_MS, e))
        return e->code == ENOSYS ? err_set(e, 0,
                                           "session %s was started by an older agentsup, which has "
                                           "no shell; start it again",
                                           shell->session)
                                 : false;
    if ((!on_screen || !isatty(STDERR_FILENO)) &&
        !(shell->streams = streams_new(on_screen, shell->pipes, e)))
        return false;
    if (!send_request(shell, command))
        return errno == EMSGSIZE
                   ? err_set(e, 0, "the command is over %d KiB; put it in a script",
                             PACKET_BYTES_MAX >> 10)
                   : err_set(e, errno, "send the command to session %s", shell->session);
    OWNED_PACKET(reply);
    if (poll(&(struct pollfd){shell->socket, POLLIN, 0}, 1, REPLY_MS) <= 0 ||
        !packet_receive(shell->socket, &reply))
        return err_set(
            e, 0,
            "session %s started no shell; it may be ending, or have no room for another process",
            shell->session);
    if (!streq(packet_word(&reply, 0), SHELL_STARTED))
        return err_set(e, 0, "%s", packet_word(&reply, 1));
    shell->master = fd_take(&reply.fds[0]);
    return !shell->streams || streams_start(shell->streams, e);
}

/* ---- Running ---- */

static void leave_loop(void *shell)
{
    event_base_loopbreak(((struct shell *)shell)->links.loop);
}
LOOP_CALLBACK(leave_loop)

/* Leaving needs nothing of the leader, which may have been stopped. */
static void leave(struct shell *shell, int signal)
{
    shell->left_by = signal;
    leave_loop(shell);
}

static void on_leave_key(void *shell)
{
    leave(shell, SIGHUP);
}

static void on_signal(int number, short what, void *arg)
{
    (void)what;
    struct shell *shell = arg;
    packet_send(shell->socket, WORDS(fd_name(number).text), NULL, 0);
    if (number == SIGTERM || (number == SIGINT && shell->interrupted))
        leave(shell, number);
    shell->interrupted |= number == SIGINT;
}

static bool open_screen(struct shell *shell, struct err *e)
{
    shell->pty = pty_master_new(shell->links.loop, shell->master, &shell->size, NULL, e);
    if (!shell->pty)
        return false;
    struct tui_config config = {shell->links.loop,
                                pty_master_handle(shell->pty),
                                shell->link->run.workspace,
                                "",
                                shell->settings->prefix,
                                .clipboard = shell->settings->clipboard,
                                .hooks = {shell, on_answer, .leave = on_leave_key},
                                .hung_up = {leave_loop, shell}};
    shell->tui = tui_open(&config, e);
    if (shell->tui)
        tui_flash(shell->tui, WARNING);
    return shell->tui;
}

static bool run(struct shell *shell, int *status, struct err *e)
{
    struct event_base *loop = shell->links.loop;
    if (shell->size.ws_row && !open_screen(shell, e))
        return false;
    for (size_t i = 0; !shell->tui && i < COUNT(forwarded); i++) {
        shell->signals[i] =
            loop_event(loop, forwarded[i], EV_SIGNAL | EV_PERSIST, on_signal, shell);
        event_add(shell->signals[i], NULL);
    }
    shell->ended = loop_event(loop, shell->socket, EV_READ, on_leave_loop, shell);
    event_add(shell->ended, NULL);
    event_base_dispatch(loop);
    if (shell->left_by) {
        *status = 128 + shell->left_by;
        return true;
    }
    OWNED_PACKET(reply);
    if (!packet_receive(shell->socket, &reply))
        return errno == EAGAIN
                   ? err_set(e, 0, "the terminal hung up")
                   : err_set(e, 0, "the shell was ended, with session %s or from inside it",
                             shell->session);
    *status = (int)strtol(packet_word(&reply, 0), NULL, 10);
    return !*packet_word(&reply, 1) || err_set(e, 0, "%s", packet_word(&reply, 1));
}

static bool finish(struct shell *shell, bool ok, struct err *e)
{
    for (size_t i = 0; i < COUNT(forwarded); i++)
        loop_drop(&shell->signals[i]);
    loop_drop(&shell->ended);
    if (shell->tui) {
        pty_master_drain(shell->pty);
        tui_close(shell->tui);
    }
    pty_master_free(shell->pty);
    fd_drop(&shell->master);
    fd_drop(&shell->socket);
    if (shell->link)
        run_link_free(shell->link);
    event_base_free(shell->links.loop);
    return (!shell->streams ||
            streams_finish(shell->streams, !ok || shell->left_by, ok ? e : &(struct err){0})) &&
           ok;
}

bool remote_shell(struct db *db, const struct project *project, const struct settings *settings,
                  const char *session, char **command, int *status, struct err *e)
{
    struct shell shell = {project,
                          settings,
                          session,
                          .links = {event_base_new(),
                                    db,
                                    project->state_dir,
                                    {&shell, on_opened, on_reworded, on_closed, on_notice},
                                    on_link_news,
                                    on_link_news},
                          .socket = -1,
                          .master = -1};
    int64_t id = 0;
    if (!shell.links.loop)
        return err_set(e, errno, "create an event loop");
    signal(SIGPIPE, SIG_IGN);
    bool ok = db_session_find(db, session, "", &id, e) &&
              db_sessions(db, id, link_to_run, &shell, e) && start(&shell, command, e) &&
              run(&shell, status, e);
    return finish(&shell, ok, e);
}
