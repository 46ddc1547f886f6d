#include "policy/pattern/wrappers.h"

#include <fnmatch.h>

#include "policy/tables/table.h"
#include "util/path.h"
#include "util/text.h"

USE_TABLE(agent_programs);
USE_TABLE(command_wrappers);
USE_TABLE(runners);

bool wrappers_is_agent(const char *program)
{
    return table_find(table_agent_programs, program);
}

bool wrappers_is_shell(const char *program)
{
    const struct table_row *runner = table_find(table_runners, program);
    return runner && streq(runner->cells[3], "shell");
}

/* NULL unless the command is a shell with nothing but flags and a script. */
static const char *find_script(const struct strv *argv)
{
    bool has_script = false;
    if (argv->count < 3 || !wrappers_is_shell(path_base(argv->items[0])))
        return NULL;
    for (size_t i = 1; i + 1 < argv->count; i++) {
        const char *flag = argv->items[i];
        if (*flag != '-')
            return NULL;
        has_script |= flag[1] != '-' && strchr(flag, 'c');
    }
    return has_script ? argv->items[argv->count - 1] : NULL;
}

static char *unwrap(const char *script, const struct table_row *wrapper)
{
    const char *before = wrapper->cells[0], *after = wrapper->cells[1];
    const char *at = strstr(script, before);
    if (!at || strlen(at) <= strlen(before) + strlen(after))
        return NULL;
    at += strlen(before) + 1;
    size_t length = strlen(at) - strlen(after);
    bool quoted = *wrapper->cells[2];
    OWNED char *command = quoted ? text_take_word(&at) : xstrndup(at, length);
    return fnmatch(after, quoted ? at : at + length, FNM_NOESCAPE) == 0 ? TAKE(command) : NULL;
}

static char *unwrap_any(const char *script)
{
    char *command = NULL;
    TABLE_EACH (row, table_command_wrappers)
        if (script && !command)
            command = unwrap(script, row);
    return command;
}

char *wrappers_remove(const struct strv *argv)
{
    const char *script = find_script(argv);
    char *command = unwrap_any(script);
    return command ? command : script ? xstrdup(script) : text_command(argv);
}

char *wrappers_show(const struct strv *argv)
{
    OWNED char *command = unwrap_any(find_script(argv));
    if (!command)
        return text_command(argv);
    struct buf text = {0};
    text_add_quoted(&text, path_base(argv->items[0]));
    buf_puts(&text, " -c … ");
    text_add_quoted(&text, command);
    return buf_take(&text);
}
