#include "policy/types/request.h"

#include "util/text.h"

const char *const kind_names[KIND_COUNT] = {
    [KIND_DELETE] = "delete", [KIND_OVERWRITE] = "overwrite", [KIND_WRITE] = "write",
    [KIND_EXEC] = "exec",     [KIND_CONNECT] = "connect",     [KIND_FETCH] = "fetch",
    [KIND_PUSH] = "push",     [KIND_SIGN] = "sign",           [KIND_REQUEST] = "request",
};

const char *kind_name(enum kind kind)
{
    return kind == KIND_GRANT ? "grant" : kind_names[kind];
}

bool kind_from_log(const char *name, enum kind *kind)
{
    for (*kind = 0; *kind <= KIND_GRANT; ++*kind)
        if (*kind != KIND_COUNT && streq(name, kind_name(*kind)))
            return true;
    return false;
}

const struct condition condition_words[] = {
    {"new", FACT_NEW, true},
    {"folder", FACT_FOLDER, true},
    {"empty", FACT_EMPTY, true},
    {"executable", FACT_EXECUTABLE, true},
    {"own", FACT_OWN, true},
    {"young", FACT_YOUNG, true},
    {"backup", FACT_BACKUP, true},
    {"unversioned", FACT_UNVERSIONED, true},
    {"ignored", FACT_IGNORED, true},
    {"unsaved", FACT_UNSAVED, true},
    {"saved", FACT_UNSAVED, false},
    {"tool", FACT_TOOL, true},
    {"rewritten", FACT_REWRITTEN, true},
    {"forced", FACT_FORCED, true},
    {"login", FACT_LOGIN, true},
    {"tightened", FACT_TIGHTENED, true},
};

const char *const verdict_names[] = {
    [VERDICT_ALLOW] = "allow", [VERDICT_ASK] = "ask", [VERDICT_DENY] = "deny"};

void request_copy(struct request *to, const struct request *from)
{
    *to = *from;
    to->path = xstrdup(from->path);
    to->invoked = xstrdup(from->invoked);
    to->host = xstrdup(from->host);
    to->argv = to->chain = (struct strv){0};
    strv_extend(&to->argv, &from->argv);
    strv_extend(&to->chain, &from->chain);
}

void request_free(struct request *request)
{
    free(request->path);
    free(request->invoked);
    free(request->host);
    strv_free(&request->argv);
    strv_free(&request->chain);
    *request = (struct request){0};
}

char *request_target(const struct request *request)
{
    if (request->kind == KIND_CONNECT)
        return xasprintf(strchr(request->host, ':') ? "[%s]:%u" : "%s:%u", request->host,
                         request->port);
    OWNED char *words = request->kind > KIND_CONNECT ? strv_join(&request->argv, " ") : NULL;
    if (request->kind == KIND_PUSH)
        return xasprintf("%s%s%s", request->path, *words ? " " : "", words);
    if (request->kind == KIND_REQUEST && request->port == 443)
        return xasprintf("%s %s%s", words, request->host, request->path);
    if (request->kind == KIND_REQUEST)
        return xasprintf("%s %s:%u%s", words, request->host, request->port, request->path);
    if (request->kind == KIND_EXEC && request->argv.count)
        return text_command(&request->argv);
    return xstrdup(request->path ? request->path : "");
}
