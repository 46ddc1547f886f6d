/* supervisor/gate/judge/keeping.c - tell the broker what a file is worth, so that it can keep it.
 */
#include "supervisor/gate/judge/facts/git_program.h"
#include "supervisor/gate/judge/file_question.h"
#include "supervisor/gate/judge/judge.h"

static struct change change_at(enum kind kind, const struct resolved_path *file)
{
    return (struct change){kind, file->path, file->link, .st = file->exists ? &file->st : NULL};
}

bool judge_is_own(const struct review *review, const struct statx *st)
{
    return ownership_is_own(review->judge->facts.ownership, st);
}

bool judge_git_writes_own_dir(const struct review *review, const char *path)
{
    return git_writes_own_dir(review->call, path);
}

bool judge_looks_like_output(struct review *review, const struct resolved_path *file)
{
    struct fact_source source = review_source(review);
    struct change change = change_at(KIND_DELETE, file);
    return match_allows_only_if_ignored(&source, &change);
}

enum judgement judge_is_ignored(struct review *review, const struct resolved_path *file,
                                bool *ignored)
{
    struct fact_source source = review_source(review);
    struct change change = change_at(KIND_DELETE, file);
    unsigned facts = 0;
    enum judgement asked = source.git(&source, &change, file->path, &facts);
    *ignored = facts & FACT_IGNORED;
    return asked;
}
