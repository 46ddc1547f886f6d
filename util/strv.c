#include "util/strv.h"

#include "util/buf.h"

void strv_add_owned(struct strv *list, char *text)
{
    if (list->count + 2 > list->cap) {
        list->cap = list->cap * 2 + 8;
        list->items = xreallocarray(list->items, list->cap, sizeof *list->items);
    }
    list->items[list->count++] = text;
    list->items[list->count] = NULL;
}

void strv_add(struct strv *list, const char *text)
{
    strv_add_owned(list, xstrdup(text));
}

void strv_extend(struct strv *list, const struct strv *more)
{
    for (size_t i = 0; i < more->count; i++)
        strv_add(list, more->items[i]);
}

bool strv_has(const struct strv *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (streq(list->items[i], text))
            return true;
    return false;
}

static int compare(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof list->items[0], compare);
}

bool strv_sorted_has(const struct strv *list, const char *text)
{
    return list->count && bsearch(&text, list->items, list->count, sizeof text, compare);
}

size_t strv_size(const struct strv *list)
{
    enum {
        ITEM_OVERHEAD = 40 /* an item's pointer, and malloc's header and padding */
    };
    size_t size = list->count * ITEM_OVERHEAD;
    for (size_t i = 0; i < list->count; i++)
        size += strlen(list->items[i]);
    return size;
}

char *strv_join(const struct strv *list, const char *separator)
{
    struct buf joined = {0};
    for (size_t i = 0; i < list->count; i++) {
        if (i)
            buf_puts(&joined, separator);
        buf_puts(&joined, list->items[i]);
    }
    return buf_take(&joined);
}

void strv_free(struct strv *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strv){0};
}
