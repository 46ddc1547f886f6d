/* supervisor/services/streams.c - reach a remote by the person's ssh, or a local one in a sandbox
 * of its own. agentsup-keys gets the two pipes, and carries the bytes. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "policy/tables/table.h"
#include "supervisor/config/ssh_config.h"
#include "supervisor/services/local_status.h"
#include "supervisor/services/state.h"
#include "util/fd.h"
#include "util/os/helper.h"
#include "util/path.h"

#define PIPE_BYTES (1 << 20)
#define ERRORS_BYTES_MAX 16384
#define SSH_FAILED 255
#define SSH_PORT 22
#define SSH_REFUSED "ssh is not run outside, since "
#define SSH_ADVICE                                                                                 \
    "agentsup: ssh runs outside the sandbox, where it can ask nothing. If a key needs a "          \
    "passphrase or the host is new, the user can run `ssh-add`, or `git fetch` once outside.\n"

USE_TABLE(ssh_options);

/* The person's way to run ssh, in git's order; NULL for the plain program. */
static char *configured_ssh(const struct services *services)
{
    const char *line = getenv("GIT_SSH_COMMAND");
    line = line ? line : git_settings_get(&services->settings, "core.sshcommand");
    return line ? xstrdup(line) : getenv("GIT_SSH") ? xstrdup("\"$GIT_SSH\"") : NULL;
}

/* `last` is the command for the remote. Without one, ssh only prints its settings. */
static bool find_ssh(struct service_call *call, struct host_command *command,
                     const struct remote_address *address, const char *last)
{
    OWNED_STRV argv = {0};
    strv_add(&argv, "ssh");
    TABLE_EACH (row, table_ssh_options)
        strv_add(&argv, row->cells[0]);
    if (address->port)
        strv_add_owned(&argv, xasprintf("-p%u", address->port));
    if (!last)
        strv_add(&argv, "-G");
    strv_add(&argv, "--");
    strv_add_owned(&argv, xasprintf("%s%s%s", address->user ? address->user : "",
                                    address->user ? "@" : "", address->host));
    if (last)
        strv_add(&argv, last);
    OWNED char *configured = configured_ssh(call->services);
    return programs_find(call, command, configured, &argv);
}

/* Have ssh print its settings for the host. On success they have its name and port. */
static bool print_settings(struct service_call *call, const struct remote_address *address,
                           struct program_run *run)
{
    OWNED_COMMAND command = {0};
    struct err e;
    if (!find_ssh(call, &command, address, NULL))
        return false;
    return (programs_run(call, &command, run, &e) && strstr(buf_str(&run->output), "\nhostname ") &&
            strstr(buf_str(&run->output), "\nport ")) ||
           call_refuse(call, "could not learn from `ssh -G` where %s leads: %s", address->host,
                       buf_str(&run->errors));
}

/* The host may be an alias, and a rule may deny what it stands for. */
static bool may_connect_behind_alias(struct service_call *call,
                                     const struct remote_address *address)
{
    OWNED_RUN run = {0};
    if (!print_settings(call, address, &run))
        return false;
    const char *host = strstr(buf_str(&run.output), "\nhostname ") + strlen("\nhostname ");
    const char *port = strstr(buf_str(&run.output), "\nport ") + strlen("\nport ");
    OWNED char *name = xstrndup(host, strcspn(host, "\n"));
    return asking_may_connect(call, name, (uint16_t)strtoul(port, NULL, 10), NULL);
}

static char *first_objection(const struct services *services, const struct strv *lines,
                             const char *search_path)
{
    for (size_t i = 0; i < lines->count; i++) {
        OWNED char *objection = programs_objection(services, lines->items[i], search_path);
        if (objection)
            return xasprintf("its config has `%.200s`, and %s", lines->items[i], objection);
    }
    return NULL;
}

/* ssh reads its config at each start, and a tree may have been granted since the last. A command
 * for another host counts if this host has any, since that may lead through the other. */
