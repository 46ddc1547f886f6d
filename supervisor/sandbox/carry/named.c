/* supervisor/sandbox/carry/named.c - follow the person's settings to the programs and files that
 * they name: show what is safe to show, and say what is missing. policy/tables/settings.table says
 * which settings name what.
 * Promises: only a script or a program is shown, with the code around it, and never one that
 *           holds a credential. Any other file, and any folder, is only named as missing. */
#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>

#include "policy/pattern/words.h"
#include "policy/tables/table.h"
#include "supervisor/config/profiles.h"
#include "supervisor/sandbox/carry/git_setup.h"
#include "supervisor/sandbox/carry/seed.h"
#include "supervisor/sandbox/plan/program.h"
#include "supervisor/sandbox/settings/credentials.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

#define SCRIPT_BYTES_MAX (4U << 20)     /* a larger file is not searched for credentials */
#define UNTRUSTED_BYTES_MAX (64U << 10) /* nor one that an agent wrote, for paths */
#define WORD_BREAKS " \t\r\n\"'`;&|()[],=!<>"
#define FILES_MAX 200 /* that are shown from one folder */

USE_TABLE(login_files);
USE_TABLE(never_offered);
USE_TABLE(package_credentials);
USE_TABLE(package_files);
USE_TABLE(settings_with_paths);
USE_TABLE(script_files);
USE_TABLE(script_packages);
USE_TABLE(secret_scripts);

/* The absolute path that a word of a setting stands for, or NULL. */
static char *path_of_word(const struct plan *plan, const char *word)
{
    if (starts_with(word, "file://"))
        word += strlen("file://");
    if (starts_with(word, "~/") || starts_with(word, "$HOME/") || starts_with(word, "${HOME}/"))
        return path_clean(plan->spec->project->home, strchr(word, '/') + 1);
    return *word == '/' ? path_clean("/", word) : NULL;
}

/* Whether the sandbox has a folder of its own at `path`, or may come to have a copy there. */
static bool has_own(const struct plan *plan, const char *path)
{
    const struct entry *mount = plan_mount_of(plan, path);
    if (path_below(plan->spec->project->home, path) || (mount && streq(mount->path, path)))
        return true;
    PROFILE_EACH (item, &plan->spec->settings->profile, PROFILE_FOLLOW)
        if (item->subject[0] == '/' && path_below(path, item->subject))
            return true;
    return false;
}

static bool is_missing(const struct plan *plan, const char *path, const struct symlink_chain *chain)
{
    return !plan_shows(plan, chain->real) && !strv_has(&plan->prefixes, chain->real) &&
           fnmatch("/@(proc|sys|dev)?(/*)", chain->real, FNM_EXTMATCH) != 0 && !has_own(plan, path);
}

char *named_find_missing(const struct plan *plan, const char *path)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    if (!symlink_chain_find(&chain, path))
        return NULL;
    OWNED char *inside = xstrdup(path);
    for (size_t i = 0; i < chain.links.count; i++) {
        const char *link = chain.links.items[i], *rest = path_below(inside, link);
        if (!plan_shows(plan, link) && !plan_find(plan, link))
            return has_own(plan, inside) ? NULL : TAKE(inside);
        OWNED char *folder = path_parent(link);
        OWNED char *target = path_join(folder, chain.targets.items[i]);
        char *next = rest ? path_clean(target, rest) : xstrdup(chain.real);
        free(inside);
        inside = next;
    }
    return is_missing(plan, chain.real, &chain) ? TAKE(chain.real) : NULL;
}

static bool is_script(const struct symlink_chain *chain)
{
    return S_ISREG(chain->mode) &&
           ((chain->mode & 0111) || table_matches(table_script_files, path_base(chain->real), 0));
}

/* Names tell nothing in a published package, nor in a list of packages. */
static bool may_hold_secret(const struct symlink_chain *chain)
{
    OWNED_BUF text = {0};
    bool by_names = S_ISREG(chain->mode) && !table_matches(table_package_files, chain->real, 0);
    if (by_names && table_matches(is_script(chain) ? table_secret_scripts : table_never_offered,
                                  path_base(chain->real), FNM_CASEFOLD | FNM_EXTMATCH))
        return true;
    return fd_read_file(AT_FDCWD, chain->real, O_NOFOLLOW, SCRIPT_BYTES_MAX, &text) &&
           strlen(buf_str(&text)) == text.len &&
           (credential_is_in_script(buf_str(&text)) ||
            (by_names && credential_is_assigned(buf_str(&text))));
}

