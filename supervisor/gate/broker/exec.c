/* supervisor/gate/broker/exec.c - judge the commands that are started.
 * A guard against mistakes, not a boundary: the kernel reads the arguments again after us, and a
 * copied program has another name. What it then does to files and the network is still gated. */
#include <fcntl.h>
#include <linux/openat2.h>

#include "supervisor/gate/judge/ask/answers.h"
#include "supervisor/gate/judge/ask/question_text.h"
#include "supervisor/gate/judge/judge.h"
#include "util/buf.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

#define SUMMARY_MAX 200
#define SEARCH_MS 2000

/* A search along PATH tries many names that the kernel will refuse by itself. */
static bool can_run(const struct resolved_path *file)
{
    return resolved_is(file, S_IFREG) && !file->slash && (file->st.stx_mode & 0111);
}

/* dash and Python go on along PATH after any error, and find /bin/git after /usr/bin/git. */
static bool continues_search(const struct grant *grant, const struct call *call,
                             const struct request *request)
{
    OWNED char *denied = text_command(&grant->request.argv);
    OWNED char *wanted = text_command(&request->argv);
    return grant->state == GRANT_DENIED && grant->holder.pid == call->caller->tgid &&
           clock_steady_ms() - grant->used_ms < SEARCH_MS && streq(denied, wanted);
}

/* A script reaches its interpreter, or npx its tool, by another exec that the same rule matches. */
static struct grant *find_grant(struct call *call, const struct request *request,
                                const struct finding *finding)
{
    for (struct grant *grant = NULL; (grant = grant_next(call, grant));) {
        bool is_retry = grant->state != GRANT_ALLOWED;
        if (grant->request.kind == KIND_EXEC && streq(grant->rule, finding->rule) &&
            (!is_retry || grant->asker == call->notif.id || continues_search(grant, call, request)))
            return grant;
    }
    return NULL;
}

/* In plain words. The command itself is shown on the next line. */
static char *summarise(const struct subject *subject, const struct finding *finding)
{
    static const char *const meanings[][2] = {
        {"git push !", "Push commits to a remote"},
        {"git push ", "Force-push: rewrite or delete history on a remote"},
        {"git clean ", "Delete untracked files"},
        {"git stash ", "Drop stashed work"},
        {"git branch ", "Delete a branch, merged or not"},
        {"git reset ", "Discard uncommitted changes"},
        {"git checkout ", "Discard uncommitted changes"},
        {"git restore ", "Discard uncommitted changes"},
    };
    for (size_t i = 0; i < COUNT(meanings) && finding->builtin; i++)
        if (starts_with(finding->rule + strlen("ask exec "), meanings[i][0]))
            return xstrdup(meanings[i][1]);
    return xasprintf("Run %.*s", SUMMARY_MAX, subject->target);
}

static void ask(struct call *call, const struct request *request, const struct finding *finding)
{
    struct question *question = judge_question(call, request, finding, &(struct strv){0});
    struct grant *grant = grant_new(call, &question->subject.request);
    grant->rule = xstrdup(finding->rule);
    grant->asker = call->notif.id;
    OWNED char *summary = summarise(&question->subject, finding);
    question->wording = (struct wording){xstrdup(summary), .at_risk = xstrdup("")};
    grant_ask(grant, call, question);
    if (call->question && streq(grant->program, "git"))
        census_start_git(grant, call->caller, &request->argv, summary);
}

/* A command that a rule allows by name gets its expected effects too. */
static void expect_effects(struct call *call, const struct request *request,
                           const struct finding *finding, ticket_t ticket)
{
    struct grant *grant = grant_new(call, request);
    grant->meter.ticket = ticket;
    meter_count(&grant->meter, call);
    grant->rule = xstrdup(finding->rule);
    grant->by_rule = finding->by == BY_RULE;
    grant_settle(grant, GRANT_ALLOWED);
}

