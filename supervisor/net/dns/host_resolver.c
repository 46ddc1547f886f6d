#include "supervisor/net/dns/host_resolver.h"

#include <netdb.h>
#include <utlist.h>

#include "util/fd.h"
#include "util/os/thread.h"

struct host_resolver_request {
    struct lookup *lookup;
    host_resolver_fn *done;
    void *arg;
    struct host_resolver_request *prev, *next;
};

/* One call of getaddrinfo, and the requests that wait for it. */
struct lookup {
    struct host_resolver *resolver;
    bool started;
    struct host_resolver_request *requests;
    struct lookup *prev, *next;
    /* The lookup's thread writes these. The network thread reads them after the result is
     * posted. */
    union addr addresses[HOST_RESOLVER_ADDRESSES_MAX];
    size_t count;
    int error;

    char name[];
};

struct host_resolver {
    struct lookup *list; /* oldest first */
    size_t running;
    _Atomic size_t references; /* one for the owner, each thread and each posted result */

    pthread_mutex_t lock;    /* guards the members below */
    struct mailbox *mailbox; /* NULL after host_resolver_free */
    /* Starting a thread costs more than a quick lookup, so one thread stays when it is done. */
    bool has_idle_thread;
    struct lookup *for_idle_thread;
    pthread_cond_t wake;
};

/* Drop one reference. A busy thread can outlast the owner, so whoever is last frees the resolver.
 */
static void release(struct host_resolver *resolver)
{
    if (--resolver->references == 0)
        free(resolver);
}

/* The first entry whose family is `family` if `same` is set, or any other family if it is not. */
static const struct addrinfo *seek(const struct addrinfo *entry, int family, bool same)
{
    while (entry && (entry->ai_family == family) != same)
        entry = entry->ai_next;
    return entry;
}

/* Alternate the families, so that a broken one delays a connection by one attempt at most. */
static void keep_addresses(struct lookup *lookup, const struct addrinfo *found)
{
    int preferred = found->ai_family;
    const struct addrinfo *next[2] = {found, seek(found, preferred, false)};
    for (int turn = 0; (next[0] || next[1]) && lookup->count < HOST_RESOLVER_ADDRESSES_MAX;
         turn ^= 1) {
        if (next[turn]) {
            lookup->addresses[lookup->count++] = addr_from(next[turn]->ai_addr);
            next[turn] = seek(next[turn]->ai_next, preferred, turn == 0);
        }
    }
}

static void start_queued(struct host_resolver *resolver);

/* On the network thread: tell every request the result, and start a lookup that was queued. */
static void deliver(void *arg)
{
    struct lookup *lookup = arg;
    struct host_resolver *resolver = lookup->resolver;
    while (lookup->requests) {
        struct host_resolver_request *request = lookup->requests;
        DL_DELETE(lookup->requests, request);
        request->done(request->arg, lookup->addresses, lookup->count, lookup->error);
        free(request);
    }
    if (resolver->mailbox) {
        DL_DELETE(resolver->list, lookup);
        resolver->running--;
        start_queued(resolver);
    }
    free(lookup);
    release(resolver);
}

/* Send the result to the network thread. Call this with the lock held. */
static void post(struct lookup *lookup)
{
    lookup->resolver->references++;
    mailbox_post(lookup->resolver->mailbox, deliver, lookup);
}

static void resolve(struct lookup *lookup)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    if (getaddrinfo(lookup->name, NULL, &hints, &found) == 0) {
        keep_addresses(lookup, found);
        freeaddrinfo(found);
        return;
    }
    /* After a module such as mdns, errno no longer says that descriptors ran out. */
    OWNED_FD spare = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (spare < 0 && fd_ran_out(errno))
        lookup->error = errno;
}

/* Post a result, then wait for more work unless another thread is idle already. Returns the next
 * lookup, or NULL if this thread is to end. */
static struct lookup *post_and_wait(struct lookup *lookup)
{
    struct host_resolver *resolver = lookup->resolver;
    struct lookup *next = NULL;
    pthread_mutex_lock(&resolver->lock);
    if (resolver->mailbox)
        post(lookup);
    else
        free(lookup);
    if (!resolver->has_idle_thread) {
        resolver->has_idle_thread = true;
        while (resolver->mailbox && !resolver->for_idle_thread)
            pthread_cond_wait(&resolver->wake, &resolver->lock);
        resolver->has_idle_thread = false;
        next = TAKE(resolver->for_idle_thread);
    }
    pthread_mutex_unlock(&resolver->lock);
    return next;
}

static void *work(void *arg)
{
    struct lookup *lookup = arg;
    struct host_resolver *resolver = lookup->resolver;
    for (; lookup; lookup = post_and_wait(lookup))
        resolve(lookup);
    release(resolver);
    return NULL;
}

static void give_to_thread(struct host_resolver *resolver, struct lookup *lookup)
{
    pthread_mutex_lock(&resolver->lock);
    bool taken = resolver->has_idle_thread && !resolver->for_idle_thread;
    pthread_t thread;
    if (taken) {
        resolver->for_idle_thread = lookup;
    } else if (thread_start(&thread, "lookup", work, lookup, &(struct err){0})) {
        resolver->references++;
        pthread_detach(thread);
    } else {
        post(lookup);
    }
    pthread_mutex_unlock(&resolver->lock);
    if (taken)
        pthread_cond_signal(&resolver->wake);
}

static void start_queued(struct host_resolver *resolver)
{
    for (struct lookup *lookup = resolver->list;
         lookup && resolver->running < HOST_RESOLVER_THREADS_MAX; lookup = lookup->next) {
        if (lookup->started)
            continue;
        lookup->started = true;
        resolver->running++;
        give_to_thread(resolver, lookup);
    }
}

static struct lookup *find_or_add(struct host_resolver *resolver, const char *name)
{
    struct lookup *lookup;
    DL_FOREACH (resolver->list, lookup)
        if (streq(lookup->name, name))
            return lookup;

    lookup = xcalloc(1, sizeof *lookup + strlen(name) + 1);
    lookup->resolver = resolver;
    lookup->error = EHOSTUNREACH;
    memcpy(lookup->name, name, strlen(name) + 1);
    DL_APPEND(resolver->list, lookup);
    return lookup;
}

struct host_resolver *host_resolver_new(struct mailbox *mailbox)
{
    struct host_resolver *resolver = xcalloc(1, sizeof *resolver);
    pthread_mutex_init(&resolver->lock, NULL);
    pthread_cond_init(&resolver->wake, NULL);
    resolver->mailbox = mailbox;
    resolver->references = 1;
    return resolver;
}

void host_resolver_free(struct host_resolver *resolver)
{
    pthread_mutex_lock(&resolver->lock);
    resolver->mailbox = NULL;
    pthread_cond_signal(&resolver->wake);
    pthread_mutex_unlock(&resolver->lock);
    release(resolver);
}

struct host_resolver_request *host_resolver_start(struct host_resolver *resolver, const char *name,
                                                  host_resolver_fn *done, void *arg)
{
    struct host_resolver_request *request = xcalloc(1, sizeof *request);
    *request = (struct host_resolver_request){
        .lookup = find_or_add(resolver, name), .done = done, .arg = arg};
    DL_APPEND(request->lookup->requests, request);
    start_queued(resolver);
    return request;
}

void host_resolver_cancel(struct host_resolver_request *request)
{
    struct lookup *lookup = request->lookup;
    DL_DELETE(lookup->requests, request);
    free(request);
    if (!lookup->requests && !lookup->started) {
        DL_DELETE(lookup->resolver->list, lookup);
        free(lookup);
    }
}
