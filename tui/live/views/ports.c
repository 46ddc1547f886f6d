/* The list of the agent's ports, from which one can be published or withdrawn. It changes only at
 * a key, so the agent cannot move another port under the selection. */
#include "tui/live/ui.h"

void tui_show_ports(struct tui *tui, const struct tui_port *ports, size_t count)
{
    free(tui->ports);
    tui->ports = xcalloc(count + 1, sizeof *ports);
    tui->port_count = count;
    for (size_t i = 0; i < count; i++)
        tui->ports[i] = ports[i];
    frame_request(tui);
}

void ports_open(struct tui *tui)
{
    tui->selected = 0;
    view_open(tui, &view_ports);
    tui->hooks.list_ports(tui->hooks.arg);
}

void ports_add_summary(const struct tui *tui, struct buf *line)
{
    const size_t most = canvas_cols() >= 80 ? 3 : 1;
    size_t count = 0;
    for (size_t i = 0; i < tui->port_count; i++)
        if (tui->ports[i].published && count++ < most)
            buf_printf(line, "%s%u", count == 1 ? "ports: " : " ", tui->ports[i].number);
    if (count > most)
        buf_printf(line, " +%zu", count - most);
    if (count)
        buf_puts(line, "  ");
}

static struct tui_port *ports_selection(struct tui *tui)
{
    tui->selected = MAX(0, MIN(tui->selected, (int)tui->port_count - 1));
    return tui->port_count ? &tui->ports[tui->selected] : NULL;
}

static void ports_draw_row(const struct tui_port *port, int row, bool selected)
{
    OWNED_BUF line = {0};
    buf_printf(&line, "%5u  ", port->number);
    if (port->published)
        buf_printf(&line, "published at localhost:%u", port->number);
    else
        buf_puts(&line, "inside only");
    if (!port->listening)
        buf_puts(&line, " (nothing listens)");
    if (selected)
        canvas_fill(row, STYLE_BAR, " ");
    canvas_text(row, 1, canvas_cols(), selected ? STYLE_BAR : STYLE_PLAIN, buf_str(&line));
}

static void ports_draw(struct tui *tui, int height)
{
    const struct tui_port *chosen = ports_selection(tui);
    canvas_text(0, 1, canvas_cols(), STYLE_STRONG,
                chosen ? "Ports, newest first" : "The agent listens on no port");
    tui->page = height - 1;
    if (!chosen || tui->page < 1)
        return;
    tui->top = MAX(MIN(tui->top, tui->selected), tui->selected - tui->page + 1);
    for (int i = tui->top; i < MIN(tui->top + tui->page, (int)tui->port_count); i++)
        ports_draw_row(&tui->ports[i], 1 + i - tui->top, i == tui->selected);
}

static void ports_toggle(struct tui *tui, struct tui_port *port)
{
    struct err e;
    if (tui->hooks.publish(tui->hooks.arg, port->number, !port->published, &e)) {
        port->published = !port->published;
        tui->flash_until_ms = 0;
        frame_request(tui);
    } else {
        OWNED char *inert = text_escaped(e.text);
        frame_flash(tui, inert);
    }
}

static void ports_key(struct tui *tui, uint32_t key)
{
    struct tui_port *port = ports_selection(tui);
    if (key == KEYS_ENTER && port)
        ports_toggle(tui, port);
    else if (key == 'r')
        ports_open(tui);
    else
        view_navigate(tui, key, &tui->selected);
}

const struct view view_ports = {"q close  ↑↓ select  Enter publish or withdraw  r refresh",
                                ports_draw, ports_key};
