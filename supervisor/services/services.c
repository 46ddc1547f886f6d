#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>

#include "supervisor/services/state.h"
#include "util/fd.h"
#include "util/os/loop.h"
#include "util/os/thread.h"
#include "util/text.h"

struct services *services_new(const struct services_config *config)
{
    struct services *services = xcalloc(1, sizeof *services);
    *services = (struct services){.config = *config, .sockets = {-1, -1, -1, -1}};
    pthread_mutex_init(&services->lock, NULL);
    return services;
}

bool call_refuse(struct service_call *call, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    free(call->refusal);
    call->refusal = text_escaped(text);
    return false;
}

static bool dispatch(struct service_call *call)
{
    static const struct {
        const char *name;
        call_handler *handle;
    } handlers[] = {
        {"key", serve_key},       {"request", serve_request}, {"reach", serve_reach},
        {"direct", serve_direct}, {"route", serve_route},     {"login", serve_login},
        {"push", serve_push},     {"stream", serve_stream},   {"lfs", serve_lfs},
        {"sign", serve_sign},
    };
    callers_identify(call);
    for (size_t i = 0; i < COUNT(handlers); i++)
        if (streq(packet_word(&call->packet, 0), handlers[i].name))
            return handlers[i].handle(call);
    return call_refuse(call, "there is no such service");
}

static void *run_call(void *arg)
{
    struct service_call *call = arg;
    if (packet_receive(call->socket, &call->packet)) {
        strv_add(&call->results, "ok");
        packet_send(call->socket, dispatch(call) ? &call->results : WORDS("no", call->refusal),
                    NULL, 0);
    }
    shutdown(call->socket, SHUT_WR);
    call->ended = true;
    return NULL;
}

static void call_free(struct service_call *call)
{
    close(call->socket);
    packet_free(&call->packet);
    strv_free(&call->argv);
    strv_free(&call->results);
    free(call->refusal);
    free(call);
}

/* Returns a free place among the running calls, or NULL. */
static struct service_call **collect_ended(struct services *services, bool all)
{
    struct service_call **place = NULL;
    for (struct service_call **each = services->running; each < services->running + CALLS_MAX;
         each++) {
        if (*each && (all || (*each)->ended)) {
            pthread_join((*each)->thread, NULL);
            call_free(TAKE(*each));
        }
        place = *each ? place : each;
    }
    return place;
}

static void on_call(evutil_socket_t fd, short what, void *arg)
{
    (void)what;
    struct services *services = arg;
    OWNED_PACKET(packet);
    struct err e;
    if (!packet_receive(fd, &packet))
        event_del(services->calls);
    if (packet.fds[0] < 0)
        return;
    struct service_call **place = collect_ended(services, false);
    struct service_call *call = xcalloc(1, sizeof *call);
    *call = (struct service_call){services, fd_take(&packet.fds[0]), .packet.fds = {-1, -1, -1}};
    if (place && thread_start(&call->thread, "service", run_call, call, &e))
        *place = call;
    else
        call_free(call);
}

static void drop_sockets(struct services *services)
{
    for (size_t i = 0; i < COUNT(services->first_need); i++)
        loop_drop(&services->first_need[i]);
    fd_drop(&services->sockets.listener);
    fd_drop(&services->sockets.calls);
    fd_drop(&services->sockets.clients);
    fd_drop(&services->sockets.gh);
}

/* The helper alone holds the sockets afterwards, so a client is refused if it has ended. */
static bool launch(struct services *services, struct err *e)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return err_set(e, errno, "open the sockets of " KEYS_PROGRAM);
    services->sockets.calls = ends[1];
    services->calls = loop_event(services->loop, ends[0], EV_READ | EV_PERSIST, on_call, services);
    services->git = git_new(services->sandbox);
    json_auto_t *config = json_object();
    services_describe(services, config);
    bool launched =
        secrets_launch(services->config.secrets, &services->sockets, config, services->loop, e);
    drop_sockets(services);
    return launched &&
           (event_add(services->calls, NULL) == 0 || err_set(e, errno, "watch " KEYS_PROGRAM));
}

static void launch_at_need(struct services *services)
{
    struct err e;
    if (launch(services, &e))
        return;
    approvals_notify(services->approvals, "%s", e.text);
    drop_sockets(services);
}
LOOP_CALLBACK(launch_at_need)

bool services_start(struct services *services, struct sandbox *sandbox, struct event_base *loop,
                    struct approvals *approvals, struct err *e)
{
    struct keys_sockets *sockets = &services->sockets;
    services->sandbox = sandbox;
    services->loop = loop;
    services->config.secrets->approvals = services->approvals = approvals;
    OWNED_FD listener = fd_take(&sandbox->net.fds[INSIDE_KEYS]);
    if (!services->config.secrets->key_count && sockets->clients < 0 && sockets->gh < 0)
        return true;
    sockets->listener = fd_take(&listener);
    if (services->config.secrets->key_count)
        return launch(services, e);
    const int fds[] = {sockets->listener, sockets->clients, sockets->gh};
    for (size_t i = 0; i < COUNT(fds); i++) {
        if (fds[i] < 0)
            continue;
        services->first_need[i] = loop_event(loop, fds[i], EV_READ, on_launch_at_need, services);
        if (event_add(services->first_need[i], NULL) < 0)
            return err_set(e, errno, "watch the services' sockets");
    }
    return true;
}

void services_stop(struct services *services)
{
    if (!services)
        return;
    loop_close(&services->calls);
    drop_sockets(services);
    if (services->git)
        git_cancel(services->git);
    for (size_t i = 0; i < CALLS_MAX; i++)
        if (services->running[i])
            shutdown(services->running[i]->socket, SHUT_RDWR);
    collect_ended(services, true);
}

void services_free(struct services *services)
{
    if (!services)
        return;
    drop_sockets(services);
    asking_forget(services);
    taken_questions_forget(services);
    logins_forget(services);
    free(services->shells);
    git_free(services->git);
    remotes_free(&services->remotes);
    strv_free(&services->settings.names);
    strv_free(&services->settings.values);
    strv_free(&services->gh_hosts);
    pthread_mutex_destroy(&services->lock);
    free(services);
}
