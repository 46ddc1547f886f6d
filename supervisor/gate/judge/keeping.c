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

static uint64_t output_since(struct review *review, const char *path, bool is_folder)
{
    return regenerable_since(review->judge->regenerable, review->call->context, path, is_folder);
}

enum judgement judge_becomes_output(struct review *review, const struct resolved_path *from,
                                    const struct resolved_path *to, bool *becomes)
{
    bool was_output = false, folder = resolved_is(from, S_IFDIR);
    uint64_t there = from->zone == ZONE_GATED && to->zone == ZONE_GATED
                         ? output_since(review, to->path, folder)
                         : REGENERABLE_NEVER;
    *becomes = false;
    if (there == REGENERABLE_NEVER)
        return JUDGE_ALLOW;
    uint64_t here = output_since(review, from->path, folder);
    /* There git can vouch for nothing, so a later run keeps copies too. */
    if (here != REGENERABLE_NEVER && git_is_enclosed(review->judge->facts.git, from->path))
        return JUDGE_ALLOW;
    /* A folder may hold files that are too old for the tag above it. */
    *becomes = folder && there < here;
    if (*becomes)
        return JUDGE_ALLOW;
    struct fact_source source = review_source(review);
    struct change change = {KIND_DELETE, from->path, .st = &from->st, .folder = folder};
    enum judgement judgement =
        regenerable_test_as_named(review->judge->regenerable, &source, &change, &was_output);
    *becomes = !was_output;
    return judgement;
}

enum judgement judge_is_own_output(struct review *review, const struct resolved_path *file,
                                   bool *output)
{
    OWNED char *folder = path_parent(file->path);
    *output = output_since(review, folder, true) != REGENERABLE_NEVER &&
              !ownership_was_moved(review->judge->facts.ownership, &file->st);
    return *output ? judge_is_regenerable(review, file, output) : JUDGE_ALLOW;
}
