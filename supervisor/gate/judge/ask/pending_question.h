/* supervisor/gate/judge/ask/pending_question.h - the open questions, and the calls that wait on
 * them. An answer resumes no call by itself. It is put in force, and each waiting call is judged
 * again from the start, so that it is checked against the files as they are by then. */
#pragma once

#include "supervisor/gate/judge/ask/answers.h"
#include "supervisor/gate/judge/ask/question_count.h"

/* A question about the request, with its suggested rules but no wording. For files, the rules are
 * made to cover `scope`. */
struct question *question_new(const struct call *call, const struct request *request,
                              const struct gate_match *match, const struct strv *scope);
/* Opens the question and has the call wait for it. Takes over the question and the coverage. */
MUST_USE enum judgement question_ask(struct review *review, struct question *question,
                                     struct coverage *coverage, enum count_kind count);

/* An answer in force or an open question. If there is neither, `coverage` is NULL. */
struct earlier {
    const struct coverage *coverage;
    struct held_answer *answer;
    struct pending_question *question;
};

/* What the caller has been asked before that `covers` accepts. An open question about a connection
 * is shared by all the agent's callers, or by all those of the person's shells. */
struct earlier earlier_find(const struct review *review, covers_fn *covers, const void *arg);
/* Applies the answer, or has the call wait for the question. */
MUST_USE enum judgement earlier_follow(struct review *review, struct earlier earlier);

/* Files of the person's have moved. A question about deleting that did not show them is asked anew
 * if it is allowed. */
void questions_note_move(struct judge *judge, const char *from, const char *to);
/* Withdraws the questions whose threads have gone. */
void questions_tick(struct judge *judge);
/* Closes the questions that a newly remembered rule settles. Their calls are judged again. */
void questions_close_settled(struct judge *judge);
void questions_free(struct judge *judge);
