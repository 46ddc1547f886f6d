/* supervisor/sandbox/carry/git_condition.c - the conditions of git's includeIf. The git inside
 * decides them. They are judged here too, so that the files of other projects stay out, and since
 * the services and the gate need the settings of the workspace. */
#include <fnmatch.h>

#include "supervisor/sandbox/carry/git_setup.h"
#include "util/path.h"
#include "util/text.h"

#define WILDCARDS "*?[\\"

static const char *next_name(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

/* As git's wildmatch: only a ** that is a whole name crosses slashes. On a mismatch the latest **
 * takes one more name, so no pattern takes long. */
static bool matches(const char *pattern, const char *path, int flags)
{
    for (const char *deep = NULL, *resume = NULL; pattern && path;) {
        OWNED char *wanted = xstrndup(pattern, strcspn(pattern, "/"));
        OWNED char *name = xstrndup(path, strcspn(path, "/"));
        pattern = next_name(pattern);
        if (strlen(wanted) > 1 && !wanted[strspn(wanted, "*")]) {
            if (!pattern)
                return true;
            deep = pattern;
            resume = path;
        } else if (fnmatch(wanted, name, flags) == 0 && !pattern == !next_name(path)) {
            if (!pattern)
                return true;
            path = next_name(path);
        } else {
            pattern = deep;
            path = resume = deep ? next_name(resume) : NULL;
        }
    }
    return false;
}

/* A pattern for exactly `folder`, followed by the pattern `rest`. */
static char *below(const char *folder, const char *rest)
{
    OWNED_BUF pattern = {0};
    text_add_as_pattern(&pattern, folder);
    buf_puts(&pattern, rest);
    return buf_take(&pattern);
}

static char *complete(const struct project *project, const char *folder, const char *given)
{
    OWNED char *start = starts_with(given, "~/")   ? below(project->home, given + 1)
                        : starts_with(given, "./") ? below(folder, given + 1)
                                                   : path_join("**", given);
    return xasprintf("%s%s", start, ends_with(start, "/") ? "**" : "");
}

/* The name of `top` in $PWD, if the person entered it through a symlink; else NULL. */
static char *entered_as(const char *top)
{
    const char *current = getenv("PWD");
    if (!current || *current != '/' || path_below(current, top))
        return NULL;
    OWNED char *name = path_clean("/", current);
    for (; *name; *strrchr(name, '/') = '\0') {
        OWNED char *real = realpath(name, NULL);
        if (real && streq(real, top))
            return TAKE(name);
    }
    return NULL;
}

/* git tries $PWD too, which inside is free of symlinks. Returns a pattern for the real paths that
 * `pattern` matches only by that name, or NULL. */
static char *through_symlink(const struct project *project, const char *pattern, int flags)
{
    const char *top = project->checkout ? project->checkout : project->workspace;
    OWNED char *name = project->checkout || !project->git.own ? entered_as(top) : NULL;
    if (!name)
        return NULL;
    OWNED char *git_dir = path_join(name, ".git");
    if (path_below(pattern, name))
        return below(top, pattern + strlen(name));
    if (!matches(pattern, git_dir, flags))
        return NULL;
    return below(top, ends_with(pattern, "/**") ? "/**" : "/.git");
}

static enum git_reach reach_of(const struct plan *plan, const char *pattern, int flags)
{
    const struct project *project = plan->spec->project;
    OWNED char *own = path_join(project->workspace, project->git.own ? project->git.own : ".git");
    bool some = false, all = ends_with(pattern, "/**");
    for (size_t i = 0; i < plan->writable.count; i++) {
        OWNED char *tree = xasprintf("%s/", plan->writable.items[i]);
        size_t fixed = strcspn(pattern, WILDCARDS);
        size_t length = fixed < strlen(tree) ? fixed : strlen(tree);
        some |= (flags ? strncasecmp : strncmp)(pattern, tree, length) == 0;
        all &= matches(pattern, tree, flags) ||
               (project->git.own && streq(plan->writable.items[i], project->workspace));
    }
    if (matches(pattern, own, flags))
        return all ? REACH_ALL : REACH_WORKSPACE;
    return some ? REACH_OTHERS : REACH_NONE;
}

enum git_reach git_condition_translate(const struct plan *plan, const char *folder,
                                       const char *condition, char **inside)
{
    int flags = starts_with(condition, "gitdir/i:") ? FNM_CASEFOLD : 0;
    if (!flags && !starts_with(condition, "gitdir:")) {
        *inside = xstrdup(condition);
        return REACH_UNKNOWN;
    }
    OWNED char *pattern = complete(plan->spec->project, folder, strchr(condition, ':') + 1);
    enum git_reach reach = reach_of(plan, pattern, flags);
    OWNED char *real =
        reach < REACH_WORKSPACE ? through_symlink(plan->spec->project, pattern, flags) : NULL;
    *inside = xasprintf("gitdir%s:%s", flags ? "/i" : "", real ? real : pattern);
    return real ? reach_of(plan, real, flags) : reach;
}
