#include "tui/live/keyboard.h"

#include <ctype.h>
#include <stdio.h>

#include "tui/live/commands.h"

void keyboard_set_prefix(struct keyboard *k, struct screen *s, char key)
{
    int code = key ? key : '\\';
    const char name[] = {(char)toupper(code), '\0'};
    k->prefix = KEYS_CTRL | (uint32_t)code;
    snprintf(s->prefix_name, sizeof s->prefix_name, "Ctrl-%s", code == ' ' ? "Space" : name);
}

/* Remove a key from the ring of taken keys. Returns whether it was there. */
static bool forget_taken(struct keyboard *k, uint32_t physical)
{
    bool found = false;
    for (size_t i = 0; physical && i < COUNT(k->taken); i++) {
        if (k->taken[i] == physical) {
            k->taken[i] = 0;
            found = true;
        }
    }
    return found;
}

/* Handle the prefix, the key after it, or a key for the open view. Returns true only for a second
 * prefix in a row, which goes to the agent. */
static bool take_key(struct keyboard *k, struct screen *s, const struct input *in)
{
    k->taken[k->next_taken++ % COUNT(k->taken)] = in->physical ? in->physical : in->key;
    s->changed = true;
    if (in->repeat && (s->after_prefix || in->key == k->prefix))
        return false;
    if (s->after_prefix) {
        s->after_prefix = false;
        if (in->key == k->prefix) {
            forget_taken(k, in->physical);
            return true;
        }
        commands_run(s, in->key);
    } else if (in->key == k->prefix) {
        /* The pin is about to move, and an open prompt would then answer another question. */
        if (s->view && s->view->prompt)
            screen_show(s, NULL);
        s->after_prefix = true;
        queue_pin(&s->queue, clock_steady_ms());
    } else {
        s->view->key(s, in->key);
    }
    return false;
}

/* Typing ends scrolling with the wheel and selecting with the mouse, as in a plain terminal. `key`
 * is 0 for a paste. */
static void return_to_agent(struct screen *s, uint32_t key)
{
    if (s->view ? s->view->wants_key && !s->view->wants_key(s, key) : s->selecting_until_ms != 0)
        screen_show(s, NULL);
}

static bool route_key(struct keyboard *k, struct screen *s, const struct input *in)
{
    if (in->release || in->key == KEYS_MODIFIER)
        return !forget_taken(k, in->physical);
    bool is_command = s->after_prefix || in->key == k->prefix;
    if (!is_command)
        return_to_agent(s, in->key);
    if (is_command || s->view)
        return take_key(k, s, in);
    forget_taken(k, in->physical ? in->physical : in->key);
    return true;
}

static bool route_paste(struct screen *s, const struct input *in)
{
    return_to_agent(s, 0);
    s->changed |= s->after_prefix || s->view;
    s->after_prefix = false;
    /* The markers around a paste go only to an agent that asked for bracketed paste. */
    if (!s->view)
        return in->type == INPUT_PASTE || term_modes(s->term)->paste;
    if (s->view->paste && in->type == INPUT_PASTE)
        s->view->paste(s, in->bytes, in->count);
    return false;
}

bool keyboard_route(struct keyboard *k, struct screen *s, const struct input *in)
{
    if (in->type == INPUT_KEY)
        return route_key(k, s, in);
    if (in->type == INPUT_FOCUS)
        return term_modes(s->term)->focus;
    return route_paste(s, in);
}
