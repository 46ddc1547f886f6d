/* supervisor/sandbox/carry/state.c - plan the folders that a profile's `state` lines name, such
 * as ~/.claude. Each is kept in agentsup's state folder, and mounted in every project's home.
 * Promises: a folder is seeded under another name and then moved into place, so agentsup never
 *           writes to a folder in which an agent could have left a symlink. */
#include <ftw.h>
#include <stdio.h>

#include "supervisor/config/profiles.h"
#include "supervisor/sandbox/carry/seed.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

static bool make_parents(const char *path)
{
    OWNED char *parent = path_parent(path);
    return folders_make(parent);
}

static int remove_visited(const char *path, const struct stat *st, int type, struct FTW *place)
{
    (void)st, (void)type, (void)place;
    return remove(path);
}

/* Where `seed` goes, relative to the folder `state`, or NULL if it belongs in another folder.
 * `extra` is the folder that a seed's `into` names. */
static const char *place_in(const struct profile_item *state, const struct profile_item *seed)
{
    if (!seed->extra)
        return path_below(seed->subject, state->subject);
    return streq(seed->extra, state->subject) ? path_base(seed->subject) : NULL;
}

/* The host's path of a seed that goes to `inside`. */
static char *source_of(const struct plan *plan, const struct profile_item *seed, const char *inside)
{
    const struct sandbox_spec *spec = plan->spec;
    OWNED char *moved = profiles_host_path(&spec->settings->profile, spec->project->home, inside);
    return xstrdup(streq(moved, inside) ? seed->subject : moved);
}

static bool copy_seeds(struct seeding *seeding, const struct profile_item *state,
                       const char *folder, struct err *e)
{
    PROFILE_EACH (seed, &seeding->plan->spec->settings->profile, PROFILE_SEED) {
        const char *place = place_in(state, seed);
        if (!place)
            continue;
        OWNED char *inside = path_clean(state->subject, place);
        OWNED char *source = source_of(seeding->plan, seed, inside);
        OWNED char *target = path_clean(folder, place);
        seeding->without = &seed->except;
        seeding->masked = seed->masked;
        if (!make_parents(target))
            return err_set(e, errno, "make the folder of %s", target);
        if (!seed_copy(seeding, source, target, 0, e))
            return false;
    }
    return true;
}

static void add_notice(struct plan *plan, const struct seeding *seeding, const char *name)
{
    if (!seeding->copied && !seeding->withheld && !seeding->skipped)
        return;
    OWNED_BUF text = {0};
    buf_printf(&text, "copied %zu of your settings files to the agent's own ~/%s, this once",
               seeding->copied, name);
    if (seeding->withheld)
        buf_printf(&text, "; left out %zu credential%s", seeding->withheld,
                   seeding->withheld == 1 ? "" : "s");
    if (seeding->skipped)
        buf_printf(&text,
                   "; skipped what is unreadable, behind a symlink that cannot be trusted, or past "
                   "%d files, %d MiB or %d levels",
                   SEED_FILES_MAX, SEED_MIB_MAX, SEED_DEPTH_MAX);
    buf_puts(&text, "; logins are not copied");
    strv_add(&plan->notices, text.data);
}

static bool create_state(struct plan *plan, const struct profile_item *state, const char *stored,
                         struct err *e)
{
    OWNED char *fresh = xasprintf("%s.new-XXXXXX", stored);
    if (!make_parents(fresh) || !mkdtemp(fresh))
        return err_set(e, errno, "make %s (XDG_STATE_HOME moves it)", stored);
    struct seeding seeding = {.plan = plan};
    bool ok = copy_seeds(&seeding, state, fresh, e);
    /* Another run may have created the folder meanwhile, and then that one is used. */
    if (ok && access(stored, F_OK) < 0 && rename(fresh, stored) == 0) {
        add_notice(plan, &seeding, path_below(state->subject, plan->spec->project->home));
        return true;
    }
    ok = ok && (access(stored, F_OK) == 0 || err_set(e, errno, "make %s", stored));
    nftw(fresh, remove_visited, SEED_DEPTH_MAX, FTW_DEPTH | FTW_PHYS);
    return ok;
}

