/* db/search_filter.c - lets a search pass over the sessions that cannot match.
 * A session's digest has a bit set for every three bytes in a row of its searchable text. Digests
 * are a cache that searches fill, so a run pays nothing, and a session without one is read. */
#include "db/sql.h"
#include "util/clock.h"

enum {
    FILTER_MIN_BYTES = 64, /* bytes; a power of two, like every size in between */
    FILTER_MAX_BYTES = 1 << 15,
    FILTER_WAIT_MS = 100,   /* for the write lock */
    SETTLED_MS = 60 * 1000, /* after its end, a session's text no longer changes */
};

/* The bit for the three bytes at `text`, in a digest of `size` bytes. */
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

/* Halve the digest for as long as at most a quarter of its bits are set. Returns its size. */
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
    /* The lock is held for one small row, so that no run waits for a search. */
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
    struct err ignored; /* a store that is locked, full or read-only is only searched more slowly */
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
