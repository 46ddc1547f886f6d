#include "policy/types/decision.h"

const char *const decision_result_names[] = {
    [DECISION_ALLOW] = "allow", [DECISION_DENY] = "deny", [DECISION_WITHDRAWN] = "withdrawn"};

const char *const decider_names[] = {
    [BY_PERSON] = "person",           [BY_REMEMBERED] = "remembered", [BY_RULE] = "rule",
    [BY_NO_TERMINAL] = "no-terminal", [BY_TIMEOUT] = "timeout",       [BY_ERROR] = "error",
};

const char *const remember_names[] = {
    [REMEMBER_NOT] = NULL,
    [REMEMBER_SESSION] = "session",
    [REMEMBER_PROJECT] = "project",
    [REMEMBER_GLOBAL] = "global",
};

const char *const decider_phrases[] = {
    [BY_PERSON] = "the user",
    [BY_REMEMBERED] = "a remembered rule",
    [BY_RULE] = "a rule",
    [BY_NO_TERMINAL] = "agentsup, as there is no terminal to ask the user on",
    [BY_TIMEOUT] = "agentsup, as the user did not answer in time",
    [BY_ERROR] = "agentsup, as it could not ask the user",
};

char *decision_denial(const struct request *request, const char *by, const char *message)
{
    /* These keep the line within one atomic write to a pipe. */
    const int target_max = 300, message_max = 600;
    OWNED char *target = request_target(request);
    return xasprintf("%s %.*s was denied by %s%s%.*s. Do not try another way.",
                     kind_name(request->kind), target_max, target, by, message ? ": " : "",
                     message_max, message ? message : "");
}

void subject_free(struct subject *subject)
{
    free(subject->target);
    strv_free(&subject->argv);
    free(subject->cwd);
    free(subject->rule);
    strv_free(&subject->scope);
    request_free(&subject->request);
    *subject = (struct subject){0};
}

void wording_free(struct wording *wording)
{
    free(wording->summary);
    free(wording->at_risk);
    strv_free(&wording->details);
    *wording = (struct wording){0};
}

void question_free(struct question *question)
{
    if (!question)
        return;
    subject_free(&question->subject);
    wording_free(&question->wording);
    free(question->command);
    free(question->diff);
    strv_free(&question->suggestions);
    free(question);
}