static bool check_ssh_config(struct service_call *call, const struct remote_address *address,
                             const char *search_path)
{
    const struct services_config *config = &call->services->config;
    OWNED_SSH_CONFIG ssh = {0};
    OWNED_RUN run = {0};
    OWNED char *configured = configured_ssh(call->services);
    ssh_config_read(&ssh, configured, "/", config->project->home);
    for (size_t i = 0; i < ssh.paths.count; i++)
        if (host_command_agent_controls(policy_settings(config->policy), config->project,
                                        ssh.paths.items[i]))
            return call_refuse(call, SSH_REFUSED AGENT_CAN_CHANGE, ssh.paths.items[i]);
    OWNED char *always = first_objection(call->services, &ssh.commands, search_path);
    if (always)
        return call_refuse(call, SSH_REFUSED "%s", always);
    OWNED char *for_some = first_objection(call->services, &ssh.host_commands, search_path);
    return !for_some || (print_settings(call, address, &run) &&
                         (!ssh_config_has_host_command(buf_str(&run.output)) ||
                          call_refuse(call, SSH_REFUSED "%s", for_some)));
}

static bool has_connect_denial(const struct policy *policy)
{
    const struct policy_line *line;
    for (size_t i = 0; (line = policy_line(policy, i)); i++)
        if (starts_with(line->text, "deny connect ") && line->layer != LAYER_PROFILE)
            return true;
    return false;
}

/* Judge the use of an ssh remote, and find the command that runs `service` there. The path is
 * quoted as git does it, which is the form that git-shell and the code hosts accept. */
static bool prepare_ssh(struct service_call *call, struct host_command *command, const char *url,
                        const char *purpose, const char *service, const char *operation)
{
    OWNED_ADDRESS address;
    remote_address_parse(&address, url);
    if (address.transport != TRANSPORT_SSH || !call->services->serves_ssh)
        return call_refuse(call, "'%.200s' is no plain [USER@]HOST:PATH, so ssh is not run for it",
                           url);
    OWNED_BUF line = {0};
    buf_printf(&line, "%s '", service);
    for (const char *at = address.path; *at; at++)
        buf_printf(&line, strchr("'!", *at) ? "'\\%c'" : "%c", *at);
    buf_printf(&line, "'%s%s", operation ? " " : "", operation ? operation : "");
    return asking_may_connect(call, address.host, address.port ? address.port : SSH_PORT, NULL) &&
           git_access_judge(call, url, purpose, "") &&
           find_ssh(call, command, &address, line.data) &&
           check_ssh_config(call, &address, command->path) &&
           (!has_connect_denial(call->services->config.policy) ||
            may_connect_behind_alias(call, &address));
}

static bool prepare_local(struct service_call *call, struct host_command *command, const char *url,
                          const char *purpose, const char *service)
{
    const struct remote *remote = remotes_find(&call->services->remotes, url);
    struct err e;
    if (!remote || !remote->repository)
        return call_refuse(call, "%.200s was no remote of this repository when the run began", url);
    if (call->services->config.offline)
        return call_refuse(call, "%s lies outside the sandbox, and the run is --offline",
                           remote->name);
    if (!git_access_judge(call, url, purpose, ""))
        return false;
    OWNED_FD found = helper_open(LOCAL_PROGRAM, &e);
    OWNED char *link = xasprintf("/proc/self/fd/%d", found);
    *command = (struct host_command){realpath(link, NULL), xstrdup("/usr/bin"), {0}};
    strv_extend(&command->argv, WORDS(LOCAL_PROGRAM, service, remote->repository));
    return command->program ||
           call_refuse(call, LOCAL_PROGRAM " is missing; install agentsup again");
}

/* Waits for the program, and sends it `ending` if the helper goes. Returns its status. */
static int await_exit(struct service_call *call, pid_t pid, int ending)
{
    OWNED_FD pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    OWNED_PACKET(packet);
    struct pollfd fds[] = {{pidfd, POLLIN, 0}, {call->socket, POLLIN, 0}};
    while (pidfd >= 0 && fd_poll(fds, COUNT(fds), -1) > 0 && !fds[0].revents &&
           packet_receive(call->socket, &packet))
        programs_say_slow(call);
    if (!fds[0].revents)
        kill(-pid, ending);
    int status = -1;
    (void)TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return WIFEXITED(status) ? WEXITSTATUS(status) : SSH_FAILED;
}

