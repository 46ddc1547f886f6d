#include "supervisor/gate/judge/ask/answers.h"

#include <utlist.h>

#include "supervisor/gate/judge/ask/denial.h"
#include "util/clock.h"

/* No person limits how fast unattended denials come, and each of them holds a descriptor. */
#define UNATTENDED_MAX 256
#define UNATTENDED_BYTES_MAX (16U << 20)

/* The last answer about files is kept after it has ended, so that a loop which starts a new process
 * for each file can be recognised. */
static void end(void *arg)
{
    OWNED struct held_answer *answer = arg;
    struct judge *judge = answer->judge;
    log_row_report(judge, &answer->row);
    watch_stop(&judge->facts.context->loop, &answer->watch);
    DL_DELETE(judge->answers, answer);
    if (answer->coverage->files.scope.count) {
        coverage_free(judge->last_ended);
        judge->last_ended = TAKE(answer->coverage);
    }
    coverage_free(answer->coverage);
    free(answer->denial);
}

static int later_first(const struct held_answer *a, const struct held_answer *b)
{
    return a->coverage->serial > b->coverage->serial ? -1 : 1;
}

void answers_add(struct judge *judge, struct held_answer answer)
{
    struct held_answer *held = xcalloc(1, sizeof *held);
    *held = answer;
    held->judge = judge;
    held->watch = (struct watch){end, held, -1};
    held->coverage->used_ms = clock_steady_ms();
    DL_INSERT_INORDER(judge->answers, held, later_first);
    if (!watch_start(&judge->facts.context->loop, &held->watch, held->coverage->holder.pid))
        end(held);
}

struct held_answer *answers_find(const struct review *review, covers_fn *covers, const void *arg)
{
    const struct caller *caller = review->call->caller;
    int64_t now = review->judge->answers ? clock_steady_ms() : 0;
    struct held_answer *answer, *next;
    DL_FOREACH_SAFE (review->judge->answers, answer, next) {
        const struct coverage *coverage = answer->coverage;
        if (coverage->idle_ms && now - coverage->used_ms > coverage->idle_ms)
            end(answer);
        else if (coverage_is_held_by(coverage, caller) && covers(coverage, arg))
            return answer;
    }
    return NULL;
}

enum judgement answer_apply(struct held_answer *answer, struct review *review)
{
    answer->coverage->used_ms = clock_steady_ms();
    log_row_count(&answer->row, review);
    review->status.allowed_by_answer = answer->coverage->verdict == VERDICT_ALLOW;
    if (review->status.allowed_by_answer)
        return JUDGE_ALLOW;
    if (answer->told != review->call->caller->tgid)
        denial_tell(review->call, answer->denial);
    answer->told = review->call->caller->tgid;
    return JUDGE_DENY;
}

static bool is_same_loop(const struct coverage *earlier, const struct coverage *next)
{
    return earlier && earlier->request.kind == next->request.kind &&
           coverage_reaches(earlier, next->request.facts) &&
           clock_steady_ms() - earlier->used_ms < LOOP_MS &&
           streq(earlier->program, next->program) &&
           (process_same(earlier->holder, next->holder) ||
            (next->parent.pid && (process_same(earlier->parent, next->parent) ||
                                  process_same(earlier->holder, next->parent))));
}

const struct coverage *answers_find_loop(const struct judge *judge, const struct coverage *next)
{
    for (const struct held_answer *answer = judge->answers; answer; answer = answer->next)
        if (is_same_loop(answer->coverage, next))
            return answer->coverage;
    return is_same_loop(judge->last_ended, next) ? judge->last_ended : NULL;
}

void answers_note_move(struct judge *judge, const char *from, const char *to)
{
    struct held_answer *answer, *next;
    DL_FOREACH_SAFE (judge->answers, answer, next)
        if (answer->coverage->verdict == VERDICT_ALLOW &&
            coverage_is_outdated_by(answer->coverage, from, to))
            end(answer);
}

void answers_trim(struct judge *judge)
{
    size_t count = 0, bytes = 0;
    struct held_answer *answer, *next;
    DL_FOREACH_SAFE (judge->answers, answer, next) {
        if (answer->unattended && (count++ >= UNATTENDED_MAX || bytes > UNATTENDED_BYTES_MAX))
            end(answer);
        else if (answer->unattended)
            bytes += strv_size(&answer->coverage->request.argv) +
                     strv_size(&answer->coverage->files.scope);
    }
}

void answers_report(struct judge *judge)
{
    for (struct held_answer *answer = judge->answers; answer; answer = answer->next)
        log_row_report(judge, &answer->row);
}

void answers_free(struct judge *judge)
{
    struct held_answer *answer, *next;
    DL_FOREACH_SAFE (judge->answers, answer, next)
        end(answer);
    coverage_free(TAKE(judge->last_ended));
}
