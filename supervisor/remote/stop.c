/* supervisor/remote/stop.c - end a run from another terminal. */
#include <poll.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/socket.h>

#include "supervisor/approvals/control.h"
#include "supervisor/remote/remote.h"
#include "util/fd.h"

enum {
    REPLY_MS = 5000,
    END_MS =
        20000, /* its command has a few seconds to end by itself, and then its log is written */
};

/* The run may be suspended, so it is continued. An older release knows no such request, but takes a
 * hang-up in the same way. The reply shows that the process is still the one that was connected to.
 */
bool remote_stop(const struct project *project, const char *session, struct err *e)
{
    struct ucred peer = {0};
    OWNED_FD socket = control_send(project->state_dir, session, CONTROL_STOP, e);
    if (socket < 0)
        return false;
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    OWNED_FD process = peer.pid ? pidfd_open(peer.pid, 0) : -1;
    pidfd_send_signal(process, SIGCONT, NULL, 0);
    if (!control_receive(socket, session, REPLY_MS, e) &&
        (e->code != ENOSYS || pidfd_send_signal(process, SIGHUP, NULL, 0) < 0))
        return false;
    struct pollfd ended = {process < 0 ? socket : process, POLLIN, 0};
    return poll(&ended, 1, END_MS) > 0 ||
           err_set(e, 0, "session %s was told to stop, but has not ended yet; its process is %d",
                   session, (int)peer.pid);
}
