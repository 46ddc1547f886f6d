/* tui/live/views/ports.c - the view of the agent's ports, from which one can be published or
 * withdrawn.
 * Promises: the list is fetched only when the person asks, so the agent cannot move another port
 *           under the selection just before Enter. */
#include "tui/live/views/views.h"

static struct {
    struct port_state *items;
    int count;
    struct pager_list list;
} ports;

void ports_load(const struct screen *s)
{
    free(ports.items);
    ports.count = (int)s->hooks->list_ports(s->hooks->arg, &ports.items);
    ports.list = (struct pager_list){0};
}

void ports_add_summary(struct buf *line)
{
    const int named_max = canvas_cols() >= 80 ? 3 : 1;
    int count = 0;
    for (int i = 0; i < ports.count; i++)
        if (ports.items[i].published && count++ < named_max)
            buf_printf(line, "%s%u", count == 1 ? "ports: " : " ", ports.items[i].number);
    if (count > named_max)
        buf_printf(line, " +%d", count - named_max);
    if (count)
        buf_puts(line, "  ");
}

static void describe(int index, struct buf *line)
{
    const struct port_state *port = &ports.items[index];
    buf_printf(line, "%5u  ", port->number);
    if (port->published)
        buf_printf(line, "published at localhost:%u", port->number);
    else
        buf_puts(line, "inside only");
    if (!port->listening)
        buf_puts(line, " (nothing listens)");
}

static void draw(const struct screen *s)
{
    canvas_text(0, 1, canvas_cols(), STYLE_STRONG,
                ports.count ? "Ports, newest first" : "The agent listens on no port");
    pager_draw_list(&ports.list, ports.count, s->rows - 1, describe);
}

static void toggle_published(struct screen *s, struct port_state *port)
{
    struct err e;
    if (s->hooks->publish(s->hooks->arg, port->number, !port->published, &e)) {
        port->published = !port->published;
        s->flash_until_ms = 0;
    } else {
        screen_flash(s, e.text);
    }
}

static void take_key(struct screen *s, uint32_t key)
{
    pager_clamp(&ports.list, ports.count, s->rows - 1);
    if (key == KEYS_ENTER && ports.count)
        toggle_published(s, &ports.items[ports.list.selected]);
    else if (key == 'r')
        ports_open(s);
    else
        screen_navigate(s, key, s->rows - 1, &ports.list.selected);
}

static const struct view view = {"q close  ↑↓ select  Enter publish or withdraw  r refresh",
                                 take_key, .draw = draw};

void ports_open(struct screen *s)
{
    ports_load(s);
    screen_show(s, &view);
}
