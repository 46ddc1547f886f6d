/* supervisor/gate/judge/ask/question_text.h - what a question says, and the counting behind it.
 * The question opens at once; what it covers is counted in the background, and it is reworded. */
#pragma once

#include "supervisor/gate/judge/ask/answers.h"

/* A path as the person knows it: relative to the workspace where it lies inside. Borrowed. */
const char *census_name(const struct gate *gate, const char *path);

void census_word(const struct grant *grant, const struct change *change,
                 const struct finding *finding, struct wording *wording);
/* Count what an open question about deleting covers. */
void census_start(struct grant *grant, struct caller *caller);
/* Find out what the git command of an open question would lose. */
void census_start_git(struct grant *grant, struct caller *caller, const struct strv *argv,
                      const char *summary);
void census_cancel(struct census **census);
