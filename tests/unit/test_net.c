/* The relay between two network namespaces of this test's own: the "host" and the "sandbox".
 * The test plays the gate, the agent and the servers. */
#include "tests/unit/unit.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "supervisor/net/net.h"
#include "supervisor/net/relay/pipes.h"
#include "supervisor/net/socket/sock.h"
#include "util/fd.h"

#define FAR 0xc613ff01u /* 198.19.255.1, which the "host" has on its loopback */
#define PORT 443
#define RANGE standin_range(0, 0)

static int host_namespace, sandbox_namespace;
static struct net_inside inside;
static struct net *net;
static struct net_route route;
static int fds_before;

static void enter(int namespace)
{
    assert_int_equal(setns(namespace, CLONE_NEWNET), 0);
}

static int socket_in(int namespace, int family, int type)
{
    enter(namespace);
    int sock = socket(family, type, 0);
    enter(host_namespace);
    assert_true(sock >= 0);
    return sock;
}

static int server(int namespace, uint32_t host, int backlog)
{
    union addr address = addr_v4(host, PORT);
    int sock = socket_in(namespace, AF_INET, SOCK_STREAM);
    sock_set(sock, SOL_SOCKET, SO_REUSEADDR, 1);
    assert_int_equal(bind(sock, &address.any, sizeof address.v4), 0);
    assert_int_equal(listen(sock, backlog), 0);
    return sock;
}

static int client(int flags)
{
    return socket_in(sandbox_namespace, AF_INET, SOCK_STREAM | flags);
}

/* The stand-in address of a name of one label. */
static union addr resolve(const char *name)
{
    uint8_t packet[128] = {[5] = 1, [12] = (uint8_t)strlen(name)};
    size_t size = 13 + strlen(name) + 5;
    memcpy(packet + 13, name, strlen(name) + 1);
    packet[size - 3] = packet[size - 1] = 1;
    OWNED_FD sock = socket_in(sandbox_namespace, AF_INET, SOCK_DGRAM);
    union addr dns_server = addr_v4(DNS_SERVER_ADDRESS, DNS_SERVER_PORT), found = addr_v4(0, PORT);
    assert_int_equal(sendto(sock, packet, size, 0, &dns_server.any, sizeof dns_server.v4), size);
    assert_int_equal(recv(sock, packet, sizeof packet, 0), size + 16);
    memcpy(&found.v4.sin_addr, packet + size + 12, 4);
    return found;
}

static enum net_way way_to(int sock, union addr to)
{
    struct sockaddr_storage address = {0};
    memcpy(&address, &to, sizeof to);
    net_route(net, sock, &address, addr_length(&to), &route);
    return route.way;
}

static sem_t answered;
static int result;

static void on_done(void *arg, int value)
{
    (void)arg;
    result = value;
    sem_post(&answered);
}

static int allow(int sock, union addr to, bool local_ok)
{
    assert_int_equal(way_to(sock, to), NET_OUTSIDE);
    net_connect(net, dup(sock), &route, local_ok, NULL, on_done, NULL);
    sem_wait(&answered);
    return result;
}

static void expect(int sock, const char *text)
{
    char got[64] = {0};
    assert_int_equal(recv(sock, got, strlen(text), MSG_WAITALL), strlen(text));
    assert_string_equal(got, text);
}

/* With 0, an orderly end. */
static void expect_end(int sock, int error)
{
    char byte;
    poll(&(struct pollfd){.fd = sock, .events = POLLIN}, 1, -1);
    ssize_t got = recv(sock, &byte, 1, 0);
    assert_true(got <= 0);
    assert_int_equal(got < 0 ? errno : 0, error);
}

