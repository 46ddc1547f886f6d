#include "supervisor/gate/judge/facts/own_git.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "policy/pattern/args.h"
#include "policy/tables/table.h"
#include "supervisor/gate/call/resolve.h"
#include "supervisor/gate/judge/facts/git_program.h"
#include "util/fd.h"
#include "util/path.h"

#define STASH_LOG "/logs/refs/stash"
#define TEXT_BYTES_MAX (256U << 10)
#define OWN_STASHES_MAX 1000 /* later ones count as the person's */

USE_TABLE(git_options_not_followed);
USE_TABLE(git_variables_not_followed);

/* "" unless the path is a small regular file. */
static char *read_text(const struct context *context, const char *path)
{
    struct statx st;
    OWNED_BUF text = {0};
    OWNED_FD fd = sandbox_open(context->sandbox, path, O_RDONLY | O_NONBLOCK);
    bool whole = fd >= 0 && stat_at(fd, "", &st) && S_ISREG(st.stx_mode) &&
                 fd_read_all(fd, TEXT_BYTES_MAX, &text);
    return xstrdup(whole ? buf_str(&text) : "");
}

/* When git adds to the stash's log, the ref's lock file holds the new entry's commit. */
void own_git_note_write(struct facts *facts, const struct call *call, const char *path)
{
    if (!ends_with(path, STASH_LOG) || !caller_runs(call->caller, "git stash") ||
        facts->own_stashes.count >= OWN_STASHES_MAX)
        return;
    OWNED char *lock =
        xasprintf("%.*s/refs/stash.lock", (int)(strlen(path) - strlen(STASH_LOG)), path);
    OWNED char *commit = read_text(call->context, lock);
    size_t digits = strspn(commit, "0123456789abcdef");
    if (digits == 40 || digits == 64)
        strv_add_owned(&facts->own_stashes, xstrndup(commit, digits));
}

bool own_git_read_variables(const struct call *call, struct strv *variables)
{
    const __u64 *args = call->notif.data.args; /* the environment comes after argv */
    return call_read_argv(call, args[args[1] == call->value ? 2 : 3], variables) == 0;
}

bool own_git_is_redirected(const struct call *call)
{
    OWNED_STRV variables = {0};
    bool redirected = !own_git_read_variables(call, &variables);
    for (size_t i = 0; i < variables.count && !redirected; i++)
        redirected = table_matches(table_git_variables_not_followed, variables.items[i], 0);
    return redirected;
}

/* The real path of `name` as seen from `folder`, or NULL. */
static char *follow(const struct context *context, const char *folder, const char *name)
{
    OWNED char *path = path_join(folder, name);
    OWNED_FD fd = fd_openat2(context->sandbox->root, path, O_PATH, 0,
                             RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
    return fd < 0 ? NULL : resolve_fd(context, fd);
}

/* Where the file `pointer` in `folder` leads, by the text after `prefix`. NULL if it has none. */
static char *follow_pointer(const struct context *context, const char *folder, const char *pointer,
                            const char *prefix)
{
    OWNED char *path = path_join(folder, pointer);
    OWNED char *text = read_text(context, path);
    text[strcspn(text, "\r\n")] = '\0';
    return *text && starts_with(text, prefix) ? follow(context, folder, text + strlen(prefix))
                                              : NULL;
}

/* The folder that holds the refs of the repository at or above `start`, or NULL. */
static char *find_common_folder(const struct context *context, const char *start)
{
    OWNED char *folder = xstrdup(start);
    for (; *folder == '/'; *strrchr(folder, '/') = '\0') {
        OWNED char *own = follow_pointer(context, folder, ".git", "gitdir: ");
        OWNED char *head = own ? NULL : follow(context, folder, ".git/HEAD");
        if (!own && (head || (head = follow(context, folder, "objects/../HEAD"))))
            own = path_parent(head);
        char *shared = own ? follow_pointer(context, own, "commondir", "") : NULL;
        if (own)
            return shared ? shared : TAKE(own);
    }
    return NULL;
}

/* `operands` are those of git: "stash", then "clear", or "drop" and perhaps N or stash@{N}. */
static bool drops_own_stashes(const struct facts *facts, const char *common,
                              const struct strv *operands)
{
    if (operands->count < 2 || !streq(operands->items[0], "stash"))
        return false;
    bool all = streq(operands->items[1], "clear");
    const char *which = operands->count > 2 ? operands->items[2] : "0",
               *brace = strstr(which, "stash@{");
    char *end;
    size_t chosen = strtoul(brace ? brace + strlen("stash@{") : which, &end, 10);
    OWNED char *path = xasprintf("%s" STASH_LOG, common);
    OWNED char *log = read_text(facts->context, path);
    if (!*log || !streq(end, brace ? "}" : "") || !(all || streq(operands->items[1], "drop")))
        return false;
    /* A line begins with the old commit and the new one. The last line is entry 0. */
    for (size_t index = 0; *log; index++) {
        log[strlen(log) - 1] = '\0';
        char *line = strrchr(log, '\n') ? strrchr(log, '\n') + 1 : log;
        const char *second = line + strcspn(line, " ") + (strchr(line, ' ') != NULL);
        OWNED char *commit = xstrndup(second, strcspn(second, " "));
        if ((all || index == chosen) && !strv_has(&facts->own_stashes, commit))
            return false;
        *line = '\0';
    }
    return true;
}

bool own_git_is_target(const struct facts *facts, const struct call *call, const struct strv *argv)
{
    const struct context *context = call->context;
    OWNED char *cwd = caller_cwd(call->caller);
    OWNED_STRV operands = {0};
    struct arg_reader reader = {.tool = "git"};
    for (size_t i = 1; i < argv->count && cwd; i++) {
        struct arg arg = args_read(&reader, argv->items[i], argv->items[i + 1]);
        OWNED char *flag =
            arg.type == ARG_FLAG && !operands.count ? xstrndup(arg.text, arg.name_length) : NULL;
        if (flag && table_find(table_git_options_not_followed, flag))
            return false;
        OWNED char *left = flag && streq(flag, "-C") && arg.value ? cwd : NULL;
        if (left)
            cwd = follow(context, left, arg.value);
        if (arg.type == ARG_OPERAND)
            strv_add(&operands, arg.text);
        i += arg.separate;
    }
    struct statx st;
    OWNED char *common =
        cwd && !own_git_is_redirected(call) ? find_common_folder(context, cwd) : NULL;
    if (!common || !sandbox_stat_path(context->sandbox, common, &st))
        return false;
    if (!zones_is_gated(context->zones, common))
        return zones_kind_at(context->zones, common, st.stx_mnt_id) != ZONE_NONE;
    return ownership_is_own(facts->ownership, &st) || drops_own_stashes(facts, common, &operands);
}
