#include "supervisor/gate/judge/facts/git_lookup.h"

#include "supervisor/gate/call/worker.h"
#include "supervisor/gate/call/zones.h"

struct lookup {
    struct call *call;
    char *path, *name;
    struct statx st;
    unsigned facts;
    struct lookup *next;
};

static void fetch(void *arg)
{
    struct lookup *lookup = arg;
    lookup->facts = git_facts(lookup->call->gate->git, lookup->path, lookup->name);
}

static void fetched(void *arg)
{
    call_resume(((struct lookup *)arg)->call);
}

static bool is_unchanged(const struct statx *then, const struct statx *now)
{
    return same_file(then, now) && then->stx_size == now->stx_size &&
           then->stx_ctime.tv_sec == now->stx_ctime.tv_sec &&
           then->stx_ctime.tv_nsec == now->stx_ctime.tv_nsec;
}

bool lookup_git(void *arg, const struct change *change, const char *name, unsigned *facts)
{
    struct call *call = arg;
    struct statx now = change->st ? *change->st : (struct statx){0};
    for (const struct lookup *known = call->lookups; known; known = known->next) {
        if (streq(known->path, change->path) && streq(known->name, name)) {
            /* Asking again could go on for ever with a file that is being written. */
            *facts = known->facts | (is_unchanged(&known->st, &now) ? 0 : FACT_UNSAVED);
            return true;
        }
    }
    struct lookup *lookup = xcalloc(1, sizeof *lookup);
    *lookup =
        (struct lookup){call, xstrdup(change->path), xstrdup(name), now, .next = call->lookups};
    call->lookups = lookup;
    if (worker_post(call->gate, &call->gate->git_worker, fetch, fetched, lookup))
        call_park(call);
    else
        call_reply_errno(call, EPERM);
    return false;
}

void lookup_free_all(struct lookup *lookups)
{
    while (lookups) {
        OWNED struct lookup *lookup = lookups;
        lookups = lookup->next;
        free(lookup->path);
        free(lookup->name);
    }
}