static bool judge_exec(struct call *call, const struct request *request)
{
    struct fact_source source = judge_assessor(call);
    OWNED_FINDING finding = {0};
    assess_request(&source, request, &finding);
    if (finding.verdict == VERDICT_ASK) {
        struct grant *grant = find_grant(call, request, &finding);
        if (!grant)
            ask(call, request, &finding);
        return grant && grant_apply(grant, call);
    }

    bool allowed = finding.verdict == VERDICT_ALLOW, flagged = finding.rule && !finding.builtin;
    struct subject subject;
    subject_fill(&subject, call, request, &finding);
    ticket_t ticket =
        approvals_log(call->gate->config.approvals, &subject,
                      allowed ? DECISION_ALLOW : DECISION_DENY, finding.by, flagged || !allowed);
    if (!allowed) {
        judge_tell_rule(call, request, &finding);
        call_reply_errno(call, EPERM);
    } else if (flagged) {
        expect_effects(call, request, &finding, ticket);
    }
    return allowed;
}

static bool names_a_file(struct call *call, const char *folder, const char *word)
{
    OWNED_RESOLVED file = RESOLVED_INIT;
    OWNED char *path = path_join(folder, word);
    /* A folder's name may just as well be a branch's, unless it is written as a path. */
    return resolve_path(call, &(struct call_name){AT_FDCWD, path}, 0, 0, &file) == 0 &&
           file.exists && (!resolved_is(&file, S_IFDIR) || file.slash || starts_with(word, "./"));
}

/* `git checkout FILE` looks like a change of branch, and rewrites the index even when it cannot
 * replace the file. So it is judged as the `git checkout -- FILE` that it is. */
static void mark_checkout_paths(struct call *call, struct request *request)
{
    struct strv *argv = &request->argv;
    if (!strv_has(argv, "checkout") || strv_has(argv, "--") || strv_has(argv, "-b") ||
        strv_has(argv, "-B"))
        return;
    OWNED char *name = policy_chain_name(request->path, argv);
    OWNED char *folder = xstrdup(".");
    bool operands = false;
    for (size_t i = 1; i < argv->count && streq(name, "git checkout"); i++) {
        char *word = argv->items[i];
        if (!operands && streq(argv->items[i - 1], "-C")) {
            OWNED char *outer = folder;
            folder = path_join(outer, word);
        } else if (operands && *word != '-' && !streq(word, ".") &&
                   names_a_file(call, folder, word)) {
            strv_add(argv, "--");
            char *separator = argv->items[argv->count - 1];
            memmove(argv->items + i + 1, argv->items + i, (argv->count - 1 - i) * sizeof word);
            argv->items[i] = separator;
            return;
        }
        operands |= streq(word, "checkout");
    }
}

/* The broker does not act on the program, so the kernel may walk to it, past links such as /bin.
 * Whatever goes through /proc/self, or fails, is left to resolve_path. */
static int find_program(struct call *call, unsigned how, struct resolved_path *file)
{
    const char *path = call->names[0].path;
    OWNED_FD fd = *path == '/' && (how & WALK_FOLLOW)
                      ? fd_openat2(call->gate->config.sandbox->root, path, O_PATH, 0,
                                   RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS)
                      : -1;
    file->exists =
        fd >= 0 && stat_at(fd, "", &file->st) && (file->path = resolve_fd(call->gate, fd));
    return file->exists ? 0 : resolve_path(call, &call->names[0], how, 0, file);
}

void handle_exec(struct call *call)
{
    OWNED_RESOLVED file = RESOLVED_INIT;
    unsigned how = (call->flags & AT_SYMLINK_NOFOLLOW ? 0 : WALK_FOLLOW) |
                   (call->flags & AT_EMPTY_PATH ? WALK_EMPTY_OK : 0);
    struct request request = {KIND_EXEC, .invoked = call->names[0].path};
    int error = find_program(call, how, &file);
    if (!error && !can_run(&file)) {
        call_continue_in_kernel(call);
        return;
    }
    if (!error || error == WALK_FOREIGN)
        error = call_read_argv(call, call->value, &request.argv);
    if (!error && !call_is_live(call))
        error = EPERM;
    if (!request.argv.count)
        strv_add(&request.argv, "");
    request.path = file.path ? file.path : request.invoked;
    mark_checkout_paths(call, &request);

    if (error) {
        call_reply_errno(call, error);
    } else if (judge_exec(call, &request)) {
        caller_expect_exec(call->caller);
        call_continue_in_kernel(call);
    }
    strv_free(&request.argv);
}