static bool may_show(struct plan *plan, const char *path, const struct symlink_chain *chain)
{
    return seed_may_follow(plan, path, chain) && !seed_holds_credentials(plan, path, chain->real) &&
           !path_below(chain->real, plan->spec->project->config_dir) && !may_hold_secret(chain);
}

char *named_ro_line(const struct plan *plan, const char *path)
{
    OWNED char *what = plan_short_path(plan, path);
    OWNED_BUF word = {0};
    word_add_quoted(&word, what + (*what == '~' ? 2 : 0));
    return xasprintf("ro %s%s", *what == '~' ? "~/" : "", word.data);
}

void named_say_missing(struct plan *plan, const char *origin, const char *path)
{
    OWNED char *where = plan_short_path(plan, origin);
    OWNED char *what = plan_short_path(plan, path);
    OWNED char *line = named_ro_line(plan, path);
    plan_notice(plan, "%s names %s, which is missing inside; to show it: %s", where, what, line);
}

/* Says that a file stays out, and covers it if its folder is shown. */
static void withhold(struct plan *plan, const struct symlink_chain *chain)
{
    OWNED char *what = plan_short_path(plan, chain->real);
    OWNED char *line = named_ro_line(plan, chain->real);
    program_cover_credential(plan, chain);
    if (!plan_shows(plan, chain->real))
        plan_notice(plan, "%s may hold a credential, and stays out; to show it: %s", what, line);
}

static void show_if_safe(struct plan *plan, const struct symlink_chain *chain)
{
    if (chain->links.count || plan_shows(plan, chain->real))
        return;
    if (!may_show(plan, chain->real, chain)) {
        withhold(plan, chain);
        return;
    }
    program_show_part(plan, chain);
    if (S_ISDIR(chain->mode))
        TABLE_EACH (row, table_package_credentials)
            program_for_matches(plan, chain->real, row->cells[0], withhold);
}

/* Shows the scripts in a folder and below it, one by one, since other files may be anything. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by *room */
static void show_scripts(struct plan *plan, const char *folder, size_t *room)
{
    OWNED_DIR *listing = opendir(folder);
    for (const struct dirent *item; *room && (item = folders_next(listing));) {
        OWNED char *path = path_join(folder, item->d_name);
        OWNED_SYMLINK_CHAIN chain = {0};
        if (item->d_name[0] == '.' || !program_resolve_trusted(plan, &chain, path) ||
            chain.links.count || plan_shows(plan, path))
            continue;
        *room -= S_ISDIR(chain.mode) || table_matches(table_script_files, item->d_name, 0);
        if (S_ISDIR(chain.mode))
            show_scripts(plan, path, room);
        else if (table_matches(table_script_files, item->d_name, 0))
            show_if_safe(plan, &chain);
    }
}

/* A script that is part of a package needs the package's other code and its dependencies. */
static void show_package_of(struct plan *plan, const char *script)
{
    OWNED char *folder = path_parent(script);
    for (int up = 0; up < 3 && !path_below(plan->spec->project->home, folder); up++) {
        TABLE_EACH (row, table_script_packages) {
            OWNED char *marker = path_join(folder, row->cells[0]);
            if (access(marker, F_OK) < 0)
                continue;
            program_for_matches(plan, folder, row->cells[1], show_if_safe);
            show_scripts(plan, folder, &(size_t){FILES_MAX});
            return;
        }
        *strrchr(folder, '/') = '\0';
        if (!*folder)
            return;
    }
}

static void name_path(struct plan *plan, const char *origin, const char *kind, const char *path)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    if (!symlink_chain_find(&chain, path))
        return; /* it is missing outside too */
    bool trusted = !plan_untrusted_link(plan, &chain);
    if (trusted && plan_shows(plan, chain.real) && streq(kind, "program"))
        program_show(plan, path, 0); /* the symlinks that lead to it */
    if (!is_missing(plan, path, &chain))
        return;
    if ((streq(kind, "certificates") && trusted && plan_holds_only_certificates(chain.real)) ||
        (streq(kind, "text") && S_ISREG(chain.mode) && may_show(plan, path, &chain))) {
        program_show_part(plan, &chain);
    } else if (streq(kind, "program") && is_script(&chain) && may_show(plan, path, &chain)) {
        program_show_part(plan, &chain);
        program_show(plan, path, 0);
        show_package_of(plan, chain.real);
    }
    if (plan_shows(plan, chain.real))
        return;
    if (cell_has("program called", kind) && is_script(&chain) && may_hold_secret(&chain))
        withhold(plan, &chain);
    else
        named_say_missing(plan, origin, path);
}

