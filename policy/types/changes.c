#include "policy/types/changes.h"

void steps_free(struct steps *steps)
{
    for (size_t i = 0; i < steps->count; i++) {
        free(steps->items[i].command);
        strv_free(&steps->items[i].files);
    }
    free(steps->items);
    *steps = (struct steps){0};
}

void changes_free(struct changes *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        free(changes->files[i].path);
    free(changes->files);
    free(changes->build);
    free(changes->failure);
    steps_free(&changes->steps);
    *changes = (struct changes){0};
}
