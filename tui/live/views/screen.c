#include "tui/live/views/screen.h"

enum {
    FLASH_MS = 5000
};

void screen_show(struct screen *s, const struct view *view)
{
    const struct view *old = s->view;
    s->view = view;
    if (old && old != view && old->closed)
        old->closed(s);
    s->selecting_until_ms = 0;
    s->changed = true;
}

void screen_toggle(struct screen *s, const struct view *view)
{
    screen_show(s, s->view == view ? NULL : view);
}

void screen_navigate(struct screen *s, uint32_t key, int page, int *position)
{
    int step = pager_step(key, MAX(1, page - 1)); /* paging keeps one line in sight */
    *position = MAX(0, MIN(*position + step, PAGER_FAR));
    if (screen_key_cancels(key) || key == 'q')
        screen_show(s, NULL);
}

void screen_flash(struct screen *s, const char *text)
{
    free(s->flash);
    s->flash = text_escaped(text);
    s->flash_until_ms = clock_steady_ms() + FLASH_MS;
    s->changed = true;
}

void screen_paste(struct screen *s, const char *text, size_t count)
{
    bool bracketed = term_modes(s->term)->paste;
    buf_puts(&s->for_agent, bracketed ? KEYS_PASTE_START : "");
    buf_add(&s->for_agent, text, count);
    buf_puts(&s->for_agent, bracketed ? KEYS_PASTE_END : "");
}

void screen_answer(struct screen *s, struct answer answer)
{
    screen_show(s, NULL);
    /* The question can have closed while a prompt was open. */
    const char *refusal = queue_refusal(&s->queue);
    if (refusal) {
        screen_flash(s, refusal);
        return;
    }
    answer.by = BY_PERSON;
    queue_answering(&s->queue, s->queue.pin.id);
    s->flash_until_ms = 0;
    s->hooks->answer(s->hooks->arg, s->queue.pin.id, &answer);
}