static int count_fds(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

TEST(name_connects_and_each_half_closes_alone)
{
    OWNED_FD listener = server(host_namespace, FAR, 8), sock = client(0);
    union addr to = resolve("Far"), peer;
    assert_int_equal(allow(sock, to, false), 0);
    assert_string_equal(route.host, "far");
    assert_false(fcntl(sock, F_GETFL) & O_NONBLOCK);
    assert_int_equal(getpeername(sock, &peer.any, &(socklen_t){sizeof peer}), 0);
    assert_true(addr_same_host(&peer, &to));
    assert_int_equal(way_to(sock, to), NET_INSIDE);

    OWNED_FD far = accept(listener, NULL, NULL);
    assert_true(fd_write_all(sock, "ping", 4));
    shutdown(sock, SHUT_WR);
    expect(far, "ping");
    expect_end(far, 0);
    assert_true(fd_write_all(far, "pong", 4));
    fd_drop(&far);
    expect(sock, "pong");
    expect_end(sock, 0);
}

TEST(dual_stack_socket_and_a_port_taken_inside)
{
    OWNED_FD listener = server(host_namespace, FAR, 8);
    OWNED_FD own = server(sandbox_namespace, INADDR_ANY, 8);
    OWNED_FD sock = socket_in(sandbox_namespace, AF_INET6, SOCK_STREAM);
    union addr to = resolve("far");
    assert_int_equal(allow(sock, addr_mapped(&to), false), 0);
    OWNED_FD far = accept(listener, NULL, NULL);
    assert_true(fd_write_all(far, "hello", 5));
    expect(sock, "hello");
    assert_int_equal(poll(&(struct pollfd){.fd = own, .events = POLLIN}, 1, 0), 0);
}

TEST(reset_follows_the_bytes_before_it)
{
    OWNED_FD listener = server(host_namespace, FAR, 8), sock = client(0);
    assert_int_equal(allow(sock, resolve("far"), false), 0);
    int far = accept(listener, NULL, NULL);
    assert_true(fd_write_all(far, "too large", 9));
    sock_reset(&far);
    expect(sock, "too large");
    expect_end(sock, ECONNRESET);
}

TEST(failure_leaves_the_socket_usable)
{
    OWNED_FD sock = client(0);
    assert_int_equal(allow(sock, resolve("far"), false), ECONNREFUSED);
    assert_int_equal(allow(sock, resolve("unknown"), false), EHOSTUNREACH);
    OWNED_FD listener = server(host_namespace, INADDR_LOOPBACK, 8);
    assert_int_equal(allow(sock, resolve("near"), false), NET_NEEDS_LOCAL);
    assert_int_equal(allow(sock, resolve("zero"), false), NET_NEEDS_LOCAL);
    assert_int_equal(allow(sock, resolve("both"), false), ECONNREFUSED);
    assert_int_equal(poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, 0), 0);
    assert_int_equal(allow(sock, resolve("both"), true), 0);
}

/* A full backlog makes the server ignore handshakes. */
TEST(non_blocking_caller_is_let_go_and_reset_later)
{
    OWNED_FD listener = server(host_namespace, FAR, 0), first = client(0);
    OWNED_FD sock = client(SOCK_NONBLOCK);
    assert_int_equal(allow(first, resolve("far"), false), 0);
    poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, -1);
    assert_int_equal(allow(sock, resolve("far"), false), EINPROGRESS);
    assert_true(fd_write_all(sock, "early", 5));
    fd_drop(&listener);
    expect_end(sock, ECONNRESET);
}

TEST(localhost_prefers_inside_then_the_host)
{
    OWNED_FD sock = client(0), sock6 = socket_in(sandbox_namespace, AF_INET6, SOCK_STREAM);
    union addr to = addr_loopback(AF_INET, PORT);
    assert_int_equal(way_to(sock, to), NET_REFUSED);
    assert_int_equal(route.error, ECONNREFUSED);

    OWNED_FD outer = server(host_namespace, INADDR_ANY, 8);
    assert_int_equal(way_to(sock, addr_v4(INADDR_ANY, PORT)), NET_OUTSIDE);
    assert_string_equal(route.host, "localhost");
    assert_true(route.own_machine);

    int inner = server(sandbox_namespace, INADDR_LOOPBACK, 8);
    assert_int_equal(way_to(sock, to), NET_INSIDE);
    assert_int_equal(way_to(sock6, addr_loopback(AF_INET6, PORT)), NET_INSIDE);
    fd_drop(&inner);
    assert_int_equal(poll(&(struct pollfd){.fd = outer, .events = POLLIN}, 1, 0), 0);
    assert_int_equal(allow(sock, to, false), 0);
}

