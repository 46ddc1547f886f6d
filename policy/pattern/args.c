#include "policy/pattern/args.h"

#include <ctype.h>

#include "policy/tables/table.h"

USE_TABLE(option_syntax);
enum {
    TOOLS,
    SUBCOMMAND,
    OPTIONS_WITH_VALUE,
    STYLE
};

static const struct table_row *find_syntax(const struct arg_reader *reader)
{
    static const struct table_row unknown = {{"", "*", "", "", ""}};
    const char *subcommand = reader->subcommand && *reader->subcommand ? reader->subcommand : "-";
    TABLE_EACH (row, table_option_syntax)
        if (cell_has(row->cells[TOOLS], reader->tool) &&
            (streq(row->cells[SUBCOMMAND], "*") || streq(row->cells[SUBCOMMAND], subcommand)))
            return row;
    return &unknown;
}

/* read_long and read_cluster return whether the flag takes a value that its own word lacks. */
static bool read_long(struct arg *arg, const char *with_value)
{
    arg->name_length = strcspn(arg->text, "=");
    if (arg->text[arg->name_length])
        arg->value = arg->text + arg->name_length + 1;
    return !arg->value && cell_lists(with_value, arg->text, arg->name_length);
}

static bool read_cluster(struct arg *arg, const char *with_value)
{
    const char *at = arg->text + 1;
    bool valued = false;
    for (; !valued && isalnum((unsigned char)*at); at++)
        valued = cell_lists(with_value, (char[]){'-', *at}, 2);
    arg->cluster = true;
    arg->name_length = (size_t)(at - arg->text);
    if (*at)
        arg->value = at + (*at == '=');
    return valued && !arg->value;
}

struct arg args_read(struct arg_reader *reader, const char *text, const char *next)
{
    struct arg arg = {.text = text, .doubtful = reader->after_unknown_flag};
    reader->after_unknown_flag = false;
    if (reader->after_dashes || text[0] != '-' || !text[1]) {
        arg.doubtful |=
            !reader->subcommand && text[0] == '+'; /* a toolchain, as in `cargo +nightly publish` */
        if (!reader->subcommand)
            reader->subcommand = text;
        return arg;
    }
    if (streq(text, "--")) {
        reader->after_dashes = true;
        arg.type = ARG_DASHES;
        return arg;
    }
    const struct table_row *syntax = find_syntax(reader);
    bool is_long = text[1] == '-' || streq(syntax->cells[STYLE], "long");
    arg.type = ARG_FLAG;
    arg.separate =
        (is_long ? read_long : read_cluster)(&arg, syntax->cells[OPTIONS_WITH_VALUE]) && next;
    if (arg.separate)
        arg.value = next;
    reader->after_unknown_flag = !arg.value && streq(syntax->cells[SUBCOMMAND], "*");
    return arg;
}
