#include "supervisor/secrets/helper/keyring.h"

#include <stdio.h>
#include <sys/socket.h>

#include "policy/secret.h"
#include "supervisor/secrets/helper/calls.h"
#include "supervisor/secrets/wire.h"
#include "util/clock.h"
#include "util/fd.h"

enum {
    FRESH_MS = 5 * 60 * 1000,
    REFUSAL_PAUSE_MS = 5000, /* so that an agent cannot have the command run at will */
};

static struct key keys[SECRETS_MAX];
static size_t key_count;
static json_t *config; /* never freed, since the keys point into it */

static bool load_key(struct key *key, json_t *object)
{
    const char *value;
    if (json_unpack(object, "{ss ss ss ss ss sb sb sb sb}", "name", &key->name, "url", &key->url,
                    "via", &key->via, "header", &key->header, "value", &value, "loopback",
                    &key->loopback, "denied", &key->denied, "optional", &key->optional, "renewable",
                    &key->renewable) < 0)
        return false;
    key->value = xstrdup(value);
    key->placeholder = xasprintf(SECRET_PLACEHOLDER, key->name);
    key->fetched_ms = clock_steady_ms();
    key->refused_ms = -REFUSAL_PAUSE_MS;
    return pthread_mutex_init(&key->lock, NULL) == 0;
}

bool keyring_load(void)
{
    OWNED_FD file = KEYS_CONFIG_FD;
    OWNED_BUF text = {0};
    if (fd_read_all(file, (size_t)8 << 20, &text))
        config = json_loads(buf_str(&text), 0, NULL);
    const json_t *list = keyring_setting("keys");
    for (; key_count < json_array_size(list) && key_count < COUNT(keys); key_count++)
        if (!load_key(&keys[key_count], json_array_get(list, key_count)))
            return false;
    return list;
}

json_t *keyring_setting(const char *name)
{
    return json_object_get(config, name);
}

struct key *keyring_at(size_t index)
{
    return index < key_count ? &keys[index] : NULL;
}

/* Runs the key's command again if the value is old, or if the server has rejected it. */
static bool refresh(struct key *key, const char *refused, struct err *e)
{
    int64_t now = clock_steady_ms();
    if (refused && streq(refused, key->value) && now - key->refused_ms >= REFUSAL_PAUSE_MS)
        key->refused_ms = now;
    else if (now - key->fetched_ms < FRESH_MS)
        return true;
    OWNED_PACKET(reply);
    key->fetched_ms = now; /* set even if the command fails, since the old value may still work */
    if (!calls_make(&(struct asker){.connection = -1}, "key",
                    WORDS(fd_name((int)(key - keys)).text), &reply))
        return err_set(e, 0, "%s", calls_text(&reply));
    free(key->value);
    key->value = xstrdup(calls_text(&reply));
    return true;
}

char *keyring_value(struct key *key, const char *refused, struct err *e)
{
    pthread_mutex_lock(&key->lock);
    char *value = !key->renewable || refresh(key, refused, e) ? xstrdup(key->value) : NULL;
    pthread_mutex_unlock(&key->lock);
    return value;
}

void keyring_report(const struct key *key, const char *problem)
{
    if (!key->via) /* a login of the person's, which the services log */
        return;
    struct keys_report report = {*problem ? KEYS_PROBLEM : KEYS_USE, .key = (uint32_t)(key - keys)};
    (void)snprintf(report.problem, sizeof report.problem, "%s", problem);
    send(KEYS_CHANNEL_FD, &report, sizeof report, MSG_NOSIGNAL);
}

void keyring_report_traffic(const struct key *key, uint64_t sent, uint64_t received,
                            int64_t duration_ms)
{
    if (!key->via)
        return;
    struct keys_report report = {
        KEYS_TRAFFIC, (uint32_t)(key - keys), sent, received, duration_ms, ""};
    send(KEYS_CHANNEL_FD, &report, sizeof report, MSG_NOSIGNAL);
}
