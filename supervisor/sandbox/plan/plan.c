#include "supervisor/sandbox/plan/plan.h"

#include "util/fd.h"
#include "util/path.h"

/* Root's uid and gid inside, where 0 would regain capabilities on exec. */
#define ID_FOR_ROOT 1000
#define FALLBACK_USER "agent"

void plan_add(struct plan *plan, enum entry_kind kind, const char *path, const char *source)
{
    struct entry fresh = {kind, xstrdup(path), xstrdup(source)};
    size_t at = plan->entry_count;
    while (at > 0 && strcmp(plan->entries[at - 1].path, path) >= 0)
        at--;
    if (at < plan->entry_count && streq(plan->entries[at].path, path)) {
        free(plan->entries[at].path);
        free(plan->entries[at].source);
    } else {
        plan->entries = xreallocarray(plan->entries, plan->entry_count + 1, sizeof fresh);
        memmove(plan->entries + at + 1, plan->entries + at,
                (plan->entry_count++ - at) * sizeof fresh);
    }
    plan->entries[at] = fresh;
}

void plan_add_links(struct plan *plan, const struct symlink_chain *chain)
{
    for (size_t i = 0; i < chain->links.count; i++) {
        const char *link = chain->links.items[i];
        const struct entry *mount = plan_mount_of(plan, link);
        if (!mount || (entry_is_scratch(mount) && !streq(mount->path, link)))
            plan_add(plan, ENTRY_SYMLINK, link, chain->targets.items[i]);
    }
}

const struct entry *plan_find(const struct plan *plan, const char *path)
{
    for (size_t i = 0; i < plan->entry_count; i++)
        if (streq(plan->entries[i].path, path))
            return &plan->entries[i];
    return NULL;
}

const struct entry *plan_mount_of(const struct plan *plan, const char *path)
{
    for (size_t i = plan->entry_count; i-- > 0;) {
        const struct entry *entry = &plan->entries[i];
        if (entry_is_mount(entry) && path_below(path, entry->path))
            return entry;
    }
    return NULL;
}

bool plan_shows(const struct plan *plan, const char *path)
{
    const struct entry *mount = plan_mount_of(plan, path);
    return mount && (mount->kind == ENTRY_HOST || mount->kind == ENTRY_GATED) &&
           streq(mount->path, mount->source);
}

const char *plan_gated_tree(const struct plan *plan, const char *path)
{
    for (size_t i = 0; i < plan->writable.count; i++)
        if (path_below(path, plan->writable.items[i]))
            return plan->writable.items[i];
    return NULL;
}

bool plan_agent_can_write(const struct plan *plan, const char *path)
{
    const char *checkout = plan->spec->project->checkout;
    return plan_gated_tree(plan, path) || (checkout && path_below(path, checkout));
}

static const char *link_out_of(const struct symlink_chain *chain, const char *tree)
{
    for (size_t i = 0; i < chain->links.count; i++)
        if (path_below(chain->links.items[i], tree) && !path_below(chain->real, tree))
            return chain->links.items[i];
    return NULL;
}

const char *plan_untrusted_link(const struct plan *plan, const struct symlink_chain *chain)
{
    const char *checkout = plan->spec->project->checkout; /* a run without --worktree writes it */
    const char *link = checkout ? link_out_of(chain, checkout) : NULL;
    for (size_t i = 0; !link && i < plan->writable.count; i++)
        link = link_out_of(chain, plan->writable.items[i]);
    return link;
}

uint64_t plan_hash(const char *bytes, size_t count)
{
    uint64_t hash = 0xcbf29ce484222325; /* FNV-1a */
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * 0x100000001b3;
    return hash;
}

/* Whether `text` can be a field of /etc/passwd. */
static bool fits_passwd(const char *text)
{
    return text && *text && strlen(text) < 256 && !strpbrk(text, ":\n");
}

/* The user's shell if it is a working one in the system folders, or else bash, or else sh. */
static const char *choose_shell(const struct plan *plan)
{
    const char *choices[] = {getenv("SHELL"), "/bin/bash"};
    for (size_t i = 0; i < COUNT(choices); i++) {
        if (!fits_passwd(choices[i]) ||
            (!starts_with(choices[i], "/bin/") && !starts_with(choices[i], "/usr/")))
            continue;
        OWNED_SYMLINK_CHAIN chain = {0};
        if (symlink_chain_find(&chain, choices[i]) && plan_shows(plan, chain.real) &&
            !ends_with(chain.real, "/nologin") && !ends_with(chain.real, "/false"))
            return choices[i];
    }
    return "/bin/sh";
}

static void plan_identity(struct plan *plan)
{
    const char *user = getenv("USER");
    plan->uid = geteuid() ? geteuid() : ID_FOR_ROOT;
    plan->gid = getegid() ? getegid() : ID_FOR_ROOT;
    plan->user = geteuid() && fits_passwd(user) && !streq(user, "root") ? user : FALLBACK_USER;
    plan->shell = choose_shell(plan);
}

bool plan_make(struct plan *plan, const struct sandbox_spec *spec, struct err *e)
{
    *plan = (struct plan){.spec = spec, .host_pid_max = -1, .home_lock = -1};
    OWNED char *path = xstrdup(getenv("PATH"));
    for (char *rest = path, *folder; (folder = strsep(&rest, ":"));)
        if (folder[0] == '/')
            strv_add(&plan->host_path, folder);
    if (!plan_system(plan, e))
        return false;
    plan_identity(plan);
    plan_etc(plan);
    if (!plan_home(plan, e) || !plan_trees(plan, e))
        return false;
    /* All gated trees are known, so later steps can tell what an agent could have written. */
    if (!plan_find_hidden(plan, e) || !plan_state(plan, e))
        return false;
    plan_toolchains(plan);
    if (!plan_git(plan, e) || !plan_follow(plan, e))
        return false;
    plan_inherited(plan);
    if (!plan_program(plan, e))
        return false;
    /* No more trees of the host are added, so what later steps take away cannot come back. */
    plan_main_checkout(plan);
    plan_git_missing(plan);
    if (!plan_kernelfs(plan, e) || !plan_guard_store(plan, e) || !plan_hide(plan, e))
        return false;
    plan_ca_certs(plan);
    if (!plan_secret_files(plan, e) || !plan_zones(plan, e) || !plan_record_gated(plan, e))
        return false;
    plan_search_path(plan);
    plan_environment(plan);
    return true;
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->entry_count; i++) {
        free(plan->entries[i].path);
        free(plan->entries[i].source);
    }
    for (size_t i = 0; i < plan->zone_count; i++)
        free(plan->zones[i].path);
    fd_drop(&plan->host_pid_max);
    fd_drop(&plan->home_lock);
    free(plan->entries);
    free(plan->zones);
    free(plan->git_excludes);
    strv_free(&plan->host_path);
    strv_free(&plan->program_folders);
    strv_free(&plan->prefixes);
    strv_free(&plan->interpreters);
    strv_free(&plan->writable);
    strv_free(&plan->hidden);
    strv_free(&plan->to_hide);
    strv_free(&plan->env);
    strv_free(&plan->notices);
}
