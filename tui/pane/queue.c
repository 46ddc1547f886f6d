#include "tui/pane/queue.h"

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
        q->expected = false;
    if (q->current == q->count)
        q->current = 0;
}

void queue_clear(struct queue *q)
{
    free(q->items);
    *q = (struct queue){0};
}

const struct question *queue_find(const struct queue *q, int64_t id)
{
    size_t i = position(q, id);
    return i < q->count ? q->items[i] : NULL;
}

const struct question *queue_current(const struct queue *q)
{
    return q->count ? q->items[q->current] : NULL;
}

void queue_next(struct queue *q)
{
    if (q->count < 2)
        return;
    q->current = (q->current + 1) % q->count;
    q->expected = true;
}

void queue_answering(struct queue *q, int64_t id)
{
    q->expected = q->count == 1 && id == q->shown_id;
}

void queue_drawn(struct queue *q, const struct question *question, int64_t now_ms)
{
    int64_t id = question ? question->id : 0;
    if (id == q->shown_id)
        return;
    if (q->shown_id)
        q->wary_until_ms = q->expected ? 0 : now_ms + QUEUE_GUARD_MS;
    q->guard_until_ms = id && now_ms < q->wary_until_ms ? now_ms + QUEUE_GUARD_MS : 0;
    q->shown_id = id;
    q->expected = false;
}

struct queue_aim queue_aim(const struct queue *q, int64_t now_ms)
{
    return (struct queue_aim){.id = q->shown_id, .too_soon = now_ms < q->guard_until_ms};
}
