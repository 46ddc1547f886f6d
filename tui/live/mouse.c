#include "tui/live/mouse.h"

#include "tui/live/views/views.h"

/* Button codes and modes are xterm's. */
enum {
    BUTTON_LEGACY_RELEASE = 3,
    BUTTON_MODIFIERS = 4 | 8 | 16,
    BUTTON_MOTION = 32,
    BUTTON_WHEEL_UP = 64,
    BUTTON_WHEEL_DOWN = 65,
    LEGACY_MAX = 222, /* the largest number that fits a byte of the legacy encoding */
    MODE_BUTTONS = 1000,
    WHEEL_ROWS = 3,
    SELECTING_MS = 10000
};

void mouse_choose_modes(const struct screen *s, struct term_modes *modes)
{
    if (s->view) {
        /* Alternate scroll keeps the wheel working, as arrow keys, while text is selected. */
        modes->alt_scroll = screen_is_covered(s);
        bool ours = modes->alt_scroll && !s->selecting_until_ms && !s->view->leaves_mouse;
        modes->mouse = ours ? MODE_BUTTONS : 0;
        return;
    }
    modes->alt_scroll = modes->alt_screen;
    if (!modes->mouse && !modes->alt_screen && term_history(s->term) &&
        clock_steady_ms() >= s->selecting_until_ms)
        modes->mouse = MODE_BUTTONS;
}

/* Over agentsup's own rows only a release is reported, so that the agent sees a drag end. */
static void encode_report(const struct screen *s, const struct input *in, struct buf *report)
{
    if (in->row >= s->rows && !in->release)
        return;
    int row = MIN(in->row + s->first_row, term_rows(s->term) - 1);
    if (term_modes(s->term)->mouse_sgr)
        buf_printf(report, "\033[<%d;%d;%d%c", in->button, in->col + 1, row + 1,
                   in->release ? 'm' : 'M');
    else if (MAX(in->button, MAX(row, in->col)) <= LEGACY_MAX)
        buf_printf(report, "\033[M%c%c%c",
                   ' ' + (in->button | (in->release ? BUTTON_LEGACY_RELEASE : 0)), '!' + in->col,
                   '!' + row);
}

static void turn_wheel(struct screen *s, uint32_t arrow)
{
    if (!s->view && arrow == KEYS_UP && !term_modes(s->term)->alt_screen)
        scrollback_open_by_wheel(s);
    for (int i = 0; i < WHEEL_ROWS && screen_is_covered(s); i++)
        s->view->key(s, arrow);
    s->changed = true;
}

void mouse_route(struct screen *s, const struct input *in, struct buf *report)
{
    int button = in->button & ~BUTTON_MODIFIERS;
    if (!s->view && term_modes(s->term)->mouse) {
        encode_report(s, in, report);
    } else if (button == BUTTON_WHEEL_UP || button == BUTTON_WHEEL_DOWN) {
        turn_wheel(s, button == BUTTON_WHEEL_UP ? KEYS_UP : KEYS_DOWN);
    } else if (button < BUTTON_MOTION && !in->release) {
        s->selecting_until_ms = clock_steady_ms() + SELECTING_MS;
        screen_flash(s, "Select now; Shift-drag always selects");
    }
}
