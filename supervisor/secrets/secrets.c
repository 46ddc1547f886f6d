#include "supervisor/secrets/secrets.h"

#include "supervisor/secrets/source.h"

static bool plan_file(struct secrets *secrets, const struct secret *secret,
                      const struct settings *settings, const struct project *project, struct err *e)
{
    __attribute__((cleanup(supply_free))) struct secret_supply supply = {0};
    struct sandbox_secret *file = &secrets->inside.files[secrets->inside.file_count++];
    file->name = secret->name;
    if (secret->url)
        return err_set(e, 0, "this build cannot send keys on with `for`");
    return supply_find(&supply, secret, settings, project, e) &&
           supply_fetch(&supply, &file->value, e);
}

bool secrets_plan(struct secrets *secrets, const struct policy *policy,
                  const struct project *project, struct err *e)
{
    const struct settings *settings = policy_settings(policy);
    for (size_t i = 0; i < settings->secrets.count; i++)
        if (!plan_file(secrets, &settings->secrets.items[i], settings, project, e))
            return err_wrap(e, "secret %s", settings->secrets.items[i].name);
    return true;
}

void secrets_free(struct secrets *secrets)
{
    for (size_t i = 0; i < secrets->inside.file_count; i++)
        buf_free(&secrets->inside.files[i].value);
}