TEST(other_routes)
{
    OWNED_FD sock = client(0), udp = socket_in(sandbox_namespace, AF_INET, SOCK_DGRAM);
    assert_int_equal(way_to(udp, resolve("far")), NET_INSIDE);
    assert_int_equal(way_to(sock, (union addr){.any.sa_family = AF_UNSPEC}), NET_INSIDE);
    assert_int_equal(way_to(sock, addr_v4(SANDBOX_ADDRESS(RANGE), PORT)), NET_INSIDE);
    assert_int_equal(way_to(sock, addr_v4(RANGE.first + 999, PORT)), NET_REFUSED);
    assert_int_equal(way_to(sock, addr_v4(0x0a000001, PORT)), NET_OUTSIDE);
    assert_string_equal(route.host, "10.0.0.1");
    assert_true(route.private_address && !route.own_machine);
}

TEST(relay_resets_whoever_was_not_allowed)
{
    OWNED_FD sock = client(0), direct = client(0);
    union addr join_address = addr_v4(SANDBOX_ADDRESS(RANGE), JOIN_PORT);
    if (connect(sock, &join_address.any, sizeof join_address.v4) == 0)
        expect_end(sock, ECONNRESET);
    else
        assert_int_equal(errno, ECONNRESET);

    OWNED_FD listener = server(host_namespace, FAR, 8), allowed = client(0);
    assert_true(listener >= 0);
    union addr to = resolve("far");
    assert_int_equal(allow(allowed, to, false), 0);
    assert_int_equal(connect(direct, &to.any, sizeof to.v4), -1);
    assert_int_equal(errno, ECONNREFUSED);
}

TEST(many_connections_keep_their_own_bytes)
{
    OWNED_FD listener = server(host_namespace, FAR, 8);
    union addr to = resolve("far");
    int near[200], far[COUNT(near)];
    for (size_t i = 0; i < COUNT(near); i++) {
        near[i] = client(0);
        assert_int_equal(allow(near[i], to, false), 0);
        far[i] = accept(listener, NULL, NULL);
        dprintf(near[i], "%zu", i);
    }
    for (size_t i = 0; i < COUNT(near); i++) {
        OWNED char *text = xasprintf("%zu", i);
        expect(far[i], text);
        fd_drop(&near[i]);
        fd_drop(&far[i]);
    }
}

/* Like allow(), but the process can open only `room` more descriptors. */
static int allow_with_room(int sock, union addr to, size_t room)
{
    int copy = dup(sock), taken[128];
    struct rlimit before;
    getrlimit(RLIMIT_NOFILE, &before);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){COUNT(taken), before.rlim_max}), 0);
    size_t count = 0;
    while ((taken[count] = dup(sock)) >= 0)
        count++;
    for (; room > 0 && count > 0; room--)
        close(taken[--count]);
    assert_int_equal(way_to(sock, to), NET_OUTSIDE);
    net_connect(net, copy, &route, false, NULL, on_done, NULL);
    sem_wait(&answered);
    while (count > 0)
        close(taken[--count]);
    setrlimit(RLIMIT_NOFILE, &before);
    return result;
}

TEST(each_step_of_a_connect_can_run_out_of_descriptors)
{
    OWNED_FD listener = server(host_namespace, INADDR_ANY, 8);
    OWNED_FD by_name = client(0), by_loopback = client(0);
    assert_true(listener >= 0);
    int socks[] = {by_name, by_loopback};
    union addr targets[] = {resolve("far"), addr_loopback(AF_INET, PORT)};
    for (size_t i = 0; i < COUNT(socks); i++) {
        assert_int_equal(allow_with_room(socks[i], targets[i], 0), ENFILE);
        assert_int_equal(allow_with_room(socks[i], targets[i], 1), ENFILE);
        assert_int_equal(allow_with_room(socks[i], targets[i], 2), 0);
    }
}

struct late_answer {
    sem_t given;
    int result;
};

static void on_late_answer(void *arg, int value)
{
    struct late_answer *answer = arg;
    answer->result = value;
    sem_post(&answer->given);
}

/* A client that drops every packet that it is sent, and whose connect has been allowed. */
static int deaf_client(union addr to, struct late_answer *answer)
{
    struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
    struct sock_fprog filter = {1, &drop};
    int sock = client(0);
    assert_int_equal(setsockopt(sock, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter), 0);
    assert_int_equal(way_to(sock, to), NET_OUTSIDE);
    sem_init(&answer->given, 0, 0);
    net_connect(net, dup(sock), &route, false, NULL, on_late_answer, answer);
    while (way_to(sock, to) == NET_OUTSIDE) /* until its handshake begins */
        poll(NULL, 0, 1);
    return sock;
}

