/* tui/live/views/help.c - the view that lists the commands. */
#include "tui/live/views/views.h"

static struct {
    int top; /* the first line in sight */
} help;

static void draw(const struct screen *s)
{
    const int indent = (int)strlen(s->prefix_name) + 2;
    OWNED_STRV lines = {0};
    for (const struct command *command = s->commands; command->key; command++)
        pager_add_field(&lines, indent, command->name, command->help);
    pager_add_field(&lines, indent, s->prefix_name, "send the prefix itself to the agent");
    OWNED char *title = xasprintf("Keys: %s then", s->prefix_name);
    pager_draw_text(title, &lines, s->rows - 1, &help.top);
}

static void take_key(struct screen *s, uint32_t key)
{
    screen_navigate(s, key, s->rows - 1, &help.top);
}

static const struct view view = {"q close  ↑↓ scroll", take_key, .draw = draw};

void help_open(struct screen *s)
{
    help.top = 0;
    screen_toggle(s, &view);
}
