#include "tui/pane/queue.h"

/* The index of a question, or q->count if it is not open. */
static size_t position(const struct queue *q, int64_t id)
{
    size_t i = 0;
    while (i < q->count && q->items[i]->id != id)
        i++;
    return i;
}

void queue_add(struct queue *q, const struct question *question)
{
    q->items = xreallocarray(q->items, q->count + 1, sizeof(struct question *));
    q->current = q->set_aside ? q->count : q->current;
    q->change_expected &= !q->set_aside;
    q->set_aside = false;
    q->items[q->count++] = question;
}

void queue_remove(struct queue *q, int64_t id)
{
    size_t i = position(q, id);
    if (i == q->count)
        return;
    q->count--;
    memmove(q->items + i, q->items + i + 1, (q->count - i) * sizeof(struct question *));
    if (i < q->current)
        q->current--;
    else if (i == q->current && id != q->shown_id)
        q->change_expected = false; /* the question that Tab chose closed before it was drawn */
    if (q->current == q->count)
        q->current = 0;
}

void queue_clear(struct queue *q)
{
    free(q->items);
    *q = (struct queue){0};
}

const struct question *queue_current(const struct queue *q)
{
    return q->count && !q->set_aside ? q->items[q->current] : NULL;
}

void queue_next(struct queue *q)
{
    if (q->count)
        queue_choose(q, q->items[(q->current + !q->set_aside) % q->count]->id);
}

void queue_choose(struct queue *q, int64_t id)
{
    size_t i = position(q, id);
    q->set_aside = i == q->count;
    q->current = q->set_aside ? q->current : i;
    q->change_expected |= (q->set_aside ? 0 : id) != q->shown_id;
}

const struct question *queue_find(const struct queue *q, int64_t id)
{
    size_t i = position(q, id);
    return i < q->count ? q->items[i] : NULL;
}

/* After the only open question is answered the person expects a new one, which is not guarded. The
 * next in a longer queue is, so that a key pressed twice cannot answer two questions. */
void queue_answering(struct queue *q, int64_t id)
{
    q->change_expected = q->count == 1 && id == q->shown_id;
}

/* The guard also covers a question that appears shortly after a frame with no question in it. */
void queue_drawn(struct queue *q, const struct question *question, int64_t now_ms)
{
    int64_t id = question ? question->id : 0;
    if (id == q->shown_id)
        return;
    if (q->shown_id)
        q->replace_until_ms = q->change_expected ? 0 : now_ms + QUEUE_GUARD_MS;
    q->guard_until_ms = id && now_ms < q->replace_until_ms ? now_ms + QUEUE_GUARD_MS : 0;
    q->shown_id = id;
    q->change_expected = false;
}

struct queue_pin queue_pin(struct queue *q, int64_t now_ms)
{
    q->pin = (struct queue_pin){.id = q->shown_id, .too_soon = now_ms < q->guard_until_ms};
    return q->pin;
}

const struct question *queue_pinned(const struct queue *q)
{
    return queue_find(q, q->pin.id);
}

const char *queue_refusal(const struct queue *q)
{
    if (!q->pin.id)
        return "No question was on screen to answer";
    if (!queue_pinned(q))
        return "Not answered: it is no longer open";
    return q->pin.too_soon ? "Ignored: the question had just changed" : NULL;
}
