/* policy/pattern/services.h - the pattern of a fetch, push, sign or request rule. */
#pragma once

#include "policy/pattern/words.h"
#include "policy/types/request.h"

/* Each list holds the alternatives of a glob. */
struct service_pattern {
    struct strv subjects; /* remotes, kinds of object, or methods */
    struct strv objects;  /* refs, or HOST[:PORT]/PATH */
};

/* A remote's URL as rules, questions and the log have it: without the user of an https URL, who may
 * be a token. The caller frees it. */
char *service_shown_url(const char *url);

MUST_USE bool service_pattern_parse(struct service_pattern *out, enum kind kind,
                                    const struct word *words, size_t count, struct err *e);
/* `allows` says that the rule allows. Such a rule must match every ref of a push, and a tag only by
 * naming it as refs/...; any other rule needs one ref, by any of its names. */
bool service_pattern_matches(const struct service_pattern *pattern, const struct request *request,
                             bool allows);
/* If the request is a GraphQL mutation with several fields, add the path of each. */
void service_list_fields(const struct request *request, struct strv *paths);
/* policy_suggest_rules for these kinds. */
size_t service_pattern_suggest(const struct request *request, struct strv *suggestions);
void service_pattern_free(struct service_pattern *pattern);
