#include "policy/types/changes.h"

#define MOMENTS_MAX 4096

void moments_add(struct moments *moments, struct moment moment)
{
    if (moments->count == MOMENTS_MAX) {
        free(moments->items[0].text);
        memmove(moments->items, moments->items + 1, --moments->count * sizeof moment);
    }
    moment.text = moment.text ? xstrndup(moment.text, 1000) : NULL;
    moments->items = xreallocarray(moments->items, moments->count + 1, sizeof moment);
    moments->items[moments->count++] = moment;
}

void moments_free(struct moments *moments)
{
    for (size_t i = 0; i < moments->count; i++)
        free(moments->items[i].text);
    free(moments->items);
    *moments = (struct moments){0};
}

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
