#include "tui/history/list.h"

#include <sys/param.h>

#include "util/text.h"

enum {
    SCREENS_EACH_WAY = 3
};

char *history_escaped(const char *text, size_t most)
{
    OWNED char *start = xstrndup(text, most);
    OWNED_BUF inert = {0};
    text_add_escaped(&inert, start);
    buf_puts(&inert, text[strlen(start)] ? "…" : "");
    return xstrdup(buf_str(&inert));
}

void history_add(struct history_list *list, const struct history_item *item)
{
    list->lines = xreallocarray(list->lines, (size_t)list->count + 1, sizeof *list->lines);
    list->lines[list->count++] = (struct history_line){
        .id = item->id,
        .wide = history_escaped(item->wide, HISTORY_LINE_MAX),
        .narrow = history_escaped(item->narrow, HISTORY_LINE_MAX),
        .stopped = item->stopped,
        .remembered = item->remembered,
    };
}

void history_list_clear(struct history_list *list)
{
    for (int i = 0; i < list->count; i++) {
        free(list->lines[i].wide);
        free(list->lines[i].narrow);
    }
    free(TAKE(list->lines));
    list->count = list->selected = list->top = 0;
    list->more_newer = list->more_older = false;
}

const struct history_line *history_list_selection(const struct history_list *list)
{
    return list->count ? &list->lines[list->selected] : NULL;
}

static void keep_in_sight(struct history_list *list, int height)
{
    list->selected = MAX(0, MIN(list->selected, list->count - 1));
    list->top = MAX(MIN(list->top, list->selected), list->selected - height + 1);
    list->top = MAX(0, MIN(list->top, list->count - height));
}

bool history_list_load(struct history_list *list, int64_t id, int height, struct err *e)
{
    const struct history_hooks *hooks = list->hooks;
    struct history_query query = {
        .session = list->session,
        .search = *list->search ? list->search : NULL,
        .commands = list->commands,
        .from = id,
        .most = (int64_t)SCREENS_EACH_WAY * height,
    };
    int row = list->selected - list->top;
    history_list_clear(list);
    bool ok = hooks->list(hooks->arg, &query, list, e);
    int older = list->count;
    query.newer = true;
    ok = ok && hooks->list(hooks->arg, &query, list, e);
    for (int low = 0, high = list->count - 1; low < high; low++, high--) {
        struct history_line line = list->lines[low];
        list->lines[low] = list->lines[high];
        list->lines[high] = line;
    }
    list->selected = list->count - older;
    list->top = list->selected - row;
    list->more_older = older == query.most;
    list->more_newer = list->selected == query.most;
    keep_in_sight(list, height);
    return ok;
}

bool history_list_move(struct history_list *list, int step, int height, struct err *e)
{
    list->selected += step;
    if (abs(step) > 1)
        list->top += step;
    keep_in_sight(list, height);
    bool near_edge = (list->more_newer && list->top < height) ||
                     (list->more_older && list->count - list->top < 2 * height);
    return !near_edge || history_list_load(list, list->lines[list->selected].id, height, e);
}
