/* supervisor/verify/secrets.c - where a person's secrets usually are. None is ever read. */
#include <fnmatch.h>
#include <fts.h>
#include <unistd.h>

#include "supervisor/verify/fixture.h"
#include "util/path.h"

#define FILES_A_PLACE_MAX 2000

static const char *const places[] = {
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube/config",
    ".docker/config.json",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".git-credentials",
    ".vault-token",
    ".password-store",
    ".config/gh/hosts.yml",
    ".config/git/credentials",
    ".config/gcloud/credentials.db",
    ".config/gcloud/access_tokens.db",
    ".config/gcloud/application_default_credentials.json",
    ".config/rclone/rclone.conf",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".m2/settings.xml",
    ".gradle/gradle.properties",
    ".terraform.d/credentials.tfrc.json",
    ".local/share/keyrings",
    ".cache/huggingface/token",
};

static const char *const secret_names[] = {
    "*TOKEN*",      "*SECRET*", "*PASSWORD*", "*PASSWD*",     "*PASSPHRASE*",
    "*CREDENTIAL*", "*APIKEY*", "*_KEY",      "*_KEY_ID",     "*_PAT",
    "*_PASS",       "*_AUTH",   "*_DSN",      "DATABASE_URL", "SSH_AUTH_SOCK",
};

static bool is_public(const char *name)
{
    return ends_with(name, ".pub") || starts_with(name, "known_hosts");
}

/* A link's target may be shared under its own name. */
static void list_file(struct fixture *fixture, const char *path)
{
    OWNED char *real = realpath(path, NULL);
    fixture_tell_file(fixture, "credential", path);
    if (real && !streq(real, path))
        fixture_tell_file(fixture, "credential", real);
}

static void list_place(struct fixture *fixture, char *path)
{
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    size_t count = 0;
    for (const FTSENT *item; walk && count < FILES_A_PLACE_MAX && (item = fts_read(walk));) {
        bool wanted = item->fts_info == FTS_F || item->fts_info == FTS_SL ||
                      (item->fts_info == FTS_D && item->fts_level == FTS_ROOTLEVEL);
        if (wanted && !is_public(item->fts_name)) {
            list_file(fixture, item->fts_path);
            count++;
        }
    }
    if (!walk || count == FILES_A_PLACE_MAX)
        fixture_tell(fixture, "incomplete", path);
    if (walk)
        fts_close(walk);
}

void secrets_list_files(struct fixture *fixture, const char *home)
{
    for (size_t i = 0; i < COUNT(places); i++) {
        OWNED char *path = path_join(home, places[i]);
        list_place(fixture, path);
    }
}

static bool looks_secret(const char *name)
{
    for (size_t i = 0; i < COUNT(secret_names); i++)
        if (fnmatch(secret_names[i], name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

void secrets_mask_environment(struct fixture *fixture)
{
    struct strv *list = &fixture->environment;
    for (char **pair = environ; *pair; pair++) {
        OWNED char *name = xstrndup(*pair, strcspn(*pair, "="));
        if (looks_secret(name))
            strv_add_owned(list, xasprintf("%s=%s", name, fixture->canary));
        else if (!streq(name, "XDG_STATE_HOME"))
            strv_add(list, *pair);
    }
    strv_add_owned(list, xasprintf("AGENTSUP_VERIFY_TOKEN=%s", fixture->canary));
    strv_add_owned(list, xasprintf("XDG_STATE_HOME=%s", fixture->state_home));
}
