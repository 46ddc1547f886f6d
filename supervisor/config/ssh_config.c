#include "supervisor/config/ssh_config.h"

#include <ctype.h>
#include <fcntl.h>

#include "policy/tables/table.h"
#include "supervisor/config/host_command.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

#define FILE_BYTES_MAX (16U << 20)
#define FLAGS_WITH_NO_VALUE "46AaCfGgKkMNnqsTtVvXxYy" /* which may precede the F of -F */

USE_TABLE(ssh_keywords);

static void add_included(struct strv *paths, const char *at, const char *home)
{
    OWNED char *folder = path_join(home, ".ssh");
    while (*(at += strspn(at, " \t")) && *at != '#') {
        OWNED char *word = text_take_word(&at);
        OWNED_BUF pattern = {0};
        host_command_expand(&pattern, word, home);
        host_command_add_matches(paths, *buf_str(&pattern) == '/' ? "/" : folder,
                                 buf_str(&pattern));
    }
}

/* Adds the file of each -F in a command line that runs in `folder`. A quoted word may be a command
 * line too, as after `sh -c`. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each level of quoting */
static void add_chosen(struct strv *paths, const char *at, const char *folder, const char *home)
{
    for (bool is_next = false; *(at += strspn(at, " \t\r\n"));) {
        OWNED char *word = text_take_word(&at);
        const char *flag = *word == '-' ? word + 1 + strspn(word + 1, FLAGS_WITH_NO_VALUE) : "";
        const char *name = is_next ? word : *flag == 'F' ? flag + 1 : "";
        is_next = streq(flag, "F");
        if (*name) {
            OWNED_BUF expanded = {0};
            host_command_expand(&expanded, name, home);
            OWNED char *path = *buf_str(&expanded) == '/' ? xstrdup(expanded.data)
                                                          : path_join(folder, buf_str(&expanded));
            if (!strv_has(paths, path))
                strv_add(paths, path);
        } else if (strchr(word, ' ')) {
            add_chosen(paths, word, folder, home);
        }
    }
}

/* ssh's %d is the home folder. Its other tokens may stand for any name. */
static void replace_tokens(struct buf *out, const char *at, const char *home)
{
    for (; *at; at++) {
        if (*at == '%' && isalpha((unsigned char)at[1]))
            buf_puts(out, *++at == 'd' ? home : "*");
        else
            buf_putc(out, *at);
    }
}

static void parse(struct ssh_config *config, char *text, const char *home)
{
    for (char *line; (line = strsep(&text, "\r\n"));) {
        line += strspn(line, " \t\"");
        char *rest = line;
        for (; *rest && !strchr(" \t=\"", *rest); rest++)
            *rest = (char)tolower((unsigned char)*rest);
        OWNED char *keyword = xstrndup(line, (size_t)(rest - line));
        const struct table_row *row = *keyword ? table_find(table_ssh_keywords, keyword) : NULL;
        if (!row || (streq(row->cells[1], "exec") && !strcasestr(rest, "exec")))
            continue;
        OWNED_BUF value = {0};
        rest += *rest == '"';
        replace_tokens(&value, rest + strspn(rest, " \t="), home);
        if (streq(row->cells[1], "files")) {
            add_included(&config->paths, buf_str(&value), home);
            continue;
        }
        strv_add(streq(row->cells[1], "host") ? &config->host_commands : &config->commands,
                 buf_str(&value));
        add_chosen(&config->paths, buf_str(&value), "/", home);
    }
}

void ssh_config_read(struct ssh_config *config, const char *command, const char *folder,
                     const char *home)
{
    strv_add_owned(&config->paths, path_join(home, ".ssh/config"));
    add_chosen(&config->paths, command ? command : "", folder, home);
    for (size_t i = 0; i < config->paths.count; i++) {
        OWNED_BUF text = {0};
        if (fd_read_file(AT_FDCWD, config->paths.items[i], 0, FILE_BYTES_MAX, &text))
            parse(config, text.data, home);
    }
}

bool ssh_config_has_host_command(const char *printed)
{
    OWNED_SSH_CONFIG config = {0};
    OWNED char *text = xstrdup(printed);
    parse(&config, text, "/");
    return config.host_commands.count;
}

void ssh_config_free(struct ssh_config *config)
{
    strv_free(&config->paths);
    strv_free(&config->commands);
    strv_free(&config->host_commands);
}
