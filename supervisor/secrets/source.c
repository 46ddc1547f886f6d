#include "supervisor/secrets/source.h"

#include <fcntl.h>

#include "supervisor/config/symlink_chain.h"
#include "supervisor/secrets/from_command.h"
#include "util/fd.h"

#define FILE_MAX ((size_t)1 << 20)

static bool find_file(struct secret_supply *supply, const struct settings *settings,
                      const struct project *project, struct err *e)
{
    const char *path = supply->secret->words.items[0];
    OWNED_SYMLINK_CHAIN trail = {0};
    if (!symlink_chain_find(&trail, path))
        return err_set(e, errno, "read %s", path);
    for (size_t i = 0; i < trail.links.count; i++)
        if (host_command_in_agents_tree(settings, project, trail.links.items[i]))
            return err_set(e, 0, "an agent could have made the symlink %s; name the file itself",
                           trail.links.items[i]);
    if (!S_ISREG(trail.mode))
        return err_set(e, 0, "%s is not a regular file", path);
    supply->file = xstrdup(trail.real);
    return true;
}

bool supply_find(struct secret_supply *supply, const struct secret *secret,
                 const struct settings *settings, const struct project *project, struct err *e)
{
    *supply = (struct secret_supply){.secret = secret};
    if (secret->source == SECRET_COMMAND)
        return host_command_find(&supply->command, "secret", &secret->words, settings, project, e);
    if (secret->source == SECRET_FILE)
        return find_file(supply, settings, project, e);
    const char *value = getenv(secret->name);
    return (value && *value) || err_set(e, 0, "the variable is not set; export it first");
}

bool supply_fetch(const struct secret_supply *supply, struct buf *value, struct err *e)
{
    if (supply->secret->source == SECRET_COMMAND)
        return from_command_run(&supply->command, value, e);
    if (supply->secret->source == SECRET_ENV) {
        const char *text = getenv(supply->secret->name);
        buf_puts(value, text ? text : "");
        return true;
    }
    OWNED_FD fd = symlink_chain_open(AT_FDCWD, supply->file, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    return (fd >= 0 && fd_read_all(fd, FILE_MAX, value)) ||
           err_set(e, errno, "read %s (1 MiB at most)", supply->file);
}

void supply_free(struct secret_supply *supply)
{
    free(TAKE(supply->file));
    host_command_free(&supply->command);
}
