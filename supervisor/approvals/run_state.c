/* supervisor/approvals/run_state.c - the file holds words that each end in NUL. One description of
 * the layout serves both to write and to read it. */
#include "supervisor/approvals/run_state.h"

#include "util/fd.h"
#include "util/os/packet.h"

#define LAYOUT "1"
#define BYTES_MAX (256 << 20)

struct codec {
    bool reading;
    struct buf bytes;
    size_t at;
};

/* A string is marked with a +, so that the empty word can stand for NULL. */
static void text(struct codec *codec, char **value)
{
    if (!codec->reading) {
        buf_puts(&codec->bytes, *value ? "+" : "");
        buf_add(&codec->bytes, *value ? *value : "", (*value ? strlen(*value) : 0) + 1);
        return;
    }
    const char *word = buf_str(&codec->bytes) + codec->at;
    *value = *word ? xstrdup(word + 1) : NULL;
    codec->at += strlen(word) + (codec->at + strlen(word) < codec->bytes.len);
}

static uint64_t number(struct codec *codec, uint64_t value)
{
    OWNED char *word = codec->reading ? NULL : xasprintf("%llu", (unsigned long long)value);
    text(codec, &word);
    return word ? strtoull(word, NULL, 10) : 0;
}

/* While writing, nothing is assigned, since a question belongs to the queue. */
#define NUMBER(codec, member)                                                                      \
    ((codec)->reading ? (void)((member) = (__typeof__(member))number(codec, 0))                    \
                      : (void)number(codec, (uint64_t)(member)))

static void list(struct codec *codec, struct strv *words)
{
    size_t count = number(codec, words->count);
    for (size_t i = 0; i < count && (!codec->reading || codec->at < codec->bytes.len); i++) {
        char *word = codec->reading ? NULL : words->items[i];
        text(codec, &word);
        if (codec->reading)
            strv_add_owned(words, word ? word : xstrdup(""));
    }
}

static void code_question(struct codec *codec, struct question *question)
{
    struct subject *subject = &question->subject;
    char **texts[] = {
        &subject->target,           &subject->cwd,      &subject->rule, &question->wording.summary,
        &question->wording.at_risk, &question->command, &question->diff};
    struct strv *lists[] = {&subject->argv, &subject->scope, &subject->request.chain,
                            &question->wording.details, &question->suggestions};
    NUMBER(codec, question->id);
    NUMBER(codec, question->ticket);
    NUMBER(codec, question->opened_ms);
    NUMBER(codec, question->default_suggestion);
    NUMBER(codec, subject->kind);
    NUMBER(codec, subject->request.facts);
    for (size_t i = 0; i < COUNT(texts); i++)
        text(codec, texts[i]);
    for (size_t i = 0; i < COUNT(lists); i++)
        list(codec, lists[i]);
}

static void code_news(struct codec *codec, struct run_news *news)
{
    struct run_state *state = &news->state;
    NUMBER(codec, state->activity);
    text(codec, &state->branch);
    NUMBER(codec, state->files);
    NUMBER(codec, state->added);
    NUMBER(codec, state->removed);
    text(codec, &state->names);
    NUMBER(codec, state->has_screen);
    NUMBER(codec, news->rows);
    NUMBER(codec, news->cols);
    text(codec, (char **)&news->screen);
    NUMBER(codec, news->has_questions);
    NUMBER(codec, news->question_count);
    if (state->activity > RUN_OLDER || news->question_count > RUN_QUESTIONS_MAX) {
        state->activity = RUN_OLDER;
        news->question_count = 0;
    }
    for (size_t i = 0; i < news->question_count; i++) {
        if (codec->reading)
            news->questions[i] = xcalloc(1, sizeof(struct question));
        code_question(codec, (struct question *)news->questions[i]);
    }
}

bool run_news_send(int socket, const struct run_news *news)
{
    struct codec codec = {0};
    struct run_news copy = *news;
    code_news(&codec, &copy);
    OWNED_FD file = fd_holding_bytes(codec.bytes.data, codec.bytes.len);
    bool sent = file >= 0 && packet_send(socket, WORDS(LAYOUT), &file, 1);
    buf_free(&codec.bytes);
    return sent;
}

bool run_news_receive(int socket, struct run_news *news)
{
    OWNED_PACKET(packet);
    struct codec codec = {.reading = true};
    bool received =
        packet_receive(socket, &packet) && fd_read_all(packet.fds[0], BYTES_MAX, &codec.bytes);
    if (received && streq(packet_word(&packet, 0), LAYOUT))
        code_news(&codec, news);
    else
        news->state.activity = RUN_OLDER;
    buf_free(&codec.bytes);
    return received;
}
