#include "supervisor/secrets/helper/grants.h"

#include "policy/secret.h"
#include "supervisor/secrets/client_wire.h"
#include "supervisor/secrets/helper/keyring.h"

enum {
    FIRST_NUMBER = 1000,
    GRANTS_MAX = 4096,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct grant grants[GRANTS_MAX];
static size_t next_number = FIRST_NUMBER;

void grant_free(struct grant *grant)
{
    free(grant->remote);
    free(grant->url);
    free(grant->method);
    free(grant->login);
    free(grant->cwd);
    strv_free(&grant->headers);
    *grant = (struct grant){0};
}

char *grants_plain_url(const char *url)
{
    const char *host = url + strlen("https://");
    const char *user_end = memrchr(host, '@', strcspn(host, "/"));
    char *plain = xasprintf("https://%s", user_end ? user_end + 1 : host);
    while (ends_with(plain, "/"))
        plain[strlen(plain) - 1] = '\0';
    return plain;
}

char *grants_add(struct grant *grant)
{
    pthread_mutex_lock(&lock);
    size_t number = next_number++;
    grant_free(&grants[number % GRANTS_MAX]);
    grants[number % GRANTS_MAX] = *grant;
    pthread_mutex_unlock(&lock);
    *grant = (struct grant){0};
    return xasprintf(GRANT_URL, SECRET_PORT, number);
}

static struct grant *find(size_t number)
{
    bool live =
        number >= FIRST_NUMBER && number < next_number && next_number - number <= GRANTS_MAX;
    return live ? &grants[number % GRANTS_MAX] : NULL;
}

bool grants_find(size_t number, struct grant *copy)
{
    const char *remote = json_string_value(json_array_get(keyring_setting("remotes"), number));
    if (remote && *remote) {
        OWNED char *plain = grants_plain_url(remote);
        *copy = (struct grant){
            GRANT_LFS, xstrdup(remote),
            .url = xasprintf("%s%s/info/lfs", plain, ends_with(plain, ".git") ? "" : ".git")};
        return true;
    }
    pthread_mutex_lock(&lock);
    const struct grant *found = find(number);
    if (found) {
        *copy = (struct grant){found->kind,           xstrdup(found->remote),
                               xstrdup(found->url),   xstrdup(found->method),
                               xstrdup(found->login), {0},
                               xstrdup(found->cwd),   found->pid,
                               found->keyless,        found->lists};
        strv_extend(&copy->headers, &found->headers);
    }
    pthread_mutex_unlock(&lock);
    return found;
}

void grants_set_keyless(size_t number)
{
    pthread_mutex_lock(&lock);
    struct grant *found = find(number);
    if (found)
        found->keyless = true;
    pthread_mutex_unlock(&lock);
}
