/* supervisor/gate/broker/steps.h - divide the journal into steps. A step begins when a command
 * makes its first change, or when the agent itself makes one after a pause or a command. What an
 * earlier command changes from then on counts towards the later step. */
#pragma once

#include "supervisor/gate/broker/task.h"

/* Call this before a change is entered in the journal. */
void steps_note_change(struct task *task);
/* Call this before an exec is let through. */
void steps_note_exec(struct task *task, const struct request *request);
/* Begin a step that is the person's. Whatever the sandbox changes next begins another. */
void steps_begin_by_person(struct broker *broker, const char *title);
