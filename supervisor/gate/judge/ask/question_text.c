#include "supervisor/gate/judge/ask/question_text.h"

#include <fnmatch.h>

#include "policy/tables/table.h"
#include "supervisor/gate/judge/facts/git_program.h"
#include "supervisor/gate/judge/facts/scope.h"
#include "util/path.h"

#define NAMED_IN_LINE 2
#define COMMAND_MAX 200

USE_TABLE(command_summaries);
USE_TABLE(shared_git_risks);
USE_TABLE(protected_file_risks);

/* A path as the person knows it: relative to the workspace, if it lies inside. */
static const char *short_name(const struct project *project, const char *path)
{
    const char *below = path_below(path, project->workspace);
    return !below ? path : *below ? below : "./";
}

static void add_names(struct buf *line, const struct project *project, const struct strv *paths,
                      size_t total)
{
    for (size_t i = 0; i < paths->count && i < NAMED_IN_LINE; i++)
        buf_printf(line, " %s", short_name(project, paths->items[i]));
    if (total > NAMED_IN_LINE)
        buf_printf(line, " +%zu", total - NAMED_IN_LINE);
}

static void add_details(struct wording *wording, const struct project *project, const char *heading,
                        const struct strv *paths, size_t total)
{
    size_t named = paths->count < NAMED_IN_DETAILS ? paths->count : NAMED_IN_DETAILS;
    if (total)
        strv_add(&wording->details, heading);
    for (size_t i = 0; i < named; i++)
        strv_add_owned(&wording->details, xasprintf("  %s", short_name(project, paths->items[i])));
    if (total > named)
        strv_add_owned(&wording->details, xasprintf("  and %zu more", total - named));
}

static char *describe_risk(const struct project *project, const struct change *change,
                           const struct gate_match *match)
{
    const char *name = short_name(project, match->name);
    const char *shared = git_shared_part(project, match->name);
    if (shared && !path_below(match->name, project->git.own))
        TABLE_EACH (row, table_shared_git_risks)
            if (starts_with(shared, row->cells[0]))
                return xstrdup(row->cells[1]);
    if (match->protected)
        TABLE_EACH (row, table_protected_file_risks)
            if (fnmatch(row->cells[0], path_base(name), 0) == 0)
                return xasprintf("%s %s", name, row->cells[1]);

    const char *state = change->kind == KIND_WRITE || !(match->known & FACT_UNSAVED) ? ""
                        : match->facts & FACT_UNSAVED ? "this content is not in git"
                                                      : "git can give it back";
    return streq(match->name, change->path) ? xstrdup(state)
                                            : xasprintf("%s (was %s)", state, name);
}

static char *summarise_change(const struct project *project, const struct change *change,
                              const struct strv *scope)
{
    if (change->content && change->old_content)
        return xasprintf("%s %s", change->st ? "Change" : "Create",
                         short_name(project, change->path));
    if (change->from) {
        const char *from = short_name(project, change->from), *to = short_name(project, change->to);
        return change->kind == KIND_WRITE ? xasprintf("Put %s at %s", from, to)
                                          : xasprintf("Replace %s with %s", to, from);
    }
    struct buf summary = {0};
    buf_puts(&summary, change->kind == KIND_DELETE      ? "Delete"
                       : change->kind == KIND_OVERWRITE ? "Overwrite"
                       : change->st                     ? "Change"
                                                        : "Create");
    if (!scope_is_one_file(scope))
        buf_puts(&summary, " files in");
    add_names(&summary, project, scope, scope->count);
    return buf_take(&summary);
}

struct wording word_change(const struct project *project, const struct change *change,
                           const struct gate_match *match, const struct strv *scope, bool by_git)
{
    bool counted = change->kind == KIND_DELETE && !change->from && !scope_is_one_file(scope);
    struct wording wording = {
        .summary = by_git ? xasprintf("Let git discard work, beginning with %s",
                                      short_name(project, change->path))
                          : summarise_change(project, change, scope),
        .at_risk = change->at_risk ? xstrdup(change->at_risk)
                   : counted       ? xstrdup(WORDING_COUNTING)
                                   : describe_risk(project, change, match),
    };
    add_details(&wording, project, "The answer covers:", scope, scope->count);
    return wording;
}

struct wording word_delete_count(const struct project *project, const struct strv *scope,
                                 const struct delete_count *count)
{
    struct buf summary = {0}, at_risk = {0};
    bool folders = false;
    for (size_t i = 0; i < scope->count; i++)
        folders |= ends_with(scope->items[i], "/");
    buf_printf(&summary, "Delete %s%zu%s file%s%s", folders ? "up to " : "", count->files,
               count->finished ? "" : "+", count->files == 1 && count->finished ? "" : "s",
               folders ? " in" : ":");
    add_names(&summary, project, scope, scope->count);

    if (count->repository)
        buf_printf(&at_risk, "the git history in %s%s", short_name(project, count->repository),
                   count->unsaved ? "; " : "");
    if (count->unsaved) {
        buf_printf(&at_risk, "%zu not in git:", count->unsaved);
        add_names(&at_risk, project, &count->unsaved_names, count->unsaved);
    }
    if (!at_risk.len)
        buf_puts(&at_risk, count->finished ? "git can give them back" : WORDING_COUNTING);

    struct wording wording = {buf_take(&summary), .at_risk = buf_take(&at_risk)};
    add_details(&wording, project, "The answer covers:", scope, scope->count);
    add_details(&wording, project, "git cannot give back:", &count->unsaved_names, count->unsaved);
    return wording;
}

/* The pane shows the command itself on the line after the summary. */
struct wording word_exec(const char *command, const struct gate_match *match)
{
    if (match_is_of(match, LAYER_BUILTIN))
        TABLE_EACH (row, table_command_summaries)
            if (starts_with(match->rule + strlen("ask exec "), row->cells[0]))
                return (struct wording){xstrdup(row->cells[1]), .at_risk = xstrdup("")};
    return (struct wording){xasprintf("Run %.*s", COMMAND_MAX, command), .at_risk = xstrdup("")};
}

struct wording word_connect(const char *target, const struct net_route *route,
                            bool resolves_locally)
{
    const char *at_risk = route->own_machine       ? "a service on your own machine"
                          : resolves_locally       ? "this name leads to your own machine or link"
                          : route->private_address ? "a private address"
                                                   : "";
    return (struct wording){xasprintf("Connect to %s", target), .at_risk = xstrdup(at_risk)};
}
