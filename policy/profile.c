#include "policy/profile.h"

#include "util/path.h"

/* The words of one directive, and the item that they fill in. */
struct reader {
    struct word *at, *end;
    const struct roots *roots;
    struct profile_item *item;
    const struct profile *profile;
};

/* Skip the next word if it is `keyword`. A keyword counts only when something follows it. */
static bool next_is(struct reader *r, const char *keyword)
{
    bool found = r->end - r->at >= 2 && word_is(r->at, keyword);
    r->at += found;
    return found;
}

static bool next_flag(struct reader *r, const char *keyword)
{
    bool found = r->at < r->end && word_is(r->at, keyword);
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
    r->item->masked = next_flag(r, "masked");
    read_exceptions(r, "without");
    return true;
}

/* A path in the home or in /etc, with a * in its last name at most. */
static bool next_followed(struct reader *r, struct err *e)
{
    OWNED char *typed = xstrdup(r->at->text);
    if (!paths_resolve_word(r->at, r->roots, e))
        return false;
    const char *path = r->item->subject = xstrdup(r->at++->text);
    const char *below = r->roots->home ? path_below(path, r->roots->home) : NULL;
    below = below ? below : path_below(path, "/etc");
    const char *star = below ? strchr(below, '*') : NULL;
    return (below && *below && strchr("~/", *typed) && !(star && strchr(star, '/'))) ||
           err_set(e, 0, "cannot follow '%.80s': write ~/NAME, /etc/NAME, git or env", typed);
}

static bool next_searched(struct reader *r, struct err *e)
{
    const char *path = r->item->subject = xstrdup(r->at++->text);
    OWNED char *clean = path_clean("/", strchrnul(path, '/'));
    return ((starts_with(path, PROFILE_ABOVE) || starts_with(path, PROFILE_PREFIX)) && clean[1] &&
            streq(clean, strchr(path, '/')) && !strchr(path, '*')) ||
           err_set(e, 0, "cannot follow '%.80s': write @above/NAME or @prefix/NAME", path);
}

/* Takes the settings that another file's lines have listed so far. */
static bool read_like(struct reader *r, struct err *e)
{
    if (!paths_resolve_word(r->at, r->roots, e))
        return false;
    const struct profile_item *other = profile_find_followed(r->profile, r->at++->text);
    if (!other || other == r->item || !other->words.count)
        return err_set(e, 0, "like takes a file that an earlier line here follows with `only`");
    strv_extend(&r->item->words, &other->words);
    strv_extend(&r->item->except, &other->except);
    return true;
}

static bool read_follow(struct reader *r, struct err *e)
{
    struct profile_item *item = r->item;
    if (word_is(r->at, "git") || word_is(r->at, "env")) {
        item->subject = xstrdup(r->at++->text);
    } else if (*r->at->text == '@') {
        if (!next_searched(r, e))
            return false;
    } else {
        if (!next_followed(r, e) || (next_is(r, "into") && !next_home_path(r, &item->extra, e)) ||
            (next_is(r, "as") && !next_variable(r, &item->variable, e)))
            return false;
        item->masked = next_flag(r, "masked");
        item->required = next_flag(r, "required");
        item->about_project = next_flag(r, "about-project");
    }
    if (next_is(r, "like") && !read_like(r, e))
        return false;
    if (next_is(r, "only"))
        while (r->at < r->end && !word_is(r->at, "without") && !word_is(r->at, "lacking"))
            strv_add(&item->words, r->at++->text);
    if (streq(item->subject, "env") && next_is(r, "lacking"))
        while (r->at < r->end)
            strv_add(&item->lacking, r->at++->text);
    read_exceptions(r, "without");
    return strchr(item->subject, '/') || item->words.count ||
           err_set(e, 0, "write follow %s only NAME...", item->subject);
}

static bool read_about_file(struct reader *r, struct err *e)
{
    if (!next_followed(r, e))
        return false;
    while (r->at < r->end)
        strv_add(&r->item->words, r->at++->text);
    return true;
}

static bool read_temp(struct reader *r, struct err *e)
{
    return next_home_path(r, &r->item->subject, e);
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

static void item_free(struct profile_item *item)
{
    free(item->subject);
    free(item->extra);
    free(item->variable);
    strv_free(&item->words);
    strv_free(&item->except);
    strv_free(&item->lacking);
}

/* A second `follow` line for the same thing adds its settings to the first. */
static void join_last_follow(struct profile *profile)
{
    struct profile_item *last = &profile->items[profile->count - 1];
    struct profile_item *first =
        (struct profile_item *)profile_find_followed(profile, last->subject);
    if (first == last)
        return;
    if (first->words.count && last->words.count)
        strv_extend(&first->words, &last->words);
    else
        strv_free(&first->words);
    strv_extend(&first->except, &last->except);
    strv_extend(&first->lacking, &last->lacking);
    item_free(last);
    profile->count--;
}

bool profile_parse(struct profile *profile, enum profile_kind kind, struct word *words,
                   size_t count, const struct roots *roots, struct err *e)
{
    static bool (*const readers[])(struct reader *, struct err *) = {
        [PROFILE_STATE] = read_state,        [PROFILE_SEED] = read_seed,
        [PROFILE_FOLLOW] = read_follow,      [PROFILE_EXPECT] = read_about_file,
        [PROFILE_DEFAULT] = read_about_file, [PROFILE_REFUSE] = read_note,
        [PROFILE_TEMP] = read_temp,          [PROFILE_ENDPOINT] = read_endpoint,
        [PROFILE_ARGS] = read_args,          [PROFILE_NOTE] = read_note,
        [PROFILE_NOTICE] = read_note,        [PROFILE_RESUME] = read_note,
    };
    if (profile->count >= PROFILE_ITEMS_MAX)
        return err_set(e, 0, "more than %d lines such as state, seed, follow, args and note",
                       PROFILE_ITEMS_MAX);
    profile->items = xreallocarray(profile->items, profile->count + 1, sizeof *profile->items);
    struct reader r = {words, words + count, roots, &profile->items[profile->count++], profile};
    *r.item = (struct profile_item){.kind = kind};
    if (!readers[kind](&r, e))
        return false;
    if (kind == PROFILE_FOLLOW)
        join_last_follow(profile);
    return r.at == r.end || err_set(e, 0, "'%.80s' is out of place or incomplete", r.at->text);
}

void profile_free(struct profile *profile)
{
    for (size_t i = 0; i < profile->count; i++)
        item_free(&profile->items[i]);
    free(profile->items);
    free(profile->name);
}

const struct profile_item *profile_find_followed(const struct profile *profile, const char *subject)
{
    PROFILE_EACH (item, profile, PROFILE_FOLLOW)
        if (streq(item->subject, subject))
            return item;
    return NULL;
}

const struct profile_item *profile_next(const struct profile *profile, enum profile_kind kind,
                                        const struct profile_item *after)
{
    for (size_t i = after ? (size_t)(after - profile->items) + 1 : 0; i < profile->count; i++)
        if (profile->items[i].kind == kind)
            return &profile->items[i];
    return NULL;
}
