#include "supervisor/secrets/helper/keyring.h"

#include <jansson.h>
#include <stdio.h>
#include <sys/socket.h>

#include "supervisor/secrets/from_command.h"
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

static char *from_hex(const json_t *string)
{
    const char *hex = json_string_value(string);
    size_t length = json_string_length(string) / 2;
    char *text = xcalloc(length + 1, 1);
    for (size_t i = 0; i < length; i++)
        text[i] = (char)strtol((char[]){hex[2 * i], hex[2 * i + 1], '\0'}, NULL, 16);
    return text;
}

static bool load_key(struct key *key, json_t *object)
{
    const char *value;
    json_t *words;
    if (json_unpack(object, "{ss ss ss ss ss sb sb sb so}", "name", &key->name, "url", &key->url,
                    "via", &key->via, "header", &key->header, "value", &value, "loopback",
                    &key->loopback, "denied", &key->denied, "optional", &key->optional, "command",
                    &words) < 0)
        return false;
    key->value = xstrdup(value);
    key->placeholder = xasprintf(SECRET_PLACEHOLDER, key->name);
    key->fetched_ms = clock_steady_ms();
    key->refused_ms = -REFUSAL_PAUSE_MS;
    if (json_array_size(words)) {
        key->command.program = from_hex(json_array_get(words, 0));
        key->command.path = from_hex(json_array_get(words, 1));
    }
    for (size_t i = 2; i < json_array_size(words); i++)
        strv_add_owned(&key->command.argv, from_hex(json_array_get(words, i)));
    return pthread_mutex_init(&key->lock, NULL) == 0;
}

bool keyring_load(void)
{
    OWNED_FD file = KEYS_CONFIG_FD;
    OWNED_BUF text = {0};
    if (fd_read_all(file, (size_t)8 << 20, &text))
        config = json_loads(buf_str(&text), 0, NULL);
    for (; key_count < json_array_size(config) && key_count < COUNT(keys); key_count++)
        if (!load_key(&keys[key_count], json_array_get(config, key_count)))
            return false;
    return key_count > 0;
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
    OWNED_BUF value = {0};
    key->fetched_ms = now; /* set even if the command fails, since the old value may still work */
    if (!from_command_run(&key->command, &value, e) || !from_command_trim(&value, e))
        return false;
    free(key->value);
    key->value = buf_take(&value);
    return true;
}

char *keyring_value(struct key *key, const char *refused, struct err *e)
{
    pthread_mutex_lock(&key->lock);
    char *value = !key->command.program || refresh(key, refused, e) ? xstrdup(key->value) : NULL;
    pthread_mutex_unlock(&key->lock);
    return value;
}

void keyring_report(const struct key *key, const char *problem)
{
    struct keys_report report = {*problem ? KEYS_PROBLEM : KEYS_USE, .key = (uint32_t)(key - keys)};
    (void)snprintf(report.problem, sizeof report.problem, "%s", problem);
    send(KEYS_CHANNEL_FD, &report, sizeof report, MSG_NOSIGNAL);
}

void keyring_report_traffic(const struct key *key, uint64_t sent, uint64_t received,
                            int64_t duration_ms)
{
    struct keys_report report = {
        KEYS_TRAFFIC, (uint32_t)(key - keys), sent, received, duration_ms, ""};
    send(KEYS_CHANNEL_FD, &report, sizeof report, MSG_NOSIGNAL);
}