static void name_words(struct plan *plan, const char *origin, const char *kind, const char *text)
{
    OWNED char *words = xstrdup(text);
    OWNED char *whole = path_of_word(plan, text);
    if (whole && access(whole, F_OK) == 0) {
        name_path(plan, origin, kind, whole);
        return;
    }
    for (char *at = words; *(at += strspn(at, WORD_BREAKS));) {
        bool quoted = at > words && strchr("\"'", text[at - words - 1]);
        OWNED char *in_quotes = quoted ? xstrndup(at, strcspn(at, "\"'")) : NULL;
        OWNED char *path = in_quotes ? path_of_word(plan, in_quotes) : NULL;
        OWNED char *word = xstrndup(at, strcspn(at, WORD_BREAKS));
        if (!path || access(path, F_OK) < 0) {
            free(path);
            path = path_of_word(plan, word);
        }
        if (path)
            name_path(plan, origin, kind, path);
        at += strlen(word);
    }
}

/* A name with a path in it belongs to a section about that folder. */
static bool is_about_other_folder(const struct plan *plan, const char *name)
{
    const struct project *project = plan->spec->project;
    OWNED char *workspace = xasprintf(".%s.", project->workspace);
    OWNED char *cwd = xasprintf(".%s.", project->cwd);
    return strstr(name, "./") && !strstr(name, workspace) && !strstr(name, cwd);
}

