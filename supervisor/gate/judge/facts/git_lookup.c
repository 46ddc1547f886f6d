#include "supervisor/gate/judge/facts/git_lookup.h"

struct git_lookup {
    struct git *git;
    struct call *call;
    char *path, *name;
    struct statx st; /* of the file when git was asked */
    unsigned facts;
    struct git_lookup *next;
};

static void fetch(void *arg)
{
    struct git_lookup *lookup = arg;
    lookup->facts = git_facts(lookup->git, lookup->path, lookup->name);
}

static void on_fetched(void *arg)
{
    struct call *call = ((struct git_lookup *)arg)->call;
    call->run(call);
}

static bool is_unchanged(const struct statx *then, const struct statx *now)
{
    return same_file(then, now) && then->stx_size == now->stx_size &&
           then->stx_ctime.tv_sec == now->stx_ctime.tv_sec &&
           then->stx_ctime.tv_nsec == now->stx_ctime.tv_nsec;
}

static enum judgement ask_on_worker(const struct fact_source *source, const struct change *change,
                                    const char *name, unsigned *facts)
{
    struct git_lookups *lookups = source->arg;
    struct statx now = change->st ? *change->st : (struct statx){0};
    for (const struct git_lookup *known = lookups->known; known; known = known->next) {
        if (streq(known->path, change->path) && streq(known->name, name)) {
            /* A file that has changed since counts as unsaved. Asking again could go on for ever.
             */
            *facts = known->facts | (is_unchanged(&known->st, &now) ? 0 : FACT_UNSAVED);
            return JUDGE_ALLOW;
        }
    }
    struct git_lookup *lookup = xcalloc(1, sizeof *lookup);
    *lookup = (struct git_lookup){source->facts->git, lookups->call, xstrdup(change->path),
                                  xstrdup(name),      now,           .next = lookups->known};
    lookups->known = lookup;
    bool posted = worker_post(&source->facts->context->loop, &source->facts->git_worker, fetch,
                              on_fetched, lookup);
    return posted ? JUDGE_WAIT : JUDGE_DENY;
}

struct fact_source fact_source_for_call(struct facts *facts, struct git_lookups *lookups)
{
    const struct caller *caller = lookups->call->caller;
    return (struct fact_source){facts, caller->tgid, caller->chain, ask_on_worker, lookups};
}

void git_lookups_free(struct git_lookups *lookups)
{
    while (lookups->known) {
        OWNED struct git_lookup *lookup = lookups->known;
        lookups->known = lookup->next;
        free(lookup->path);
        free(lookup->name);
    }
}

static enum judgement ask_now(const struct fact_source *source, const struct change *change,
                              const char *name, unsigned *facts)
{
    *facts = git_facts(source->facts->git, change->path, name);
    return JUDGE_ALLOW;
}

struct fact_source fact_source_for_worker(struct facts *facts, const struct caller *caller)
{
    struct fact_source source = {facts, caller->tgid, .git = ask_now};
    strv_extend(&source.chain, &caller->chain);
    return source;
}
