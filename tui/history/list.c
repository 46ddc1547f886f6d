#include "tui/history/list.h"

#include "util/text.h"

enum {
    SCREENS_EACH_WAY = 3 /* how much is fetched on either side of the selection */
};

char *history_list_escape(const char *text, size_t most)
{
    OWNED char *start = xstrndup(text, most);
    OWNED char *escaped = text_escaped(start);
    return xasprintf("%s%s", escaped, text[strlen(start)] ? "…" : "");
}

void history_list_add(struct history_list *list, const struct history_item *item)
{
    list->lines = xreallocarray(list->lines, (size_t)list->count + 1, sizeof *list->lines);
    memmove(list->lines + 1, list->lines, (size_t)list->count++ * sizeof *list->lines);
    list->lines[0] = *item;
    list->lines[0].wide = history_list_escape(item->wide, HISTORY_LINE_MAX);
    list->lines[0].narrow = history_list_escape(item->narrow, HISTORY_LINE_MAX);
}

void history_list_clear(struct history_list *list)
{
    for (int i = 0; i < list->count; i++) {
        free(list->lines[i].wide);
        free(list->lines[i].narrow);
    }
    free(TAKE(list->lines));
    list->count = list->at.selected = list->at.top = 0;
    list->more_newer = list->more_older = false;
}

const struct history_item *history_list_selection(const struct history_list *list)
{
    return list->count ? &list->lines[list->at.selected] : NULL;
}

static void keep_in_sight(struct history_list *list, int height)
{
    pager_clamp(&list->at, list->count, height);
    list->at.top = MAX(0, MIN(list->at.top, list->count - height));
}

bool history_list_load(struct history_list *list, int64_t id, int height, struct err *e)
{
    const struct history_hooks *hooks = list->hooks;
    struct history_query query = list->query;
    query.search = *list->search ? list->search : NULL;
    query.from = id;
    query.most = (int64_t)SCREENS_EACH_WAY * height;
    int row = list->at.selected - list->at.top; /* the selection stays on its row of the screen */
    history_list_clear(list);
    bool ok = hooks->list(hooks->arg, &query, list, e);
    int older = list->count;
    query.newer = true;
    ok = ok && hooks->list(hooks->arg, &query, list, e);
    list->at.selected = list->count - older;
    list->at.top = list->at.selected - row;
    list->more_older = older == query.most;
    list->more_newer = list->at.selected == query.most;
    keep_in_sight(list, height);
    return ok;
}

bool history_list_move(struct history_list *list, int step, int height, struct err *e)
{
    list->at.selected += step;
    if (abs(step) > 1) /* paging moves the view along with the selection */
        list->at.top += step;
    keep_in_sight(list, height);
    bool near_edge = (list->more_newer && list->at.top < height) ||
                     (list->more_older && list->count - list->at.top < 2 * height);
    return !near_edge || history_list_load(list, list->lines[list->at.selected].id, height, e);
}
