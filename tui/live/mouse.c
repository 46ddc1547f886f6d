/* The mouse is the agent's when it asks for it. Otherwise the wheel scrolls our views. A terminal
 * cannot report the wheel without the buttons, so a click hands the mouse back for selecting. */
#include "tui/live/ui.h"

enum {
    BUTTON_LEGACY_RELEASE = 3,
    BUTTON_MODIFIERS = 4 | 8 | 16,
    BUTTON_MOTION = 32,
    BUTTON_WHEEL_UP = 64,
    BUTTON_WHEEL_DOWN = 65,
    LEGACY_MAX = 222,
    MODE_BUTTONS = 1000,
    WHEEL_ROWS = 3,
    SELECTING_MS = 10000
};

void mouse_choose_modes(const struct tui *tui, struct term_modes *modes)
{
    if (tui->view) {
        /* Alternate scroll keeps the wheel working, as arrow keys, while text is selected. */
        modes->alt_scroll = tui->view->draw != NULL;
        bool ours = modes->alt_scroll && !tui->selecting_until_ms && tui->view != &view_links;
        modes->mouse = ours ? MODE_BUTTONS : 0;
        return;
    }
    modes->alt_scroll = modes->alt_screen;
    if (!modes->mouse && !modes->alt_screen && term_history(tui->term) &&
        clock_steady_ms() >= tui->selecting_until_ms)
        modes->mouse = MODE_BUTTONS;
}

static void mouse_report(struct tui *tui, const struct input *in)
{
    if (in->row >= tui->agent_height && !in->release)
        return;
    int row = MIN(in->row + tui->agent_shift, term_rows(tui->term) - 1);
    OWNED_BUF report = {0};
    if (term_modes(tui->term)->mouse_sgr)
        buf_printf(&report, "\033[<%d;%d;%d%c", in->button, in->col + 1, row + 1,
                   in->release ? 'm' : 'M');
    else if (MAX(in->button, MAX(row, in->col)) <= LEGACY_MAX)
        buf_printf(&report, "\033[M%c%c%c",
                   ' ' + (in->button | (in->release ? BUTTON_LEGACY_RELEASE : 0)), '!' + in->col,
                   '!' + row);
    agent_send(tui, report.data, report.len);
}

static void mouse_turn_wheel(struct tui *tui, uint32_t key)
{
    if (!tui->view && key == KEYS_UP && !term_modes(tui->term)->alt_screen)
        scrollback_open(tui, &view_glance);
    for (int i = 0; i < WHEEL_ROWS && tui->view && tui->view->draw; i++)
        tui->view->key(tui, key);
    frame_request(tui);
}

void mouse_route(struct tui *tui, const struct input *in)
{
    int button = in->button & ~BUTTON_MODIFIERS;
    if (!tui->view && term_modes(tui->term)->mouse) {
        mouse_report(tui, in);
    } else if (button == BUTTON_WHEEL_UP || button == BUTTON_WHEEL_DOWN) {
        mouse_turn_wheel(tui, button == BUTTON_WHEEL_UP ? KEYS_UP : KEYS_DOWN);
    } else if (button < BUTTON_MOTION && !in->release) {
        tui->selecting_until_ms = clock_steady_ms() + SELECTING_MS;
        frame_flash(tui, "Select now; Shift-drag always selects");
    }
}
