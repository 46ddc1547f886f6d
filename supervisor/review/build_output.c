#include "supervisor/review/build_output.h"

#include "policy/decide.h"
#include "util/path.h"

#define PLACES_MAX 3
#define IGNORED (FACT_IGNORED | FACT_UNTRACKED | FACT_UNSAVED)

bool build_output_start(struct build_output *output, struct git *git, const char *workspace,
                        const char *home, struct err *e)
{
    *output = (struct build_output){git, workspace, .rules = policy_new(workspace, home)};
    return policy_add_builtin(output->rules, false, e);
}

static bool make_may(const struct build_output *output, enum kind kind, char *path, unsigned facts)
{
    char *chain[] = {"sh", "make"};
    struct request request = {kind, path, .chain = {chain, COUNT(chain), 0}, .known = FACTS_ALL,
                              .facts = facts};
    return policy_decide(output->rules, NULL, &request).verdict == VERDICT_ALLOW;
}

/* The workspace stands in for a folder's content, since the folder itself may be gone. */
static unsigned folder_facts(const struct build_output *output, const char *folder)
{
    const char *top = output->stand_in ? output->stand_in : output->workspace;
    OWNED char *name = path_clean(top, path_below(folder, output->workspace));
    return git_facts(output->git, top, name);
}

/* Having found one ignored file, spare git the others of its folder. */
static void find_ignored_folder(struct build_output *output, const char *path)
{
    for (const char *end = path + strlen(output->workspace); (end = strchr(end + 1, '/'));) {
        OWNED char *folder = xstrndup(path, (size_t)(end - path));
        if (folder_facts(output, folder) & FACT_IGNORED) {
            free(output->ignored);
            output->ignored = TAKE(folder);
            return;
        }
    }
}

static unsigned find_facts(struct build_output *output, const struct path_change *change)
{
    if (output->ignored && path_below(change->path, output->ignored))
        return IGNORED;
    unsigned facts = output->stand_in || S_ISDIR(change->now.mode | change->before.mode)
                         ? folder_facts(output, change->path)
                         : git_facts(output->git, change->path, change->path);
    if (facts & FACT_IGNORED)
        find_ignored_folder(output, change->path);
    return facts | FACT_UNSAVED;
}

bool build_output_holds(struct build_output *output, const struct path_change *change)
{
    char *path = change->path;
    const char *below = path_below(path, output->workspace);
    bool is_new = !change->before.mode;
    if (!below || !*below || (!is_new && !make_may(output, KIND_DELETE, path, IGNORED)) ||
        !make_may(output, KIND_WRITE, path, 0))
        return false;
    unsigned facts = find_facts(output, change);
    return (facts & FACT_IGNORED) ||
           ((facts & FACT_UNVERSIONED) && make_may(output, KIND_DELETE, path, facts));
}

void build_output_count(struct build_output *output, const struct path_change *change)
{
    uint64_t was = change->before.mode, is = change->now.mode;
    if (S_ISDIR(was | is))
        return;
    ++*(!was ? &output->added : !is ? &output->deleted : &output->changed);
    const char *below = path_below(change->path, output->workspace);
    OWNED char *place = xstrndup(below, strcspn(below, "/") + 1);
    if (strv_has(&output->places, place))
        return;
    output->more_places |= output->places.count == PLACES_MAX;
    if (!output->more_places)
        strv_add(&output->places, place);
}

char *build_output_take_line(struct build_output *output)
{
    const struct {
        size_t count;
        const char *word;
    } parts[] = {
        {output->added, "added"}, {output->changed, "changed"}, {output->deleted, "deleted"}};
    OWNED_BUF line = {0};
    OWNED char *places = strv_join(&output->places, " ");
    for (size_t i = 0; i < COUNT(parts); i++)
        if (parts[i].count)
            buf_printf(&line, "%s%zu %s", line.len ? ", " : "", parts[i].count, parts[i].word);
    if (line.len)
        buf_printf(&line, ": %s%s", places, output->more_places ? " and more" : "");
    strv_free(&output->places);
    free(output->ignored);
    *output = (struct build_output){output->git, output->workspace, output->rules,
                                    .stand_in = output->stand_in};
    return line.len ? buf_take(&line) : NULL;
}

void build_output_free(struct build_output *output)
{
    if (output->rules)
        policy_free(output->rules);
    free(output->ignored);
    strv_free(&output->places);
}