/* Where a state folder is kept on the host. Slashes in its name become %, so that no state folder
 * lies inside another, where an agent could replace it by a symlink. */
static char *stored_path(const struct plan *plan, const struct profile_item *state)
{
    const struct project *project = plan->spec->project;
    const char *profile = plan->spec->settings->profile.name;
    OWNED char *name = xstrdup(path_below(state->subject, project->home));
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '%';
    return xasprintf("%s/profiles/%s/%s", project->state_dir, profile ? profile : "none", name);
}

/* A file that `into` moves to the state folder stays reachable by a symlink at its usual path. */
static void link_moved(struct plan *plan, const struct profile_item *state, const char *stored,
                       enum profile_kind kind)
{
    PROFILE_EACH (seed, &plan->spec->settings->profile, kind) {
        if (!seed->extra || !place_in(state, seed))
            continue;
        OWNED char *copy = path_join(stored, path_base(seed->subject));
        OWNED char *inside = path_join(state->subject, path_base(seed->subject));
        const struct entry *mount = plan_mount_of(plan, seed->subject);
        struct stat st;
        if ((lstat(copy, &st) == 0 || lstat(seed->subject, &st) == 0) && mount &&
            streq(mount->path, plan->spec->project->home))
            plan_add(plan, ENTRY_SYMLINK, seed->subject, inside);
    }
}

static void withdraw_hidden(struct plan *plan, const struct profile_item *state)
{
    PROFILE_EACH (seed, &plan->spec->settings->profile, PROFILE_SEED) {
        const char *place = place_in(state, seed);
        if (!place || !plan->to_hide.count)
            continue;
        OWNED char *inside = path_clean(state->subject, place);
        OWNED char *source = source_of(plan, seed, inside);
        seed_withdraw(plan, plan_find(plan, state->subject), source, inside);
    }
}

static bool add_state(struct plan *plan, const struct profile_item *state, struct err *e)
{
    const struct entry *around = plan_mount_of(plan, state->subject);
    if (around && around->kind != ENTRY_HOME) {
        strv_add_owned(&plan->notices,
                       xasprintf("the agent has your real %s, not its own, because %s is shared",
                                 state->subject, around->path));
        return true;
    }
    OWNED char *stored = stored_path(plan, state);
    OWNED_SYMLINK_CHAIN chain = {0};
    if (access(stored, F_OK) < 0 && !create_state(plan, state, stored, e))
        return false;
    /* An earlier run may have left the folder with any mode. */
    if (!symlink_chain_find(&chain, stored) || chmod(chain.real, 0700) < 0)
        return err_set(e, errno, "use the agent's state in %s", stored);
    plan_add(plan, ENTRY_HOME, state->subject, chain.real);
    withdraw_hidden(plan, state);
    link_moved(plan, state, chain.real, PROFILE_SEED);
    link_moved(plan, state, chain.real, PROFILE_FOLLOW);
    return true;
}

static bool check_seeds(const struct profile *profile, struct err *e)
{
    PROFILE_EACH (seed, profile, PROFILE_SEED) {
        bool placed = false;
        PROFILE_EACH (state, profile, PROFILE_STATE)
            placed |= place_in(state, seed) != NULL;
        if (!placed)
            return err_set(e, 0, "seed %s goes to no state folder; add a `state` line for it",
                           seed->subject);
    }
    return true;
}

bool plan_state(struct plan *plan, struct err *e)
{
    const struct profile *profile = &plan->spec->settings->profile;
    const struct profile_item *refusal = profile_next(profile, PROFILE_REFUSE, NULL);
    if (refusal)
        return err_set(e, 0, "%s", refusal->subject);
    if (!check_seeds(profile, e))
        return false;
    PROFILE_EACH (state, profile, PROFILE_STATE)
        if (!add_state(plan, state, e))
            return false;
    PROFILE_EACH (temp, profile, PROFILE_TEMP) {
        const struct entry *around = plan_mount_of(plan, temp->subject);
        if (around->kind == ENTRY_HOME && !streq(around->path, temp->subject))
            plan_add(plan, ENTRY_TEMP, temp->subject, NULL);
    }
    PROFILE_EACH (notice, profile, PROFILE_NOTICE)
        plan_notice(plan, "%s", notice->subject);
    return true;
}
