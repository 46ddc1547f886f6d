/* supervisor/gate/judge/agent_state.c - judge deletes in a profile's state folder.
 * All projects share that folder, and undo keeps no copies of it. The agent's own program and
 * installed tools keep house there as they like. Any other program asks. */
#include "supervisor/gate/call/installed.h"
#include "supervisor/gate/judge/facts/git_program.h"
#include "supervisor/gate/judge/file_question.h"
#include "supervisor/gate/judge/judge.h"

static bool is_agent(const struct call *call)
{
    const char *profile = policy_settings(call->context->policy)->profile.name;
    const char *program = call->caller->chain.items[0];
    return profile && starts_with(program + (*program == '.'), profile);
}

void judge_note_state_created(struct review *review, const struct statx *st)
{
    if (!is_agent(review->call))
        ownership_created(review->judge->facts.ownership, "", st, 0);
}

enum judgement judge_state_delete(struct review *review, const struct resolved_path *file)
{
    const struct call *call = review->call;
    if (resolved_is(file, S_IFDIR) || is_agent(call) || git_is_caller(call) ||
        installed_tool_is_caller(call))
        return JUDGE_ALLOW;
    struct change change = {KIND_DELETE, file->path, .st = &file->st,
                            .at_risk =
                                "the agent's saved state of all projects; this cannot be undone"};
    struct fact_source source = review_source(review);
    OWNED_MATCH match = {0};
    enum judgement judgement = match_change(&source, &change, &match);
    if (judgement != JUDGE_ALLOW || (match.facts & (FACT_OWN | FACT_EMPTY)))
        return judgement;
    /* Once a wipe has been denied, that holds for the files that a rule allows too. */
    struct earlier earlier = file_question_find_delete(review, &change);
    if (earlier.coverage && earlier.coverage->verdict != VERDICT_ALLOW)
        return earlier_follow(review, earlier);
    return match.verdict == VERDICT_ALLOW ? JUDGE_ALLOW
                                          : file_question_ask_or_deny(review, &change, &match);
}
