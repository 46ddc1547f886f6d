#include "supervisor/config/options.h"

void options_free(struct options *options)
{
    for (size_t i = 0; i < options->source_count; i++)
        free(options->sources[i].text);
    free(options->sources);
    strv_free(&options->ancestors);
    strv_free(&options->operands);
    *options = (struct options){0};
}
