/* A packed row has one item for each cell: an ASCII code, or WHOLE_CODE followed by the four bytes
 * of the code. A cell's style is all of it but the code. Where the style changes, NEW_STYLE and the
 * new style come before the item. */
#include "tui/term/ring.h"

enum {
    WHOLE_CODE = 0x80,
    NEW_STYLE,
    CODE_SIZE = sizeof(uint32_t),
    STYLE_SIZE = sizeof(struct cell) - CODE_SIZE,
    LONGEST_ITEM = sizeof(struct cell) + 2
};

_Static_assert(offsetof(struct cell, code) == 0, "the style is what follows the code");

struct slot {
    unsigned char *packed;
    struct row *row; /* the unpacked row, cached by ring_row */
    uint16_t cap, used;
    bool wrapped;
};

static size_t pack(const struct row *row, unsigned char *start)
{
    const uint64_t ascii_bits = cell_words(&(struct cell){.code = WHOLE_CODE - 1}).first;
    const uint64_t code_bits = cell_words(&(struct cell){.code = UINT32_MAX}).first;
    unsigned char *out = start;
    struct cell_words style = {0};
    for (const struct cell *cell = row->cells, *end = cell + row->used; cell < end; cell++) {
        struct cell_words words = cell_words(cell);
        if (!(((words.first & ~ascii_bits) ^ style.first) | (words.second ^ style.second))) {
            *out++ = (unsigned char)cell->code;
            continue;
        }
        words.first &= ~code_bits;
        if (words.first != style.first || words.second != style.second) {
            style = words;
            *out++ = NEW_STYLE;
            out = mempcpy(out, (const char *)cell + CODE_SIZE, STYLE_SIZE);
        }
        *out++ = (unsigned char)MIN(cell->code, WHOLE_CODE);
        if (cell->code >= WHOLE_CODE)
            out = mempcpy(out, &cell->code, CODE_SIZE);
    }
    return (size_t)(out - start);
}

static struct slot *slot_at(const struct ring *ring, int age)
{
    return &ring->slots[(ring->total - age) % TERM_HISTORY];
}

struct row *ring_copy(const struct ring *ring, int age)
{
    const struct slot *slot = slot_at(ring, age);
    struct row *row = xreallocarray(NULL, 1, sizeof *row + slot->used * sizeof(struct cell));
    *row = (struct row){.used = slot->used, .cap = slot->used, .wrapped = slot->wrapped};
    const unsigned char *in = slot->packed;
    struct cell style = {0};
    for (struct cell *cell = row->cells; cell < row->cells + slot->used; cell++) {
        if (*in == NEW_STYLE) {
            memcpy((char *)&style + CODE_SIZE, in + 1, STYLE_SIZE);
            in += 1 + STYLE_SIZE;
        }
        *cell = style;
        cell->code = *in++;
        if (cell->code == WHOLE_CODE) {
            memcpy(&cell->code, in, CODE_SIZE);
            in += CODE_SIZE;
        }
    }
    return row;
}

static void slot_clear(struct slot *slot)
{
    free(slot->packed);
    free(slot->row);
    *slot = (struct slot){0};
}

void ring_push(struct ring *ring, const struct row *row)
{
    if (!ring->slots) {
        ring->slots = xcalloc(TERM_HISTORY, sizeof *ring->slots);
        ring->scratch = xreallocarray(NULL, TERM_MAX_SIZE, LONGEST_ITEM);
    }
    ring->total++;
    ring->count = MIN(ring->count + 1, TERM_HISTORY);

    size_t size = pack(row, ring->scratch);
    struct slot *slot = slot_at(ring, 1);
    if (slot->row || size > slot->cap) {
        slot_clear(slot);
        slot->cap = (uint16_t)roundup(size + 1, 64);
        slot->packed = xreallocarray(NULL, slot->cap, 1);
    }
    if (size)
        memcpy(slot->packed, ring->scratch, size);
    slot->used = (uint16_t)row->used;
    slot->wrapped = row->wrapped;
}

struct row *ring_pop(struct ring *ring)
{
    struct row *row = ring_copy(ring, 1);
    slot_clear(slot_at(ring, 1));
    ring->total--;
    ring->count--;
    return row;
}

const struct row *ring_row(const struct ring *ring, int age)
{
    struct slot *slot = slot_at(ring, age);
    if (!slot->row)
        slot->row = ring_copy(ring, age);
    return slot->row;
}

void ring_clear(struct ring *ring)
{
    for (int age = 1; age <= ring->count; age++)
        slot_clear(slot_at(ring, age));
    free(ring->slots);
    free(ring->scratch);
    *ring = (struct ring){.total = ring->total};
}
