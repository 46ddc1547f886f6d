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
    strv_free(&question->suggestions);
    free(question);
}
