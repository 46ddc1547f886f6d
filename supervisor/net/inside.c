#include "supervisor/net/inside.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "supervisor/net/socket/layout.h"
#include "util/fd.h"

_Static_assert(INSIDE_COUNT <= NET_INSIDE_MAX, "every slot must fit");

static struct sockaddr_in inet4(uint32_t host, uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(host)};
}

static int open_socket(int family, int type, int protocol)
{
    return socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol);
}

static int open_server(int type, const struct sockaddr *address, socklen_t length)
{
    OWNED_FD fd = open_socket(address->sa_family, type, 0);
    if (fd < 0 || bind(fd, address, length) < 0)
        return -1;
    if (type == SOCK_STREAM && listen(fd, SOMAXCONN) < 0)
        return -1;
    return fd_take(&fd);
}

static int open_server4(int type, uint32_t host, uint16_t port)
{
    struct sockaddr_in address = inet4(host, port);
    return open_server(type, (struct sockaddr *)&address, sizeof address);
}

static int open_inside_fd(enum inside_fd which)
{
    struct sockaddr_in6 loopback6 = {
        .sin6_family = AF_INET6, .sin6_port = htons(JOIN_PORT), .sin6_addr = IN6ADDR_LOOPBACK_INIT};

    switch (which) {
    case INSIDE_DNS_UDP:
        return open_server4(SOCK_DGRAM, DNS_SERVER_ADDRESS, DNS_SERVER_PORT);
    case INSIDE_DNS_TCP:
        return open_server4(SOCK_STREAM, DNS_SERVER_ADDRESS, DNS_SERVER_PORT);
    case INSIDE_JOIN4:
        return open_server4(SOCK_STREAM, INADDR_ANY, JOIN_PORT);
    case INSIDE_JOIN6:
        return open_server(SOCK_STREAM, (struct sockaddr *)&loopback6, sizeof loopback6);
    case INSIDE_SOCK_DIAG:
        return open_socket(AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG);
    case INSIDE_PROC_TCP4:
        return open("/proc/thread-self/net/tcp", O_RDONLY | O_CLOEXEC);
    default:
        return open("/proc/thread-self/net/tcp6", O_RDONLY | O_CLOEXEC);
    }
}

static bool set_alias(int control, unsigned long request, uint32_t value)
{
    struct ifreq alias = {.ifr_name = "lo:net"};
    struct sockaddr_in address = inet4(value, 0);
    memcpy(&alias.ifr_addr, &address, sizeof address);
    return ioctl(control, request, &alias) == 0;
}

/* A prefix on loopback makes every address in it local. It also convinces AI_ADDRCONFIG that there
 * is an IPv4 network. */
static bool raise_loopback(struct err *e)
{
    OWNED_FD control = open_socket(AF_INET, SOCK_DGRAM, 0);
    struct ifreq lo = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    if (control < 0 || ioctl(control, SIOCSIFFLAGS, &lo) < 0)
        return err_set(e, errno, "bring up the sandbox's loopback interface");
    if (!set_alias(control, SIOCSIFADDR, SANDBOX_ADDRESS) ||
        !set_alias(control, SIOCSIFNETMASK, STANDIN_MASK))
        return err_set(e, errno, "add the stand-in addresses to the sandbox's loopback interface");
    return true;
}

bool net_inside_open(struct net_inside *inside, struct err *e)
{
    inside->count = 0;
    if (!raise_loopback(e))
        return false;
    for (enum inside_fd which = 0; which < INSIDE_COUNT; which++) {
        int fd = open_inside_fd(which);
        if (fd < 0 && which >= INSIDE_JOIN6)
            fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        if (fd < 0) {
            while (inside->count > 0)
                fd_drop(&inside->fds[--inside->count]);
            return err_set(e, errno, "open the sandbox's resolver and relay sockets");
        }
        inside->fds[inside->count++] = fd;
    }
    return true;
}
