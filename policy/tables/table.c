#include "policy/tables/table.h"

#include <fnmatch.h>

bool cell_lists(const char *cell, const char *word, size_t length)
{
    while (*cell) {
        size_t each = strcspn(cell, " ");
        if (each == length && memcmp(cell, word, length) == 0)
            return true;
        cell += each + (cell[each] == ' ');
    }
    return false;
}

bool cell_has(const char *cell, const char *word)
{
    return cell_lists(cell, word, strlen(word));
}

const struct table_row *table_find(const struct table_row *table, const char *word)
{
    TABLE_EACH (row, table)
        if (cell_has(row->cells[0], word))
            return row;
    return NULL;
}

bool table_matches(const struct table_row *table, const char *text, int fnmatch_flags)
{
    TABLE_EACH (row, table)
        if (fnmatch(row->cells[0], text, fnmatch_flags) == 0)
            return true;
    return false;
}
