/* util/strv.h - a growing list of strings, which the list owns. Start from {0}.
 * Once the list has an item, `items` ends in NULL and can be given to execve. */
#pragma once

#include "util/base.h"

struct strv {
    char **items;
    size_t count, cap;
};

/* strv_add and strv_extend copy their strings. strv_add_owned takes over one from malloc. */
void strv_add(struct strv *list, const char *text);
void strv_add_owned(struct strv *list, char *text);
void strv_extend(struct strv *list, const struct strv *more);
bool strv_has(const struct strv *list, const char *text);
void strv_sort(struct strv *list);
/* A binary search, for a list that strv_sort has sorted. */
bool strv_sorted_has(const struct strv *list, const char *text);
/* Roughly how many bytes of memory the list takes. */
size_t strv_size(const struct strv *list);
char *strv_join(const struct strv *list, const char *separator);
void strv_free(struct strv *list);

#define OWNED_STRV __attribute__((cleanup(strv_free))) struct strv
