/* tui/tty/keys.h - split what the user's terminal sends into keys, pastes and reports. No I/O.
 * Promises: every byte comes out once, in order, and nothing inside a paste is ever a key. */
#pragma once

#include "util/base.h"

#define KEYS_PASTE_START "\033[200~"
#define KEYS_PASTE_END "\033[201~"

enum input_type {
    INPUT_KEY,
    INPUT_PASTE,        /* some of the pasted text */
    INPUT_PASTE_MARKER, /* the start or end of a paste */
    INPUT_MOUSE,
    INPUT_FOCUS,
    INPUT_REPLY /* the terminal's reply to a query */
};

/* A key is a Unicode character, 0 when unknown, or one of these. */
enum {
    KEYS_TAB = '\t',
    KEYS_ENTER = '\r',
    KEYS_ESCAPE = 0x1b,
    KEYS_BACKSPACE = 0x7f,
    KEYS_UP = 0x110000,
    KEYS_DOWN,
    KEYS_RIGHT,
    KEYS_LEFT,
    KEYS_HOME,
    KEYS_END,
    KEYS_PAGE_UP,
    KEYS_PAGE_DOWN,
    KEYS_MODIFIER, /* Shift, Ctrl or the like by itself */
    /* Flags that are added to any key. Shift has none, because it changes the character. */
    KEYS_CTRL = 1 << 24,
    KEYS_ALT = 1 << 25
};

struct input {
    enum input_type type;
    const char *bytes;
    size_t count;
    uint32_t key;
    uint32_t physical; /* the key's code in the kitty protocol, the same for press and release */
    bool repeat, release;
    int button, row, col; /* of a mouse report; rows and columns count from 0 */
};

/* Start from {0} with `emit` set. */
struct keys {
    void (*emit)(void *arg, const struct input *input);
    void *arg;
    /* The start of a sequence or character that is not complete yet. */
    char held[128];
    size_t length;
    size_t matched; /* how much of the next paste marker has been seen */
    bool pasting;
};

void keys_feed(struct keys *k, const char *bytes, size_t count);
/* Emit the bytes that are held back. Call this if `length` is not 0 and no more input follows
 * soon: that is how a lone Escape key is told from a sequence. */
void keys_flush(struct keys *k);
