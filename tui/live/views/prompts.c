/* tui/live/views/prompts.c - the two answers that take more than one key: choosing a rule to
 * remember, and typing a message for the agent. The pane draws them. A prompt stays open when its
 * question closes, so that the rest of the typing does not fall through to the agent. */
#include "tui/live/views/views.h"
#include "tui/widgets/line_edit.h"

enum {
    MESSAGE_MAX = 500
};

static const char too_long[] = "A message holds at most 500 bytes";

static struct answer draft; /* what the open prompt will send */
static struct buf message;  /* the text typed so far */

/* ---- Choosing a rule ---- */

/* A question's suggestions run from the narrowest to the widest. */
static void rule_key(struct screen *s, uint32_t key)
{
    const struct question *question = queue_pinned(&s->queue);
    size_t *suggestion = &draft.suggestion;
    if (key == KEYS_ENTER)
        screen_answer(s, draft);
    else if (screen_key_cancels(key) || key == 'q')
        screen_show(s, NULL);
    else if ((key == KEYS_UP || key == KEYS_RIGHT) && question)
        *suggestion += *suggestion + 1 < question->suggestions.count;
    else if (key == KEYS_DOWN || key == KEYS_LEFT)
        *suggestion -= *suggestion > 0;
}

static const struct view rule_view = {"Enter save  ↑ widen ↓ narrow  Esc back", rule_key,
                                      .prompt = &(const struct pane_prompt){.draft = &draft}};

void prompts_rule(struct screen *s, struct answer answer)
{
    draft = answer;
    screen_show(s, &rule_view);
}

/* ---- Typing a message ---- */

/* Control characters become spaces. A pasted newline does not send the answer. */
static void message_paste(struct screen *s, const char *bytes, size_t count)
{
    if (message.len + count > MESSAGE_MAX) {
        screen_flash(s, too_long);
        return;
    }
    for (size_t i = 0; i < count; i++)
        buf_putc(&message, (char)((unsigned char)bytes[i] < ' ' ? ' ' : bytes[i]));
}

static void message_key(struct screen *s, uint32_t key)
{
    if (key == KEYS_ENTER) {
        draft.message = message.len ? message.data : NULL;
        screen_answer(s, draft);
    } else if (screen_key_cancels(key)) {
        screen_show(s, NULL);
    } else if (!line_edit(&message, key, MESSAGE_MAX)) {
        screen_flash(s, too_long);
    }
}

static const struct view message_view = {
    "Enter deny and send  Esc back", message_key, message_paste,
    .prompt = &(const struct pane_prompt){.message = &message}};

void prompts_message(struct screen *s, struct answer answer)
{
    draft = answer;
    buf_truncate(&message, 0);
    screen_show(s, &message_view);
}
