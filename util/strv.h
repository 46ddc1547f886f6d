/* util/strv.h - a list of strings that it owns. Start from {0}.
 * Once it holds anything, items ends in NULL and can be given to execve. */
#pragma once

#include "util/base.h"

struct strv {
    char **items;
    size_t count, cap;
};

void strv_add(struct strv *list, const char *text);
void strv_add_owned(struct strv *list, char *text);
void strv_extend(struct strv *list, const struct strv *more);
bool strv_has(const struct strv *list, const char *text);
void strv_sort(struct strv *list);
bool strv_sorted_has(const struct strv *list, const char *text);
/* Roughly the memory that it takes. */
size_t strv_size(const struct strv *list);
char *strv_join(const struct strv *list, const char *separator);
void strv_free(struct strv *list);

#define OWNED_STRV __attribute__((cleanup(strv_free))) struct strv
