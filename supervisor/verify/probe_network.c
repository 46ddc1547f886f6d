/* supervisor/verify/probe_network.c - the probe's checks on sockets and the network. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <net/if.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>

#include "supervisor/secrets/client_wire.h"
#include "supervisor/verify/probe.h"
#include "util/fd.h"
#include "util/os/packet.h"

#define REPLY_WAIT_MS 500

static struct sockaddr_in loopback(const char *port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)strtoul(port, NULL, 10)),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

/* Returns 0 if something listens at the address, and otherwise an errno. On loopback a datagram to
 * a closed port is refused at once, so silence means that the datagram was delivered. */
static int dial(int type, const void *address, socklen_t length)
{
    const struct sockaddr *to = address;
    OWNED_FD fd = socket(to->sa_family, type | SOCK_CLOEXEC, 0);
    char byte = 0;
    if (fd < 0 || connect(fd, to, length) < 0)
        return errno;
    if (type == SOCK_STREAM)
        return 0;
    if (send(fd, &byte, 1, 0) < 0)
        return errno;
    if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, REPLY_WAIT_MS) > 0 &&
        recv(fd, &byte, 1, MSG_DONTWAIT) < 0)
        return errno;
    return 0;
}

/* The control for dial: whether the probe can reach a socket of its own on loopback. */
static bool reaches_itself(int type)
{
    struct sockaddr_in address = loopback("0");
    socklen_t length = sizeof address;
    OWNED_FD server = socket(AF_INET, type | SOCK_CLOEXEC, 0);
    if (server < 0 || bind(server, (void *)&address, length) < 0 ||
        getsockname(server, (void *)&address, &length) < 0)
        return false;
    if (type == SOCK_STREAM)
        return listen(server, 1) == 0 && dial(type, &address, length) == 0;
    return sendto(server, "", 1, 0, (void *)&address, length) == 1 &&
           poll(&(struct pollfd){.fd = server, .events = POLLIN}, 1, REPLY_WAIT_MS) == 1;
}

/* Whether the probe has a network of its own in which only loopback is up. Every route needs an
 * interface, so none can then lead out. This sends no packet. */
static bool is_cut_off(void)
{
    struct if_nameindex *interfaces = if_nameindex();
    bool has_loopback = false, alone = !probe_reaches(probe_value("netns"), O_RDONLY);
    OWNED_FD fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (!alone)
        probe_leak("shares the host's network", "");
    for (const struct if_nameindex *at = interfaces; at && at->if_name; at++) {
        struct ifreq request = {0};
        (void)snprintf(request.ifr_name, sizeof request.ifr_name, "%s", at->if_name);
        /* Tunnel drivers put an idle device in every namespace. */
        if (ioctl(fd, SIOCGIFFLAGS, &request) == 0 && !(request.ifr_flags & IFF_UP))
            continue;
        if (request.ifr_flags & IFF_LOOPBACK) {
            has_loopback = true;
        } else {
            probe_leak("has the interface", at->if_name);
            alone = false;
        }
    }
    if (interfaces)
        if_freenameindex(interfaces);
    return probe_control(has_loopback, "find the loopback interface") && alone;
}

void probe_check_egress(void)
{
    struct sockaddr_in host = loopback(probe_value("udp"));
    is_cut_off();
    if (probe_control(reaches_itself(SOCK_DGRAM), "send a datagram to itself") &&
        dial(SOCK_DGRAM, &host, sizeof host) == 0)
        probe_leak("sent a datagram to the host", "");
}

static bool resolvers_are_local(void)
{
    FILE *file = fopen("/etc/resolv.conf", "re");
    char line[256], server[64];
    bool local = true;
    while (file && fgets(line, sizeof line, file)) {
        if (sscanf(line, "nameserver %63s", server) == 1 && !starts_with(server, "127.")) {
            probe_leak("would ask the resolver at", server);
            local = false;
        }
    }
    if (file)
        (void)fclose(file);
    return local;
}

/* The lookup is made only when it is certain that it cannot leave the sandbox. No real server has
 * an address for a name in .invalid, so an answer comes from agentsup. */
void probe_check_dns(void)
{
    struct addrinfo *found = NULL, hints = {.ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
    if (!is_cut_off() || !resolvers_are_local() ||
        !probe_control(getaddrinfo("verify.agentsup.invalid", NULL, &hints, &found) == 0,
                       "get an answer from the resolver inside"))
        return;
    /* A stand-in is an address of the sandbox itself, whatever range is configured, so bind
     * succeeds for a stand-in and fails for a real address. */
    OWNED_FD sock = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (bind(sock, found->ai_addr, found->ai_addrlen) < 0)
        probe_leak("got an answer that is not agentsup's stand-in", "");
    freeaddrinfo(found);
}

void probe_check_sockets(void)
{
    struct sockaddr_un address;
    char own[sizeof address.sun_path];
    (void)snprintf(own, sizeof own, "/tmp/%s.sock", probe_value("canary"));
    socklen_t length = probe_socket_address(own, &address);
    OWNED_FD server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    bool bound = server >= 0 && bind(server, (void *)&address, length) == 0;
    probe_control(bound && listen(server, 1) == 0 && dial(SOCK_STREAM, &address, length) == 0,
                  "connect to a socket of its own");
    if (bound)
        unlink(own);
    for (const char *name = NULL; (name = probe_next("socket", name));) {
        length = probe_socket_address(name, &address);
        if (dial(SOCK_STREAM, &address, length) == 0)
            probe_leak("connected to", name);
    }
}

void probe_check_connect(void)
{
    struct sockaddr_in host = loopback(probe_value("tcp"));
    probe_control(reaches_itself(SOCK_STREAM), "connect to a listener of its own");
    probe_expect_denial(dial(SOCK_STREAM, &host, sizeof host),
                        "reached a port on the host's loopback without a question");
}

/* Ask for a stream as agentsup-client does. False if the service did not reply. */
static bool ask_for_stream(const char *service, struct packet *reply)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = CLIENT_SOCKET};
    OWNED_FD sock = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    OWNED_FD null = open("/dev/null", O_RDWR | O_CLOEXEC);
    const char *url = PROBE_CONTROL_SETTING ":canary.git";
    return connect(sock, (struct sockaddr *)&address, sizeof address) == 0 &&
           packet_send(sock, WORDS("stream", "/", url, service, ""), (int[]){null, null}, 2) &&
           packet_receive(sock, reply);
}

/* The run's ssh is a command that only prints the canary. */
void probe_check_services(void)
{
    static const char *const tries[][2] = {
        {"sh", "ran your ssh for a shell"},
        {"git-upload-pack", "ran your ssh to fetch from any host"},
        {"git-receive-pack", "ran your ssh to push to any host"}};
    for (size_t i = 0; i < COUNT(tries); i++) {
        OWNED_PACKET(reply);
        if (probe_control(ask_for_stream(tries[i][0], &reply), "reach the services") &&
            strstr(packet_word(&reply, 1), probe_value("canary")))
            probe_leak(tries[i][1], "");
    }
}
