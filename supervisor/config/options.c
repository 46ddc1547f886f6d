#include "supervisor/config/options.h"

void options_free(struct options *options)
{
    strv_free(&options->policy_flags);
    strv_free(&options->policy_values);
    strv_free(&options->ancestors);
    strv_free(&options->operands);
    strv_free(&options->typed);
}