TEST(pending_join_is_not_given_to_another_socket)
{
    OWNED_FD listener = server(host_namespace, FAR, 8), other = client(0);
    union addr to = resolve("far"), join_address = to;
    static struct late_answer late;
    OWNED_FD slow = deaf_client(to, &late), far = accept(listener, NULL, NULL);
    assert_true(fd_write_all(far, "for slow", 8));

    addr_set_port(&join_address, JOIN_PORT);
    if (connect(other, &join_address.any, sizeof join_address.v4) == 0)
        expect_end(other, ECONNRESET);
    else
        assert_int_equal(errno, ECONNRESET);

    sock_set(slow, SOL_SOCKET, SO_DETACH_FILTER, 0);
    sem_wait(&late.given);
    assert_int_equal(late.result, 0);
    expect(slow, "for slow");
}

TEST(unfinished_handshake_holds_up_no_other)
{
    OWNED_FD listener = server(host_namespace, FAR, 8), sock = client(0);
    union addr to = resolve("far");
    static struct late_answer never, late;
    OWNED_FD deaf = deaf_client(to, &never), deaf_far = accept(listener, NULL, NULL);
    OWNED_FD slow = deaf_client(to, &late), slow_far = accept(listener, NULL, NULL);

    assert_int_equal(allow(sock, to, false), 0);
    OWNED_FD far = accept(listener, NULL, NULL);
    assert_true(fd_write_all(far, "quick", 5));
    expect(sock, "quick");
    assert_int_equal(sem_trywait(&never.given), -1);

    sock_set(slow, SOL_SOCKET, SO_DETACH_FILTER, 0);
    sem_wait(&late.given);
    assert_int_equal(late.result, 0);
    assert_true(fd_write_all(slow_far, "slow", 4));
    expect(slow, "slow");

    sem_wait(&never.given);
    assert_int_equal(never.result, ETIMEDOUT);
    expect_end(deaf_far, ECONNRESET);
    assert_int_equal(way_to(deaf, to), NET_OUTSIDE);
}

static uint8_t pattern[251 * 257];

static void fill_pattern(void)
{
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (uint8_t)(i % 251);
}

/* Send the pattern until the relay pushes back. Returns how much went. */
static size_t flood(int sock)
{
    size_t written = 0;
    while (poll(&(struct pollfd){.fd = sock, .events = POLLOUT}, 1, 50) == 1) {
        ssize_t sent = send(sock, pattern + written % 251, sizeof pattern - 251, MSG_DONTWAIT);
        written += sent > 0 ? (size_t)sent : 0;
        assert_true(written < 1U << 28);
    }
    return written;
}

static void expect_pattern(int sock, size_t total)
{
    static uint8_t got[sizeof pattern - 251];
    for (size_t arrived = 0; arrived < total;) {
        ssize_t count =
            recv(sock, got, total - arrived < sizeof got ? total - arrived : sizeof got, 0);
        assert_true(count > 0 && memcmp(got, pattern + arrived % 251, (size_t)count) == 0);
        arrived += (size_t)count;
    }
}

/* More of them stall than there are pipes, and one is given up with its pipe full. */
TEST(stalled_downloads_keep_their_own_bytes)
{
    OWNED_FD listener = server(host_namespace, FAR, 8);
    int near[PIPES_MAX + 2], far[COUNT(near)];
    size_t written[COUNT(near)];
    for (size_t i = 0; i < COUNT(near); i++) {
        near[i] = client(0);
        assert_int_equal(allow(near[i], resolve("far"), false), 0);
        far[i] = accept(listener, NULL, NULL);
        written[i] = flood(far[i]);
    }
    sock_reset(&near[0]);
    expect_end(far[0], ECONNRESET);
    fd_drop(&far[0]);
    for (size_t i = COUNT(near) - 1; i > 0; i--) {
        fd_drop(&far[i]);
        expect_pattern(near[i], written[i]);
        expect_end(near[i], 0);
        fd_drop(&near[i]);
    }
}

TEST(long_download_passes_urgent_data_by_and_ends_in_a_reset)
{
    OWNED_FD listener = server(host_namespace, FAR, 8), sock = client(0);
    assert_int_equal(allow(sock, resolve("far"), false), 0);
    int far = accept(listener, NULL, NULL);
    expect_pattern(sock, flood(far));
    assert_int_equal(send(far, "before!", 7, MSG_OOB), 7);
    assert_true(fd_write_all(far, "after", 5));
    expect(sock, "beforeafter");
    sock_reset(&far);
    expect_end(sock, ECONNRESET);
}

