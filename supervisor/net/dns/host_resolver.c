#include "supervisor/net/dns/host_resolver.h"
#include "util/fd.h"
#include "util/os/thread.h"

#include <errno.h>
#include <netdb.h>
#include <pthread.h>
#include <utlist.h>

struct lookup_wait {
    struct lookup *lookup;
    lookup_fn *done;
    void *arg;
    struct lookup_wait *prev, *next;
};

struct lookup {
    struct lookups *all;
    char *name;
    bool started;
    struct lookup_wait *waits;
    struct lookup *prev, *next;
    /* Written by its thread, and read once that has posted. */
    union addr addresses[LOOKUP_ADDRESSES_MAX];
    size_t count;
    int error;
};

struct lookups {
    struct lookup *list; /* oldest first */
    size_t running;
    pthread_mutex_t lock; /* for the rest */
    struct mailbox *box;  /* NULL once the owner has gone */
    size_t references;    /* the owner, each thread and each posted result */
    /* Starting a thread costs more than a quick lookup, so one that has finished stays. */
    bool resting;
    struct lookup *handed; /* to the one that rests */
    pthread_cond_t wake;
};

static void release(struct lookups *all)
{
    pthread_mutex_lock(&all->lock);
    bool last = --all->references == 0;
    pthread_mutex_unlock(&all->lock);
    if (last) {
        pthread_cond_destroy(&all->wake);
        pthread_mutex_destroy(&all->lock);
        free(all);
    }
}

static void lookup_free(struct lookup *lookup)
{
    free(lookup->name);
    free(lookup);
}

/* The first entry that is, or is not, of this family. */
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
    for (int turn = 0; (next[0] || next[1]) && lookup->count < LOOKUP_ADDRESSES_MAX; turn ^= 1) {
        if (next[turn]) {
            lookup->addresses[lookup->count++] = addr_from(next[turn]->ai_addr);
            next[turn] = seek(next[turn]->ai_next, preferred, turn == 0);
        }
    }
}

static void start_queued(struct lookups *all);

static void deliver(void *arg)
{
    struct lookup *lookup = arg;
    struct lookups *all = lookup->all;
    while (lookup->waits) {
        struct lookup_wait *wait = lookup->waits;
        DL_DELETE(lookup->waits, wait);
        wait->done(wait->arg, lookup->addresses, lookup->count, lookup->error);
        free(wait);
    }
    if (all->box) {
        DL_DELETE(all->list, lookup);
        all->running--;
        start_queued(all);
    }
    lookup_free(lookup);
    release(all);
}

/* With the lock held. */
static void post(struct lookup *lookup)
{
    lookup->all->references++;
    mailbox_post(lookup->all->box, deliver, lookup);
}

static void resolve(struct lookup *lookup)
{
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    errno = 0;
    if (getaddrinfo(lookup->name, NULL, &hints, &found) == 0) {
        keep_addresses(lookup, found);
        freeaddrinfo(found);
    } else if (fd_ran_out(errno)) {
        lookup->error = errno;
    }
}

/* Post a result. Returns the next lookup for this thread, or NULL if it is to end. */
static struct lookup *post_and_rest(struct lookup *lookup)
{
    struct lookups *all = lookup->all;
    struct lookup *next = NULL;
    pthread_mutex_lock(&all->lock);
    if (all->box)
        post(lookup);
    else
        lookup_free(lookup);
    if (!all->resting) {
        all->resting = true;
        while (all->box && !all->handed)
            pthread_cond_wait(&all->wake, &all->lock);
        all->resting = false;
        next = TAKE(all->handed);
    }
    pthread_mutex_unlock(&all->lock);
    return next;
}

static void *work(void *arg)
{
    struct lookup *lookup = arg;
    struct lookups *all = lookup->all;
    for (; lookup; lookup = post_and_rest(lookup))
        resolve(lookup);
    release(all);
    return NULL;
}

static void give_to_thread(struct lookups *all, struct lookup *lookup)
{
    pthread_mutex_lock(&all->lock);
    bool taken = all->resting && !all->handed;
    pthread_t thread;
    if (taken) {
        all->handed = lookup;
    } else if (thread_start(&thread, "lookup", work, lookup, &(struct err){0})) {
        all->references++;
        pthread_detach(thread);
    } else {
        post(lookup);
    }
    pthread_mutex_unlock(&all->lock);
    if (taken)
        pthread_cond_signal(&all->wake);
}

static void start_queued(struct lookups *all)
{
    for (struct lookup *lookup = all->list; lookup && all->running < LOOKUP_THREADS_MAX;
         lookup = lookup->next) {
        if (lookup->started)
            continue;
        lookup->started = true;
        all->running++;
        give_to_thread(all, lookup);
    }
}

static struct lookup *find_or_add(struct lookups *all, const char *name)
{
    struct lookup *lookup;
    DL_FOREACH (all->list, lookup)
        if (streq(lookup->name, name))
            return lookup;

    lookup = xcalloc(1, sizeof *lookup);
    lookup->all = all;
    lookup->error = EHOSTUNREACH;
    lookup->name = xstrdup(name);
    DL_APPEND(all->list, lookup);
    return lookup;
}

struct lookups *lookups_new(struct mailbox *box)
{
    struct lookups *all = xcalloc(1, sizeof *all);
    pthread_mutex_init(&all->lock, NULL);
    pthread_cond_init(&all->wake, NULL);
    all->box = box;
    all->references = 1;
    return all;
}

void lookups_free(struct lookups *lookups)
{
    pthread_mutex_lock(&lookups->lock);
    lookups->box = NULL;
    pthread_cond_signal(&lookups->wake);
    pthread_mutex_unlock(&lookups->lock);
    release(lookups);
}

struct lookup_wait *lookup_start(struct lookups *lookups, const char *name, lookup_fn *done,
                                 void *arg)
{
    struct lookup_wait *wait = xcalloc(1, sizeof *wait);
    *wait = (struct lookup_wait){.lookup = find_or_add(lookups, name), .done = done, .arg = arg};
    DL_APPEND(wait->lookup->waits, wait);
    start_queued(lookups);
    return wait;
}

void lookup_cancel(struct lookup_wait *wait)
{
    struct lookup *lookup = wait->lookup;
    DL_DELETE(lookup->waits, wait);
    free(wait);
    if (!lookup->waits && !lookup->started) {
        DL_DELETE(lookup->all->list, lookup);
        lookup_free(lookup);
    }
}
