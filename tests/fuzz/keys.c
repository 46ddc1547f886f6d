/* What the user's terminal sends. The first byte sets the length of a read. Without pastes, the
 * same keys come out however it is read; with them, no key comes out between the markers. */
#include "tests/fuzz/fuzz.h"

#include "tui/tty/keys.h"

struct record {
    struct buf bytes, events;
    bool pasting, pasted;
};

static void record_input(void *arg, const struct input *in)
{
    struct record *r = arg;
    assert(in->count > 0);
    buf_add(&r->bytes, in->bytes, in->count);
    if (in->type == INPUT_PASTE_MARKER) {
        assert(in->count == 6 && !memcmp(in->bytes, r->pasting ? "\033[201~" : "\033[200~", 6));
        r->pasting = !r->pasting;
        r->pasted = true;
        return;
    }
    assert((in->type == INPUT_PASTE) == r->pasting);
    assert(in->row >= 0 && in->col >= 0);
    const uint32_t event[] = {
        in->type,    (uint32_t)in->count,  in->key,           in->physical,      in->repeat,
        in->release, (uint32_t)in->button, (uint32_t)in->row, (uint32_t)in->col,
    };
    buf_add(&r->events, event, sizeof event);
}

/* `slowly` lets the wait for the rest of a sequence run out after every read. */
static struct record play(const struct buf *sent, size_t step, bool slowly)
{
    struct record r = {0};
    struct keys k = {.emit = record_input, .arg = &r};
    for (size_t at = 0; at < sent->len; at += step) {
        keys_feed(&k, sent->data + at, step < sent->len - at ? step : sent->len - at);
        if (slowly)
            keys_flush(&k);
    }
    keys_flush(&k);
    assert(k.length == 0);
    assert(r.pasted == (memmem(buf_str(sent), sent->len, "\033[200~", 6) != NULL));
    assert(r.pasted || fuzz_same(&r.bytes, sent));
    buf_free(&r.bytes);
    return r;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    OWNED_BUF sent = {0};
    buf_add(&sent, data + 1, size - 1);
    size_t step = 1 + data[0] % 16;
    struct record whole = play(&sent, size, false), split = play(&sent, step, false),
                  slow = play(&sent, step, true);
    assert(whole.pasted || fuzz_same(&whole.events, &split.events));
    buf_free(&whole.events);
    buf_free(&split.events);
    buf_free(&slow.events);
    return 0;
}
