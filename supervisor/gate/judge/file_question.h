/* supervisor/gate/judge/file_question.h - ask the person about a change to files, unless an earlier
 * question covers it. One command should meet one question, however many files it changes. */
#pragma once

#include "supervisor/gate/judge/ask/pending_question.h"

/* For a change whose match says ask. This may add git's facts to the match. */
MUST_USE enum judgement file_question_ask(struct review *review, const struct change *change,
                                          struct gate_match *match);
/* An earlier question that covers this delete whichever rule would ask about it. Following that
 * saves asking git about each file of a large folder. */
struct earlier file_question_find_delete(struct review *review, const struct change *change);
/* The denial, if any, that this overwrite would get around. */
struct earlier file_question_find_denial(struct review *review, const struct change *change);
/* For a match whose verdict is ask or deny. */
MUST_USE enum judgement file_question_ask_or_deny(struct review *review,
                                                  const struct change *change,
                                                  struct gate_match *match);
