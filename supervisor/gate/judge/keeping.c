/* supervisor/gate/judge/keeping.c - tell the broker what a file is worth, so that it can keep it.
 */
#include "supervisor/gate/judge/ask/review.h"
#include "supervisor/gate/judge/facts/git_program.h"
#include "supervisor/gate/judge/facts/regenerable.h"
#include "supervisor/gate/judge/judge.h"

bool judge_is_own(const struct review *review, const struct statx *st)
{
    return ownership_is_own(review->judge->facts.ownership, st);
}

uint64_t judge_whose(const struct judge *judge, const struct statx *st)
{
    unsigned facts = ownership_facts(judge->facts.ownership, st);
    return (facts & FACT_OWN ? ENTRY_OWN : 0) | (facts & FACT_REWRITTEN ? ENTRY_REWRITTEN : 0);
}

void judge_note_restored(struct judge *judge, const struct statx *st, uint64_t whose)
{
    ownership_restored(judge->facts.ownership, st, whose & ENTRY_OWN, whose & ENTRY_REWRITTEN);
}

bool judge_git_writes_own_dir(const struct review *review, const char *path)
{
    return git_writes_own_dir(review->call, path);
}

enum judgement judge_is_regenerable(struct review *review, const struct resolved_path *file,
                                    bool *regenerable)
{
    struct fact_source source = review_source(review);
    struct change change = {KIND_DELETE, file->path, .st = &file->st,
                            .folder = resolved_is(file, S_IFDIR)};
    return regenerable_test(review->judge->regenerable, &source, &change, regenerable);
}

enum judgement judge_becomes_output(struct review *review, const struct resolved_path *from,
                                    const struct resolved_path *to, bool *becomes)
{
    bool was_output = false;
    *becomes = from->zone == ZONE_GATED && to->zone == ZONE_GATED &&
               regenerable_is_place(review->judge->regenerable, review->call->context, to->path,
                                    resolved_is(from, S_IFDIR));
    enum judgement judgement =
        *becomes ? judge_is_regenerable(review, from, &was_output) : JUDGE_ALLOW;
    *becomes &= !was_output;
    return judgement;
}

bool judge_is_among_output(struct review *review, const struct resolved_path *file)
{
    return regenerable_is_place(review->judge->regenerable, review->call->context, file->path,
                                false);
}