/* Start the program, and hand the helper its pipes. Returns 0 on failure. */
static pid_t start(struct service_call *call, const struct host_command *command, int errors)
{
    int in[2] = {-1, -1}, out[2] = {-1, -1};
    pid_t pid = 0;
    OWNED_STRV variables = {0};
    programs_add_variables(&variables);
    if (streq(call_word(call, 2), "version=2") && !call->lists_for_push)
        strv_add(&variables, "GIT_PROTOCOL=version=2");
    if (pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0 &&
        host_command_spawn(command, &variables, (int[]){in[0], out[1], errors, -1}, &pid) == 0) {
        fcntl(in[1], F_SETPIPE_SZ, PIPE_BYTES);
        fcntl(out[0], F_SETPIPE_SZ, PIPE_BYTES);
        packet_send(call->socket, WORDS("ok", call->lists_for_push ? "list" : ""),
                    (int[]){in[1], out[0]}, 2);
    }
    for (size_t i = 0; i < 2; i++) {
        fd_drop(&in[i]);
        fd_drop(&out[i]);
    }
    return pid;
}

bool serve_stream(struct service_call *call)
{
    const char *url = call_word(call, 0), *service = call_word(call, 1);
    const char *purpose =
        streq(service, "git-upload-pack") && !call->lists_for_push ? "fetch" : "list";
    OWNED_COMMAND command = {0};
    OWNED_ADDRESS address;
    remote_address_parse(&address, url);
    bool local = address.transport == TRANSPORT_LOCAL;
    if (!cell_has("git-upload-pack git-receive-pack", service))
        return call_refuse(call, "only git's fetch and push are passed on, and no other command");
    if (local ? !prepare_local(call, &command, url, purpose, service)
              : !prepare_ssh(call, &command, url, purpose, service, NULL))
        return false;
    OWNED_FD errors = fd_holding("");
    pid_t pid = start(call, &command, errors);
    if (!pid)
        return call_refuse(call, "could not start %s on the host", command.program);
    int status = await_exit(call, pid, local ? SIGTERM : SIGKILL); /* agentsup-local tidies up */
    char text[ERRORS_BYTES_MAX] = "";
    bool explains = pread(errors, text, sizeof text - 1, 0) > 0 && !local && status == SSH_FAILED;
    strv_free(&call->results);
    strv_add(&call->results, "exit");
    strv_add_owned(&call->results, xasprintf("%d", status));
    strv_add_owned(&call->results, xasprintf("%s%s", text, explains ? SSH_ADVICE : ""));
    if (local && status == LOCAL_NOT_PUT_RIGHT)
        approvals_notify(call->services->approvals,
                         "a push changed what git obeys in %s, and that could not be undone; look "
                         "at its hooks and settings before you run git there",
                         remotes_find(&call->services->remotes, url)->repository);
    if (explains)
        approvals_notify(call->services->approvals,
                         "ssh to %s failed, and cannot ask you anything: %.*s", address.host,
                         (int)strcspn(text, "\r\n"), text);
    return true;
}

bool serve_lfs(struct service_call *call)
{
    const char *operation = call_word(call, 1);
    OWNED_COMMAND command = {0};
    OWNED_RUN run = {0};
    struct err e;
    if (!cell_has("upload download", operation))
        return call_refuse(call, "LFS files can only be uploaded or downloaded");
    if (!prepare_ssh(call, &command, call_word(call, 0),
                     streq(operation, "upload") ? "list" : "fetch", "git-lfs-authenticate",
                     operation))
        return false;
    if (!programs_run(call, &command, &run, &e))
        return call_refuse(call, "git-lfs-authenticate failed: %s", buf_str(&run.errors));
    strv_add(&call->results, buf_str(&run.output));
    return true;
}
