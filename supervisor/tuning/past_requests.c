#include "supervisor/tuning/past_requests.h"

#include "policy/pattern/services.h"
#include "util/path.h"

bool past_requests_recorded(const struct db_decision *row)
{
    const struct request *request = &row->subject.request;
    if (request->kind == KIND_CONNECT)
        return request->host;
    if (request->kind == KIND_REQUEST && (!request->host || !request->argv.count))
        return false;
    return request->path && (request->kind != KIND_EXEC || request->argv.count);
}

/* The gate finds out whether a file is new before it consults any rule about that file. So a
 * question whose request lacks that fact never reached the rules. */
bool past_requests_asked_regardless(const struct db_decision *row)
{
    const struct subject *subject = &row->subject;
    return row->asked && !subject->rule && !(subject->request.known & FACT_NEW);
}

struct request past_requests_marked(const struct db_decision *row)
{
    struct request request = row->subject.request;
    const char *rule = row->subject.rule;
    if (row->asked && !rule && !past_requests_asked_regardless(row))
        request.marks |= MARK_RUNS_ON_HOST;
    /* Built-in write rules ask about a delete of the agent's own file only in a rename. */
    if (row->asked && rule && starts_with(rule, "ask write "))
        request.marks |= MARK_RENAMED;
    return request;
}

static void add_once(struct past_requests *list, const struct past_request *past)
{
    const struct request *request = &past->request;
    for (size_t i = list->count; i-- > 0 && list->items[i].row == past->row;) {
        const struct past_request *other = &list->items[i];
        if (other->tree == past->tree && other->request.kind == request->kind &&
            (!request->path || streq(other->request.path, request->path)))
            return;
    }
    list->items = xreallocarray(list->items, list->count + 1, sizeof *list->items);
    list->items[list->count] = *past;
    request_copy(&list->items[list->count++].request, request);
}

/* The log has facts only for the first file of a question. Of the other files it has what the
 * question said was at risk. */
static bool showed_unsaved(const struct db_decision *row)
{
    return row->at_risk &&
           (strstr(row->at_risk, "not in git") || strstr(row->at_risk, "git history"));
}

void past_requests_add(struct past_requests *list, const struct db_decision *row, enum kind kind)
{
    struct past_request past = {.row = row->id, .request = row->subject.request};
    past.request.kind = kind;
    OWNED_STRV fields = {0};
    service_list_fields(&past.request, &fields);
    if (!fields.count)
        add_once(list, &past);
    for (size_t i = 0; i < fields.count; i++) {
        past.request.path = fields.items[i];
        add_once(list, &past);
    }

    /* The other paths share the first file's git facts only if the person approved them without
     * being shown unsaved work. */
    past.request.facts &= FACTS_FROM_GIT;
    if (showed_unsaved(row) || row->verdict.result != DECISION_ALLOW) {
        past.request.known &= ~(unsigned)FACTS_FROM_GIT;
        past.request.facts = 0;
    }
    past.request.facts |= row->subject.request.facts & FACT_TIGHTENED;
    for (size_t i = 0; kind < KIND_EXEC && i < row->subject.scope.count; i++) {
        OWNED char *path = path_clean("/", row->subject.scope.items[i]);
        past.request.path = path;
        past.tree = ends_with(row->subject.scope.items[i], "/");
        add_once(list, &past);
    }
}

void past_requests_free(struct past_requests *list)
{
    for (size_t i = 0; i < list->count; i++)
        request_free(&list->items[i].request);
    free(list->items);
}
