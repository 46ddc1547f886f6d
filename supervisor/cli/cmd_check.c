/* supervisor/cli/cmd_check.c - `agentsup check`: what a run would say to a request, without a run.
 * It asks git nothing, since outside a sandbox git would obey what the agent could have written. */
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>

#include "policy/decide.h"
#include "policy/pattern/hosts.h"
#include "policy/pattern/words.h"
#include "supervisor/cli/cli.h"
#include "supervisor/config/load_policy.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

#define WALKED_MAX 200000

/* The strictest verdict so far. */
struct check {
    const struct policy_in_force *layers;
    enum kind kind;
    struct strv chain;
    unsigned consulted; /* facts that some candidate rule wanted */
    bool missing;       /* a file that had to be imagined */
    enum verdict verdict;
    char *reason, *target;
};

static void keep(struct check *check, enum verdict verdict, const char *reason, const char *target)
{
    if (check->reason && verdict <= check->verdict)
        return;
    free(check->reason);
    free(check->target);
    check->verdict = verdict;
    check->reason = xstrdup(reason);
    check->target = xstrdup(target);
}

static void judge(struct check *check, struct request request)
{
    request.kind = check->kind;
    request.chain = check->chain;
    request.known = FACTS_ALL & ~(FACTS_FROM_GIT | FACT_CHAIN);
    struct match ruling = policy_decide_assuming(check->layers->policy, check->layers->remembered,
                                                 &request, &check->consulted);
    OWNED char *target = request_target(&request);
    OWNED char *reason =
        ruling.rule ? xasprintf("%s  (%s)", rule_text(ruling.rule), rule_origin(ruling.rule))
                    : xstrdup("no rule matches");
    keep(check, ruling.verdict, reason, target);
}

/* ---- Files ---- */

/* Resolve as much of the path as exists. */
static char *resolve(const char *path, bool follow)
{
    OWNED char *head = xstrdup(path);
    char *real = follow ? realpath(head, NULL) : NULL;
    while (!real && strrchr(head, '/')) {
        *strrchr(head, '/') = '\0';
        real = realpath(*head ? head : "/", NULL);
    }
    OWNED char *start = real;
    const char *rest = path + strlen(head);
    return path_clean(start ? start : "/", rest + strspn(rest, "/"));
}

/* The length of the deepest of `trees` that holds the path, or 0. */
static size_t depth_in(const struct strv *trees, const char *path)
{
    size_t deepest = 0;
    for (size_t i = 0; i < trees->count; i++) {
        OWNED char *tree = resolve(trees->items[i], true);
        if (path_below(path, tree) && strlen(tree) > deepest)
            deepest = strlen(tree);
    }
    return deepest;
}

/* Why no rule has a say, or NULL. */
static const char *out_of_reach(const struct policy_in_force *layers, const char *path)
{
    const struct settings *settings = policy_settings(layers->policy);
    const char *workspace = layers->project.workspace;
    size_t writable = depth_in(&settings->rw, path);
    if (path_below(path, workspace) && strlen(workspace) > writable)
        writable = strlen(workspace);
    if (!writable)
        return "outside the workspace and every rw tree";
    return depth_in(&settings->ro, path) >= writable ? "read-only by an ro line" : NULL;
}

static unsigned facts_of(struct check *check, const char *path)
{
    struct stat st;
    if (lstat(path, &st) < 0) {
        check->missing |= check->kind != KIND_WRITE;
        return check->kind == KIND_WRITE ? FACT_NEW | FACT_EMPTY : 0;
    }
    if (S_ISSOCK(st.st_mode) || S_ISFIFO(st.st_mode))
        return FACT_EMPTY | FACT_OWN | FACT_YOUNG;
    if (S_ISDIR(st.st_mode))
        return FACT_FOLDER;
    return (st.st_size ? 0 : FACT_EMPTY) |
           (S_ISREG(st.st_mode) && (st.st_mode & 0111) ? FACT_EXECUTABLE : 0);
}

static void judge_file(struct check *check, char *path)
{
    const struct options *options = &check->layers->options;
    const char *barred = out_of_reach(check->layers, path);
    unsigned facts = ((facts_of(check, path) | FACT_UNSAVED) & ~options->stated) | options->facts;
    if (barred)
        keep(check, VERDICT_DENY, barred, path);
    else
        judge(check, (struct request){.path = path, .facts = facts});
}

/* Deleting a folder means deleting what it holds. */
static bool judge_tree(struct check *check, char *path, struct err *e)
{
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!walk)
        return err_set(e, errno, "look into %s", path);
    size_t count = 0;
    for (FTSENT *entry;
         check->verdict != VERDICT_DENY && count <= WALKED_MAX && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DP)
            continue;
        judge_file(check, entry->fts_path);
        count++;
    }
    fts_close(walk);
    return count <= WALKED_MAX ||
           err_set(e, 0, "%s holds more than %d files; check a part of it", path, WALKED_MAX);
}

static bool check_file(struct check *check, const char *name, struct err *e)
{
    const struct project *project = &check->layers->project;
    OWNED char *given = starts_with(name, "~/") ? path_join(project->home, name + 2)
                                                : path_join(project->cwd, name);
    OWNED char *path = resolve(given, check->kind != KIND_DELETE);
    if (check->kind == KIND_DELETE)
        return judge_tree(check, path, e);
    judge_file(check, path);
    return true;
}

