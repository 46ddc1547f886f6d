#include "supervisor/session/shells.h"

#include <sys/socket.h>

#include "supervisor/services/services.h"
#include "util/fd.h"
#include "util/os/loop.h"
#include "util/os/packet.h"

/* Without a listener, every call that the filter traps fails, so the command cannot start. */
static void take_listener(struct starting_shell *shell)
{
    OWNED_PACKET(packet);
    struct ucred leader;
    if (packet_receive(event_get_fd(shell->listener_sent), &packet) &&
        getsockopt(packet.fds[1], SOL_SOCKET, SO_PEERCRED, &leader, &(socklen_t){sizeof leader}) ==
            0) {
        services_add_shell(shell->all->services, leader.pid);
        gate_add_shell(shell->all->gate, fd_take(&packet.fds[0]));
    }
    loop_close(&shell->listener_sent);
}
LOOP_CALLBACK(take_listener)

static int open_filter(struct err *e)
{
    struct sock_fprog filter = {0};
    if (!gate_filter(&filter, e))
        return -1;
    int file = fd_holding_bytes(filter.filter, filter.len * sizeof *filter.filter);
    if (file < 0)
        err_format(e, errno, "pass on the seccomp filter");
    free(filter.filter);
    return file;
}

bool shells_open(struct shells *shells, int client, struct err *e)
{
    struct starting_shell *spare = NULL;
    size_t open = gate_shell_count(shells->gate);
    for (size_t i = 0; i < COUNT(shells->starting); i++) {
        open += shells->starting[i].listener_sent != NULL;
        spare = shells->starting[i].listener_sent ? spare : &shells->starting[i];
    }
    if (open >= GATE_SHELLS_MAX || !spare)
        return err_set(
            e, 0,
            "%d shells, or programs that they left running, are in this sandbox already; end one",
            GATE_SHELLS_MAX);
    int ends[2];
    OWNED_FD filter = open_filter(e);
    if (filter < 0)
        return false;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0)
        return err_set(e, errno, "make a socket pair");
    OWNED_FD ours = ends[0];
    OWNED_FD theirs = ends[1];
    if (!packet_send(ours, &shells->sandbox->plan.env, (int[]){filter, client}, 2) ||
        !sandbox_start_shell(shells->sandbox, theirs))
        return err_set(e, errno, "start a shell in the sandbox");
    control_accept(client);
    *spare = (struct starting_shell){
        shells, loop_event(shells->loop, fd_take(&ours), EV_READ, on_take_listener, spare)};
    event_add(spare->listener_sent, NULL);
    return true;
}

void shells_stop(struct shells *shells)
{
    for (size_t i = 0; i < COUNT(shells->starting); i++)
        loop_close(&shells->starting[i].listener_sent);
}