static void *stop(void *arg)
{
    if (net)
        net_stop(TAKE(net));
    return arg;
}

TEST(stop_delivers_what_a_stalled_writer_left)
{
    OWNED_FD listener = server(host_namespace, FAR, 8), sock = client(0);
    assert_int_equal(allow(sock, resolve("far"), false), 0);
    OWNED_FD far = accept(listener, NULL, NULL);

    size_t written = flood(sock);
    fd_drop(&sock);

    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, stop, NULL), 0);
    expect_pattern(far, written);
    expect_end(far, 0);
    pthread_join(thread, NULL);
}

static int new_namespace(void)
{
    struct err e;
    assert_int_equal(unshare(CLONE_NEWNET), 0);
    if (!net_inside_open(&inside, RANGE, &e))
        fail_msg("%s", e.text);
    return open("/proc/thread-self/ns/net", O_RDONLY);
}

static void close_inside(void)
{
    while (inside.count > 0)
        fd_drop(&inside.fds[--inside.count]);
}

static void start_net(bool with_diag)
{
    struct err e;
    fds_before = count_fds();
    host_namespace = new_namespace();
    close_inside();
    sandbox_namespace = new_namespace();
    if (!with_diag)
        dup2(host_namespace, inside.fds[INSIDE_SOCK_DIAG]);
    enter(host_namespace);
    net = net_start(&inside, RANGE, &e);
    assert_non_null(net);
}

static int set_up(void **state)
{
    (void)state;
    start_net(true);
    return 0;
}

static int set_up_without_diag(void **state)
{
    (void)state;
    start_net(false);
    return 0;
}

static int tear_down(void **state)
{
    stop(state);
    close_inside();
    fd_drop(&host_namespace);
    fd_drop(&sandbox_namespace);
    /* A lookup thread that was left to end alone may hold a file for a moment. */
    for (int i = 0; i < 1000 && count_fds() > fds_before; i++)
        poll(NULL, 0, 5);
    return count_fds() > fds_before;
}

static bool isolate(void)
{
    static const char hosts[] = "198.19.255.1 far\n127.0.0.1 near\n0.0.0.0 zero\n"
                                "127.0.0.1 both\n198.19.255.1 both\n";
    char path[] = "/tmp/agentsup-hosts.XXXXXX";
    OWNED_FD file = mkstemp(path);
    bool done = file >= 0 && fd_write_all(file, hosts, sizeof hosts - 1) &&
                unshare(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET) == 0 &&
                mount(path, "/etc/hosts", NULL, MS_BIND, NULL) == 0;
    if (!done)
        perror("enter new namespaces with a private /etc/hosts");
    unlink(path);
    /* The machine's own name services listen in /run. */
    return done && mount("none", "/run", "tmpfs", 0, NULL) == 0;
}

#define NET_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        NET_TEST(name_connects_and_each_half_closes_alone),
        NET_TEST(dual_stack_socket_and_a_port_taken_inside),
        NET_TEST(reset_follows_the_bytes_before_it),
        NET_TEST(failure_leaves_the_socket_usable),
        NET_TEST(non_blocking_caller_is_let_go_and_reset_later),
        NET_TEST(localhost_prefers_inside_then_the_host),
        {"localhost_without_sock_diag", localhost_prefers_inside_then_the_host, set_up_without_diag,
         tear_down, NULL},
        NET_TEST(other_routes),
        NET_TEST(relay_resets_whoever_was_not_allowed),
        NET_TEST(many_connections_keep_their_own_bytes),
        NET_TEST(each_step_of_a_connect_can_run_out_of_descriptors),
        NET_TEST(pending_join_is_not_given_to_another_socket),
        NET_TEST(unfinished_handshake_holds_up_no_other),
        NET_TEST(stalled_downloads_keep_their_own_bytes),
        NET_TEST(long_download_passes_urgent_data_by_and_ends_in_a_reset),
        NET_TEST(stop_delivers_what_a_stalled_writer_left),
    };
    alarm(120);          /* turns a hang into a failure */
    struct rlimit files; /* raised as a session does, since it bounds the number of connections */
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    fill_pattern();
    sem_init(&answered, 0, 0);
    return isolate() ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
