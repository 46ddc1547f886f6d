#include "supervisor/gate/judge/facts/git_lookup.h"

#include "supervisor/gate/call/installed.h"

struct git_lookup {
    struct git *git;
    struct call *call;
    char *path, *name;
    struct strv argv; /* if not empty, the lookup is about this command, which runs in `path` */
    struct statx st;  /* of the file when git was asked */
    unsigned facts;
    struct git_lookup *next;
};

static void fetch(void *arg)
{
    struct git_lookup *lookup = arg;
    if (lookup->argv.count)
        lookup->facts = git_may_lose(lookup->git, lookup->path, &lookup->argv) ? FACT_UNSAVED : 0;
    else
        lookup->facts = git_facts(lookup->git, lookup->path, lookup->name);
}

static void on_fetched(void *arg)
{
    struct call *call = ((struct git_lookup *)arg)->call;
    call->run(call);
}

static enum judgement post(struct facts *facts, struct git_lookups *lookups,
                           struct git_lookup *lookup)
{
    lookup->git = facts->git;
    lookup->call = lookups->call;
    lookup->next = lookups->known;
    lookups->known = lookup;
    bool posted = worker_post(&facts->context->loop, &facts->git_worker, fetch, on_fetched, lookup);
    return posted ? JUDGE_WAIT : JUDGE_DENY;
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
    *lookup = (struct git_lookup){.path = xstrdup(change->path), .name = xstrdup(name), .st = now};
    return post(source->facts, lookups, lookup);
}

enum judgement git_lookup_command(struct facts *facts, struct git_lookups *lookups,
                                  const struct strv *argv, unsigned *found)
{
    if (lookups->known) {
        *found = lookups->known->facts;
        return JUDGE_ALLOW;
    }
    struct git_lookup *lookup = xcalloc(1, sizeof *lookup);
    lookup->path = caller_cwd(lookups->call->caller);
    strv_extend(&lookup->argv, argv);
    return post(facts, lookups, lookup);
}

struct fact_source fact_source_for_call(struct facts *facts, struct git_lookups *lookups)
{
    const struct caller *caller = lookups->call->caller;
    return (struct fact_source){facts,
                                caller->tgid,
                                caller->chain,
                                ask_on_worker,
                                lookups,
                                installed_tool_is_caller(lookups->call),
                                facts->context->loop.burst};
}

void git_lookups_free(struct git_lookups *lookups)
{
    while (lookups->known) {
        OWNED struct git_lookup *lookup = lookups->known;
        lookups->known = lookup->next;
        free(lookup->path);
        free(lookup->name);
        strv_free(&lookup->argv);
    }
}

static enum judgement ask_now(const struct fact_source *source, const struct change *change,
                              const char *name, unsigned *facts)
{
    *facts = git_facts(source->facts->git, change->path, name);
    return JUDGE_ALLOW;
}

struct fact_source fact_source_for_worker(struct facts *facts, const struct call *call)
{
    struct fact_source source = {facts, call->caller->tgid, .git = ask_now,
                                 .tool = installed_tool_is_caller(call), .in_bulk = true};
    strv_extend(&source.chain, &call->caller->chain);
    return source;
}
