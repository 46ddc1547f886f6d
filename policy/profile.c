#include "policy/profile.h"

#include "util/path.h"

/* The words of one directive, and the item that they fill in. */
struct reader {
    struct word *at, *end;
    const struct roots *roots;
    struct profile_item *item;
};

/* Skip the next word if it is `keyword`. A keyword counts only when something follows it. */
static bool next_is(struct reader *r, const char *keyword)
{
    bool found = r->end - r->at >= 2 && word_is(r->at, keyword);
    r->at += found;
    return found;
}

static bool next_home_path(struct reader *r, char **path, struct err *e)
{
    OWNED char *typed = xstrdup(r->at->text);
    if (!paths_resolve_word(r->at, r->roots, e))
        return false;
    *path = xstrdup(r->at++->text);
    const char *below = r->roots->home ? path_below(*path, r->roots->home) : NULL;
    return (below && *below && strchr("~/", *typed) && !strchr(below, '*')) ||
           err_set(e, 0, "'%.80s' is no path below the home folder: write ~/NAME", typed);
}

static bool next_variable(struct reader *r, char **name, struct err *e)
{
    *name = xstrdup(r->at++->text);
    return word_is_variable(*name) ||
           err_set(e, 0, "'%.80s' is no variable name: use letters, digits and _", *name);
}

static void read_exceptions(struct reader *r, const char *keyword)
{
    if (next_is(r, keyword))
        while (r->at < r->end)
            strv_add(&r->item->except, r->at++->text);
}

static bool read_state(struct reader *r, struct err *e)
{
    return next_home_path(r, &r->item->subject, e) &&
           (!next_is(r, "as") || next_variable(r, &r->item->extra, e));
}

static bool read_seed(struct reader *r, struct err *e)
{
    if (!next_home_path(r, &r->item->subject, e) ||
        (next_is(r, "into") && !next_home_path(r, &r->item->extra, e)))
        return false;
    r->item->masked = r->at < r->end && word_is(r->at, "masked");
    r->at += r->item->masked;
    read_exceptions(r, "without");
    return true;
}

static bool read_endpoint(struct reader *r, struct err *e)
{
    return (strchr(r->at->text, '/') ? next_home_path : next_variable)(r, &r->item->subject, e);
}

static bool read_args(struct reader *r, struct err *e)
{
    r->item->subject = xstrdup(r->at++->text);
    while (r->at < r->end && !word_is(r->at, "unless"))
        strv_add(&r->item->words, r->at++->text);
    read_exceptions(r, "unless");
    if (r->item->subject[0] == '-' || strchr(r->item->subject, '/') || !r->item->words.count)
        return err_set(e, 0, "args takes a program's name, and then what to add");
    return true;
}

static bool read_note(struct reader *r, struct err *e)
{
    (void)e;
    while (r->at < r->end)
        strv_add(&r->item->words, r->at++->text);
    r->item->subject = strv_join(&r->item->words, " ");
    return true;
}

bool profile_parse(struct profile *profile, enum profile_kind kind, struct word *words,
                   size_t count, const struct roots *roots, struct err *e)
{
    static bool (*const readers[])(struct reader *, struct err *) = {
        [PROFILE_STATE] = read_state,       [PROFILE_SEED] = read_seed,
        [PROFILE_ENDPOINT] = read_endpoint, [PROFILE_ARGS] = read_args,
        [PROFILE_NOTE] = read_note,
    };
    if (profile->count >= PROFILE_ITEMS_MAX)
        return err_set(e, 0, "more than %d state, seed, endpoint, args and note lines",
                       PROFILE_ITEMS_MAX);
    profile->items = xreallocarray(profile->items, profile->count + 1, sizeof *profile->items);
    struct reader r = {words, words + count, roots, &profile->items[profile->count++]};
    *r.item = (struct profile_item){.kind = kind};
    return readers[kind](&r, e) &&
           (r.at == r.end || err_set(e, 0, "'%.80s' is out of place or incomplete", r.at->text));
}

void profile_free(struct profile *profile)
{
    for (size_t i = 0; i < profile->count; i++) {
        free(profile->items[i].subject);
        free(profile->items[i].extra);
        strv_free(&profile->items[i].words);
        strv_free(&profile->items[i].except);
    }
    free(profile->items);
    free(profile->name);
}

const struct profile_item *profile_next(const struct profile *profile, enum profile_kind kind,
                                        const struct profile_item *after)
{
    for (size_t i = after ? (size_t)(after - profile->items) + 1 : 0; i < profile->count; i++)
        if (profile->items[i].kind == kind)
            return &profile->items[i];
    return NULL;
}
