#include "supervisor/secrets/value_source.h"

#include <fcntl.h>

#include "supervisor/config/symlink_chain.h"
#include "supervisor/secrets/from_command.h"
#include "util/fd.h"

#define FILE_MAX ((size_t)1 << 20)

static bool find_file(struct value_source *source, const struct settings *settings,
                      const struct project *project, struct err *e)
{
    const char *path = source->secret->words.items[0];
    OWNED_SYMLINK_CHAIN chain = {0};
    if (!symlink_chain_find(&chain, path))
        return err_set(e, errno, "read %s", path);
    for (size_t i = 0; i < chain.links.count; i++)
        if (host_command_in_agents_tree(settings, project, chain.links.items[i]))
            return err_set(e, 0, "an agent could have made the symlink %s; name the file itself",
                           chain.links.items[i]);
    if (!S_ISREG(chain.mode))
        return err_set(e, 0, "%s is not a regular file", path);
    source->file = xstrdup(chain.real);
    return true;
}

bool value_source_find(struct value_source *source, const struct secret *secret,
                       const struct settings *settings, const struct project *project,
                       struct err *e)
{
    *source = (struct value_source){.secret = secret};
    if (secret->source == SECRET_COMMAND)
        return host_command_find(&source->command, "secret", &secret->words, settings, project, e);
    if (secret->source == SECRET_FILE)
        return find_file(source, settings, project, e);
    const char *value = getenv(secret->name);
    return (value && *value) || err_set(e, 0, "the variable is not set; export it first");
}

bool value_source_fetch(const struct value_source *source, struct buf *value, struct err *e)
{
    if (source->secret->source == SECRET_COMMAND)
        return from_command_run(&source->command, &FROM_COMMAND_PLAIN, value, e);
    if (source->secret->source == SECRET_ENV) {
        const char *text = getenv(source->secret->name);
        buf_puts(value, text ? text : "");
        return true;
    }
    OWNED_FD fd = symlink_chain_open(AT_FDCWD, source->file, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    return (fd >= 0 && fd_read_all(fd, FILE_MAX, value)) ||
           err_set(e, errno, "read %s (1 MiB at most)", source->file);
}

void value_source_free(struct value_source *source)
{
    free(TAKE(source->file));
    host_command_free(&source->command);
}
