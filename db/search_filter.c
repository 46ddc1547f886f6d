/* db/search_filter.c - lets a text search skip the sessions that cannot match.
 * A session's filter is a Bloom filter: a bit is set for every three consecutive bytes of its
 * searchable text. Filters are stored in the table `digests`. They are a cache that searches fill,
 * so a run pays nothing for them, and a session that has none is searched in full. */
#include "db/sql.h"
#include "util/clock.h"

enum {
    FILTER_MIN_BYTES = 64, /* every size of filter is a power of two */
    FILTER_MAX_BYTES = 1 << 15,
    FILTER_WAIT_MS = 100,   /* for the write lock */
    SETTLED_MS = 60 * 1000, /* this long after its end, a session's text is final */
};

/* The bit for the three bytes at `text`, in a filter of `size` bytes. Like the SQL function holds,
 * it ignores ASCII case and reads NUL as a space. */
static size_t trigram_bit(const unsigned char *text, size_t size)
{
    uint64_t three = 0;
    for (size_t i = 0; i < 3; i++) {
        unsigned byte = text[i] ? text[i] : ' ';
        three = three << 8 | (byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte);
    }
    return (size_t)(three * 0x9e3779b97f4a7c15 >> 40) & (size * 8 - 1);
}

void search_filter_may_hold(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    const unsigned char *needle = sqlite3_value_text(values[0]);
    size_t length = (size_t)sqlite3_value_bytes(values[0]);
    const unsigned char *bits = sqlite3_value_blob(values[1]);
    size_t size = (size_t)sqlite3_value_bytes(values[1]);
    bool possible = true;
    for (size_t i = 0; needle && bits && possible && i + 3 <= length; i++) {
        size_t bit = trigram_bit(needle + i, size);
        possible = bits[bit / 8] >> bit % 8 & 1;
    }
    sqlite3_result_int(context, possible);
}

/* Fold the filter in half for as long as at most a quarter of the result's bits would be set.
 * Returns the new size. */
static size_t shrink(unsigned char *bits)
{
    size_t set = 0, size = FILTER_MAX_BYTES;
    for (size_t i = 0; i < size; i++)
        set += bits[i] ? (size_t)__builtin_popcount(bits[i]) : 0;
    for (; size > FILTER_MIN_BYTES && set <= size; size /= 2)
        for (size_t i = 0; i < size / 2; i++)
            bits[i] |= bits[size / 2 + i];
    return size;
}

static bool add_filter(struct db *db, int64_t session, struct err *e)
{
    OWNED unsigned char *bits = xcalloc(FILTER_MAX_BYTES, 1);
    struct sql q = sql_start(db, "SELECT target, argv, rule, message FROM decisions"
                                 " INDEXED BY decisions_session WHERE session = ?");
    sql_int(&q, session);
    while (sql_row(&q)) {
        for (int column = 0; column < sqlite3_column_count(q.statement); column++) {
            const unsigned char *text = sqlite3_column_blob(q.statement, column);
            int length = sqlite3_column_bytes(q.statement, column);
            for (int i = 0; i + 3 <= length; i++) {
                size_t bit = trigram_bit(text + i, FILTER_MAX_BYTES);
                bits[bit / 8] |= (unsigned char)(1 << bit % 8);
            }
        }
    }
    size_t size = shrink(bits);
    /* The write lock is taken only now, for one small row, so that no run waits for a search. */
    if (!sql_end(&q, e) || !db_begin(db, false, e))
        return false;
    q = sql_start(db, "INSERT OR REPLACE INTO digests (session, bits) VALUES (?, ?)");
    sql_int(&q, session);
    if (q.result == SQLITE_OK)
        q.result = sqlite3_bind_blob(q.statement, ++q.bound, bits, (int)size, SQLITE_TRANSIENT);
    return db_finish(db, sql_run(&q, e), e);
}

void search_filter_build_missing(struct db *db)
{
    struct err ignored; /* if the store is locked, full or read-only, the search is just slower */
    int64_t session = 0;
    sqlite3_busy_timeout(db->handle, FILTER_WAIT_MS);
    for (bool found = true; found;) {
        struct sql q = sql_start(db, "SELECT id FROM sessions WHERE id > ? AND ended_ms < ? AND"
                                     " id NOT IN (SELECT session FROM digests) ORDER BY id");
        sql_int(&q, session);
        sql_int(&q, clock_wall_ms() - SETTLED_MS);
        found = sql_row(&q);
        if (found)
            session = sql_get_int(&q);
        found = sql_end(&q, &ignored) && found && add_filter(db, session, &ignored);
    }
    sqlite3_busy_timeout(db->handle, LOCK_WAIT_MS);
}
