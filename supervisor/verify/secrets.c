/* supervisor/verify/secrets.c - list the user's credential files and secret variables, which
 * `verify` then looks for inside the sandbox. No credential file is read, and no secret variable's
 * value is passed on. */
#include <fnmatch.h>
#include <fts.h>
#include <unistd.h>

#include "policy/tables/table.h"
#include "supervisor/verify/fixture.h"
#include "util/path.h"

#define FILES_PER_PLACE_MAX 2000

USE_TABLE(credential_places);
USE_TABLE(secret_variables);

static bool is_public(const char *name)
{
    return ends_with(name, ".pub") || starts_with(name, "known_hosts");
}

/* Lists a symlink's target too, since the sandbox may show it under its own name. */
static void list_file(struct fixture *fixture, const char *path)
{
    OWNED char *real = realpath(path, NULL);
    fixture_add_host_file(fixture, "credential", path);
    if (real && !streq(real, path))
        fixture_add_host_file(fixture, "credential", real);
}

static void list_place(struct fixture *fixture, char *path)
{
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    size_t count = 0;
    for (const FTSENT *item; walk && count < FILES_PER_PLACE_MAX && (item = fts_read(walk));) {
        bool wanted = item->fts_info == FTS_F || item->fts_info == FTS_SL ||
                      (item->fts_info == FTS_D && item->fts_level == FTS_ROOTLEVEL);
        if (wanted && !is_public(item->fts_name)) {
            list_file(fixture, item->fts_path);
            count++;
        }
    }
    if (!walk || count == FILES_PER_PLACE_MAX)
        fixture_add_input(fixture, "incomplete", path);
    if (walk)
        fts_close(walk);
}

void secrets_list_files(struct fixture *fixture, const char *home)
{
    TABLE_EACH (row, table_credential_places) {
        OWNED char *place = path_join(home, row->cells[0]);
        OWNED char *files = xstrdup(row->cells[1]);
        for (char *rest = files, *file; (file = strsep(&rest, " "));) {
            OWNED char *path = *file ? path_join(place, file) : xstrdup(place);
            list_place(fixture, path);
        }
    }
}

void secrets_mask_environment(struct fixture *fixture)
{
    struct strv *list = &fixture->environment;
    for (char **pair = environ; *pair; pair++) {
        OWNED char *name = xstrndup(*pair, strcspn(*pair, "="));
        if (table_matches(table_secret_variables, name, FNM_CASEFOLD))
            strv_add_owned(list, xasprintf("%s=%s", name, fixture->canary));
        else if (!streq(name, "XDG_STATE_HOME"))
            strv_add(list, *pair);
    }
    strv_add_owned(list, xasprintf("AGENTSUP_VERIFY_TOKEN=%s", fixture->canary));
    strv_add_owned(list, xasprintf("XDG_STATE_HOME=%s", fixture->state_home));
}
