#include "policy/pattern/args.h"

#include <ctype.h>

struct syntax {
    const char *tools;
    const char *valued;     /* the options that take a value */
    const char *subcommand; /* NULL: anywhere. "": before the subcommand, and the list is whole */
    bool long_only;         /* -abc is one option */
};

static const struct syntax syntaxes[] = {
    {"git", "-C -c --git-dir --work-tree --namespace --config-env --super-prefix --attr-source",
     .subcommand = ""},
    {"git", "-o --push-option --repo --receive-pack --exec", .subcommand = "push"},
    {"git", "-e --exclude", .subcommand = "clean"},
    {"git", "-b -B --orphan", .subcommand = "checkout"},
    {"git", "-c -C --orphan", .subcommand = "switch"},
    {"git", "-s --source", .subcommand = "restore"},
    {"git", "-m --message", .subcommand = "stash"},
    {"git", "-u --set-upstream-to", .subcommand = "branch"},
    {"git", "-m --message -F --file -C -c --author", .subcommand = "commit"},
    {"npm", .valued = "-C --prefix -w --workspace --registry --userconfig --cache --loglevel "
                      "--tag --otp --access"},
    {"pnpm", .valued = "-C --dir -F --filter --registry --tag"},
    {"yarn bun", .valued = "--cwd --registry --tag"},
    {"cargo", .valued = "-C -Z --config --color --manifest-path -p --package --registry"},
    {"kubectl oc", .valued = "-n --namespace --context --cluster --kubeconfig --user -s --server "
                             "--token --as -l --selector -o --output -v"},
    {"helm", .valued = "-n --namespace --kube-context --kubeconfig"},
    {"gh glab", .valued = "-R --repo -X --method -H --header --hostname"},
    {"docker podman", .valued = "-H --host --context --config --log-level"},
    {"aws", .valued = "--profile --region --endpoint-url --output --query"},
    {"gcloud", .valued = "--project --account --configuration --format --zone --region"},
    {"az", .valued = "--subscription -g --resource-group -n --name -o --output"},
    {"make", .valued = "-C --directory -f --file"},
    {"terraform tofu terragrunt find go java", "", .long_only = true},
};

bool args_listed(const char *list, const char *word, size_t length)
{
    while (*list) {
        size_t each = strcspn(list, " ");
        if (each == length && memcmp(list, word, length) == 0)
            return true;
        list += each + (list[each] == ' ');
    }
    return false;
}

static const struct syntax *find_syntax(const struct arg_reader *reader)
{
    static const struct syntax unknown = {.valued = ""};
    const char *subcommand = reader->subcommand ? reader->subcommand : "";
    for (const struct syntax *each = syntaxes; each < syntaxes + COUNT(syntaxes); each++)
        if (args_listed(each->tools, reader->tool, strlen(reader->tool)) &&
            (!each->subcommand || streq(each->subcommand, subcommand)))
            return each;
    return &unknown;
}

/* The two readers of a flag return whether it still lacks the value that it takes. */
static bool read_long(struct arg *arg, const struct syntax *syntax)
{
    arg->name_length = strcspn(arg->text, "=");
    if (arg->text[arg->name_length])
        arg->value = arg->text + arg->name_length + 1;
    return !arg->value && args_listed(syntax->valued, arg->text, arg->name_length);
}

static bool read_cluster(struct arg *arg, const struct syntax *syntax)
{
    const char *at = arg->text + 1;
    bool valued = false;
    for (; !valued && isalnum((unsigned char)*at); at++)
        valued = args_listed(syntax->valued, (char[]){'-', *at}, 2);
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
        arg.doubtful |= !reader->subcommand && text[0] == '+'; /* cargo +nightly publish */
        if (!reader->subcommand)
            reader->subcommand = text;
        return arg;
    }
    if (streq(text, "--")) {
        reader->after_dashes = true;
        arg.type = ARG_DASHES;
        return arg;
    }
    const struct syntax *syntax = find_syntax(reader);
    bool is_long = text[1] == '-' || syntax->long_only;
    arg.type = ARG_FLAG;
    arg.separate = (is_long ? read_long : read_cluster)(&arg, syntax) && next;
    if (arg.separate)
        arg.value = next;
    reader->after_unknown_flag = !arg.value && !syntax->subcommand;
    return arg;
}
