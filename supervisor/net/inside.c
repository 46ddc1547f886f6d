#include "supervisor/net/inside.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <net/if.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "supervisor/net/socket/sock.h"
#include "util/fd.h"

/* A socket stays in the namespace where it was made, whoever holds it later. So these listen to the
 * sandbox alone, and what the supervisor sends on them cannot reach the host's network. */
static int open_inside_fd(enum inside_fd which)
{
    switch (which) {
    case INSIDE_DNS_UDP:
        return sock_listen(SOCK_DGRAM, addr_v4(DNS_SERVER_ADDRESS, DNS_SERVER_PORT), false);
    case INSIDE_DNS_TCP:
        return sock_listen(SOCK_STREAM, addr_v4(DNS_SERVER_ADDRESS, DNS_SERVER_PORT), false);
    case INSIDE_KEYS:
        return sock_listen(SOCK_STREAM, addr_v4(INADDR_LOOPBACK, SECRET_PORT), false);
    case INSIDE_JOIN4:
        return sock_listen(SOCK_STREAM, addr_v4(INADDR_ANY, JOIN_PORT), false);
    case INSIDE_JOIN6:
        return sock_listen(SOCK_STREAM, addr_loopback(AF_INET6, JOIN_PORT), false);
    case INSIDE_SOCK_DIAG:
        return sock_open(AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG);
    case INSIDE_PROC_TCP4:
        return open("/proc/thread-self/net/tcp", O_RDONLY | O_CLOEXEC);
    default:
        return open("/proc/thread-self/net/tcp6", O_RDONLY | O_CLOEXEC);
    }
}

static bool set_alias(int control, unsigned long request, uint32_t value)
{
    struct ifreq alias = {.ifr_name = "lo:net"};
    alias.ifr_addr = addr_v4(value, 0).any;
    return ioctl(control, request, &alias) == 0;
}

/* Giving loopback the stand-in range makes every stand-in an address of the namespace itself, so a
 * packet to one goes nowhere else. It also convinces AI_ADDRCONFIG that there is an IPv4
 * network. */
static bool raise_loopback(struct standin_range range, struct err *e)
{
    OWNED_FD control = sock_open(AF_INET, SOCK_DGRAM, 0);
    struct ifreq lo = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    if (control < 0 || ioctl(control, SIOCSIFFLAGS, &lo) < 0)
        return err_set(e, errno, "bring up the sandbox's loopback interface");
    if (!set_alias(control, SIOCSIFADDR, SANDBOX_ADDRESS(range)) ||
        !set_alias(control, SIOCSIFNETMASK, range.mask))
        return err_set(e, errno, "add the stand-in addresses to the sandbox's loopback interface");
    return true;
}

bool net_inside_open(struct net_inside *inside, struct standin_range range, struct err *e)
{
    inside->count = 0;
    if (!raise_loopback(range, e))
        return false;
    for (enum inside_fd which = 0; which < INSIDE_COUNT; which++) {
        int fd = open_inside_fd(which);
        if (fd < 0 && which >= INSIDE_JOIN6)
            fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (fd < 0)
            return err_set(e, errno, "open the sandbox's resolver and relay sockets");
        inside->fds[inside->count++] = fd;
    }
    return true;
}
