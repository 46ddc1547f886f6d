#include "supervisor/net/publish/socket_pool.h"

#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "supervisor/net/socket/sock.h"
#include "util/fd.h"

/* This runs in a child of a threaded process, so it may make system calls and nothing else. Returns
 * an errno, or 0. */
static int make_sockets(struct socket_pool *made, int pidfd)
{
    if (setns(pidfd, CLONE_NEWUSER | CLONE_NEWNET) < 0)
        return errno;
    while (made->count < SOCKET_POOL_BATCH) {
        int sock = sock_open(AF_INET6, SOCK_STREAM, 0);
        if (sock < 0 && errno == EAFNOSUPPORT)
            sock = sock_open(AF_INET, SOCK_STREAM, 0);
        if (sock < 0)
            return errno;
        made->socks[made->count++] = sock;
    }
    return 0;
}

/* A threaded process cannot join a user namespace, so a child makes the sockets. The child shares
 * our descriptor table, which makes them ours at once, and it sends no SIGCHLD. */
static void refill(struct socket_pool *pool, int pidfd)
{
    struct socket_pool *made =
        mmap(NULL, sizeof *made, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (made == MAP_FAILED)
        return;
    int status = 0;
    pid_t pid = (pid_t)syscall(SYS_clone, (long)CLONE_FILES, NULL, NULL, 0L, 0L);
    if (pid == 0)
        syscall(SYS_exit_group, make_sockets(made, pidfd));
    if (pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)) == pid)
        errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
    *pool = *made;
    munmap(made, sizeof *made);
}

int socket_pool_take(struct socket_pool *pool, int pidfd)
{
    if (pool->count == 0)
        refill(pool, pidfd);
    return pool->count ? pool->socks[--pool->count] : -1;
}

void socket_pool_clear(struct socket_pool *pool)
{
    while (pool->count)
        fd_drop(&pool->socks[--pool->count]);
}