/* ---- Commands and destinations ---- */

static char *find_program(const struct project *project, const char *name)
{
    if (strchr(name, '/'))
        return path_clean(project->cwd, name);
    OWNED char *folders = xstrdup(getenv("PATH"));
    for (char *rest = folders; rest;) {
        OWNED char *folder = path_clean(project->cwd, strsep(&rest, ":"));
        OWNED char *path = path_join(folder, name);
        if (access(path, X_OK) == 0)
            return TAKE(path);
    }
    return xstrdup(name);
}

static bool is_path(void *cwd, const char *relative)
{
    struct stat st;
    OWNED char *path = path_join(cwd, relative);
    return lstat(path, &st) == 0 && (!S_ISDIR(st.st_mode) || ends_with(path, "/"));
}

static bool check_command(struct check *check, char *const *given, struct err *e)
{
    OWNED_STRV argv = {0};
    __attribute__((cleanup(words_free))) struct words words = {0};
    bool one_string = !given[1] && strchr(given[0], ' ') && access(given[0], F_OK) < 0;
    if (one_string && !words_split(&words, given[0], e))
        return false;
    for (size_t i = 0; i < words.count; i++)
        strv_add(&argv, words.items[i].text);
    for (; !words.count && *given; given++)
        strv_add(&argv, *given);
    if (!argv.count || !*argv.items[0])
        return err_set(e, 0, "the program's name is empty");
    OWNED char *invoked = find_program(&check->layers->project, argv.items[0]);
    OWNED char *real = invoked[0] == '/' ? realpath(invoked, NULL) : NULL;
    struct request request = {.path = real ? real : invoked, .invoked = invoked, .argv = argv};
    policy_mark_path_operands(&request, is_path, check->layers->project.cwd);
    argv = request.argv;
    judge(check, request);
    return true;
}

static bool check_destination(struct check *check, const char *text, struct err *e)
{
    uint16_t port = 0;
    OWNED char *host = hosts_parse_destination(text, &port, e);
    if (host)
        judge(check, (struct request){.host = host, .port = port});
    return host;
}

/* ---- The subcommand ---- */

static bool check_operands(struct check *check, const struct strv *operands, struct err *e)
{
    if (operands->count < 2)
        return err_set(e, 0, "name a kind and a target, as in `agentsup check exec git push`");
    const char *kinds[KIND_COUNT];
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        kinds[kind] = kind_name(kind);
    const char *const *kind = WORD_LOOKUP(operands->items[0], "kind", kinds, e);
    if (!kind)
        return false;
    check->kind = (enum kind)(kind - kinds);
    if (check->kind >= KIND_EXEC && check->layers->options.stated)
        return err_set(e, 0, "--if describes a file, so it does not go with %s", *kind);
    if (check->kind == KIND_EXEC)
        return check_command(check, operands->items + 1, e);
    for (char **target = operands->items + 1; *target; target++) {
        if (!**target || starts_with(*target, "--"))
            return err_set(e, 0, "'%s' is no target; options go before the kind", *target);
        if (!(check->kind == KIND_CONNECT ? check_destination : check_file)(check, *target, e))
            return false;
    }
    return true;
}

static void print_result(const struct check *check)
{
    const struct options *options = &check->layers->options;
    OWNED char *reason = text_escaped(check->reason);
    OWNED char *target = text_escaped(check->target);
    printf("%s  %s\n  for: %s %s\n", verdict_name(check->verdict), reason, kind_name(check->kind),
           target);
    if (check->missing)
        puts("  assumed: a file that does not exist is there, and holds your work");
    if ((check->consulted & FACTS_FROM_GIT) && !(options->stated & FACTS_FROM_GIT))
        puts("  assumed: unsaved and not ignored, as git was not asked; see --if saved, --if "
             "ignored");
    if ((check->consulted & FACT_CHAIN) && !options->by && !options->ancestors.count)
        puts("  assumed: a program that no rule names; see --by, --ancestor");
}

static int run_check(const struct policy_in_force *layers, struct err *e)
{
    struct check check = {.layers = layers};
    strv_add(&check.chain, layers->options.by ? layers->options.by : "");
    strv_extend(&check.chain, &layers->options.ancestors);
    int status = STATUS_USAGE;
    if (check_operands(&check, &layers->options.operands, e)) {
        print_result(&check);
        status = check.verdict == VERDICT_ALLOW ? STATUS_OK : STATUS_NEGATIVE;
    }
    strv_free(&check.chain);
    free(check.reason);
    free(check.target);
    return status;
}

int cli_check(int argc, char **argv)
{
    static const struct policy_command command = {
        "check [OPTION...] delete|overwrite|write PATH...\n"
        "       agentsup check [OPTION...] exec COMMAND [ARG...]\n"
        "       agentsup check [OPTION...] connect HOST[:PORT]...",
        "Print allow, ask or deny, and the rule that says so. Of several targets, the strictest.\n"
        "The status is 0 only for allow.",
        OPTIONS_CHECK, run_check};
    return cli_with_policy(&command, argc, argv);
}