static void say_login_file(struct plan *plan, const char *setting)
{
    const struct sandbox_spec *spec = plan->spec;
    TABLE_EACH (row, table_login_files) {
        if (fnmatch(row->cells[0], setting, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
            continue;
        OWNED char *usual = path_join(spec->project->home, row->cells[1]);
        OWNED char *path = profiles_host_path(&spec->settings->profile, spec->project->home, usual);
        OWNED char *name = plan_short_path(plan, path);
        if (access(path, F_OK) == 0 && !plan_shows(plan, path))
            plan_notice(plan, "%s stays outside; if a registry needs its login: %s", name,
                        row->cells[2]);
    }
}

void plan_named(struct plan *plan, const char *origin, const char *name, const char *value)
{
    if (!strchr(value, '/') || is_about_other_folder(plan, name))
        return;
    if (strstr(value, "://"))
        say_login_file(plan, name);
    TABLE_EACH (row, table_settings_with_paths) {
        if (fnmatch(row->cells[0], name, FNM_EXTMATCH | FNM_CASEFOLD) == 0) {
            name_words(plan, origin, row->cells[1], value);
            return;
        }
    }
}

/* A hook, or a script that one calls. */
struct script {
    struct plan *plan;
    const char *path;
    const char *kind; /* "program" if what it calls may be shown, else "called" */
    size_t *room;     /* for more paths to be looked at */
};

static void follow_script(struct script script);

/* Follows the scripts that an absolute pattern matches. A variable in it may stand for any name. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by *room */
static void follow_matches(const struct script *script, const char *given)
{
    struct plan *plan = script->plan;
    OWNED_BUF pattern = {0};
    size_t wildcards = 0;
    for (const char *at = given; *at; at++) {
        buf_putc(&pattern, *at == '$' ? '*' : *at);
        wildcards += strchr("$*?", *at) != NULL;
        at += *at == '$' ? strspn(at + 1, ALNUM "_{}") : 0;
    }
    OWNED char *fixed = xstrndup(given, strcspn(given, "$*?"));
    OWNED char *folder = path_parent(fixed);
    glob_t found = {0};
    if (!*script->room || wildcards > 2 ||
        (wildcards && (has_own(plan, folder) || plan_shows(plan, folder))))
        return;
    --*script->room;
    (void)glob(buf_str(&pattern), 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        OWNED_SYMLINK_CHAIN chain = {0};
        const char *path = found.gl_pathv[i];
        if (!symlink_chain_find(&chain, path) || !is_script(&chain) ||
            !is_missing(plan, path, &chain))
            continue;
        name_path(plan, script->path, script->kind, path);
        const char *kind = wildcards ? "called" : script->kind; /* a guess chooses nothing more */
        if (plan_shows(plan, chain.real))
            follow_script((struct script){plan, path, kind, script->room});
    }
    globfree(&found);
}

/* A path that begins with a variable other than HOME is taken to begin at the script's folder. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by *room */
static void follow_word(const struct script *script, const char *real, const char *word)
{
    OWNED char *path = path_of_word(script->plan, word);
    const char *slash = strchr(starts_with(word, "${") ? strchrnul(word, '}') : word, '/');
    if (path) {
        follow_matches(script, path);
    } else if (slash && memchr(word, '$', (size_t)(slash - word)) &&
               !strchr("$*", slash[strspn(slash, "./")])) {
        OWNED char *relative = xasprintf("..%s", slash);
        OWNED char *as_called = path_clean(script->path, relative);
        OWNED char *as_stored = path_clean(real, relative);
        follow_matches(script, as_called);
        if (!streq(as_called, as_stored))
            follow_matches(script, as_stored);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by *room */
static void follow_script(struct script script)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    OWNED_BUF text = {0};
    OWNED_BUF bare = {0};
    if (!symlink_chain_find(&chain, script.path))
        return;
    if (plan_agent_can_write(script.plan, chain.real))
        script.kind = "called";
    size_t most = streq(script.kind, "called") ? UNTRUSTED_BYTES_MAX : SCRIPT_BYTES_MAX;
    if (!fd_read_file(AT_FDCWD, chain.real, 0, most, &text))
        return;
    /* The output of a command, as in "$(dirname "$0")"/x, is made to look like a variable. */
    for (const char *at = buf_str(&text); *at; at++)
        if (*at != '"')
            buf_putc(&bare, strchr(")`", *at) && at[1 + (at[1] == '"')] == '/' ? '$' : *at);
    for (char *rest = bare.data, *word; (word = strsep(&rest, WORD_BREAKS));)
        follow_word(&script, chain.real, word);
    name_words(script.plan, script.path, script.kind, buf_str(&text));
}

void named_check_hook(struct plan *plan, const char *path)
{
    follow_script((struct script){plan, path, "called", &(size_t){FILES_MAX}});
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by *room */
static bool show_hook_files(struct plan *plan, const char *folder, size_t *room, char **withheld)
{
    OWNED_DIR *listing = opendir(folder);
    bool whole = listing;
    for (const struct dirent *item; whole && (item = folders_next(listing));) {
        OWNED char *path = path_join(folder, item->d_name);
        OWNED_SYMLINK_CHAIN chain = {0};
        if (!symlink_chain_find(&chain, path))
            continue;
        if (!*room)
            return false;
        --*room;
        if (streq(item->d_name, ".git")) {
            plan_add(plan, S_ISDIR(chain.mode) ? ENTRY_EMPTY_FOLDER : ENTRY_EMPTY_FILE, path, NULL);
        } else if (S_ISDIR(chain.mode) && !chain.links.count) {
            whole = show_hook_files(plan, path, room, withheld);
        } else if (!may_show(plan, path, &chain)) {
            /* A link shows nothing new if it leads to what is shown anyway. */
            if (chain.links.count && plan_shows(plan, chain.real) &&
                seed_may_follow(plan, path, &chain))
                continue;
            withhold(plan, &chain);
            whole = !(chain.mode & 0111);
            *withheld = whole || *withheld ? *withheld : xstrdup(path);
        } else if (is_script(&chain) && !plan_agent_can_write(plan, chain.real)) {
            program_show(plan, path, 0);
            follow_script((struct script){plan, path, "program", &(size_t){FILES_MAX}});
        }
    }
    return whole;
}

bool plan_hooks_folder(struct plan *plan, const char *path, bool trusted, char **withheld)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    if (!symlink_chain_find(&chain, path) || !S_ISDIR(chain.mode))
        return true;
    bool shown = plan_shows(plan, chain.real);
    if (!shown && (!trusted || !may_show(plan, path, &chain)))
        return false;
    program_show_part(plan, &chain);
    return shown || (plan_shows(plan, chain.real) &&
                     show_hook_files(plan, chain.real, &(size_t){FILES_MAX}, withheld));
}
