/* supervisor/gate/judge/keeping.c - tell the broker what a file is worth, so that it can keep it.
 */
#include "supervisor/gate/judge/ask/review.h"
#include "supervisor/gate/judge/facts/git_program.h"
#include "supervisor/gate/judge/facts/regenerable.h"
#include "supervisor/gate/judge/judge.h"
#include "util/path.h"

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
    /* There git can vouch for nothing, so a later run keeps copies too. */
    *becomes &= !git_is_enclosed(review->judge->facts.git, from->path) ||
                !regenerable_is_place(review->judge->regenerable, review->call->context, from->path,
                                      resolved_is(from, S_IFDIR));
    struct fact_source source = review_source(review);
    struct change change = {KIND_DELETE, from->path, .st = &from->st,
                            .folder = resolved_is(from, S_IFDIR)};
    enum judgement judgement = *becomes ? regenerable_test_as_named(review->judge->regenerable,
                                                                    &source, &change, &was_output)
                                        : JUDGE_ALLOW;
    *becomes &= !was_output;
    return judgement;
}

enum judgement judge_is_own_output(struct review *review, const struct resolved_path *file,
                                   bool *output)
{
    OWNED char *folder = path_parent(file->path);
    *output =
        regenerable_is_place(review->judge->regenerable, review->call->context, folder, true) &&
        !ownership_was_moved(review->judge->facts.ownership, &file->st);
    return *output ? judge_is_regenerable(review, file, output) : JUDGE_ALLOW;
}
