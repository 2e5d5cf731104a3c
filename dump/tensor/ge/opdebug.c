#include "tensor/ge/opdebug.h"

#include "base/intern.h"
#include "base/text.h"

#include <inttypes.h>

enum { NEW_MAGIC = 0x5a5a5a5a, NEW_HEADER_BYTES = 24 };
enum { STREAM_WORD = 1, TASK_WORD = 2, CONTEXT_WORD = 4 };

static uint64_t word_at(const unsigned char *bytes, size_t index)
{
    uint64_t word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

static const char *core_cause(uint64_t status)
{
    static const struct {
        uint64_t bit;
        const char *text;
    } causes[] = {
        {0x008, "the most negative integer was negated"},
        {0x010, "integer arithmetic overflowed"},
        {0x020, "a floating-point result overflowed"},
        {0x080, "a negative float was converted to unsigned"},
        {0x100, "a value was too large to convert to float16"},
        {0x400, "the matrix unit's accumulator overflowed"},
    };
    pl_text text = {0};
    for (size_t i = 0; i < PL_COUNT_OF(causes); i++)
        if (status & causes[i].bit)
            pl_text_printf(&text, "%s%s", text.length ? ", and " : "", causes[i].text);
    return text.length ? pl_text_intern(&text) : NULL;
}

static const char *atomic_cause(uint64_t code)
{
    static const char *const causes[] = {NULL,
                                         "the sum overflowed",
                                         "the sum underflowed",
                                         "the source is NaN",
                                         "the destination is NaN",
                                         "the source and the destination are NaN"};
    return code < PL_COUNT_OF(causes) ? causes[code] : NULL;
}

static void add_alarm(pl_ge_alarms *alarms, pl_ge_task culprit, const char *unit, uint64_t status,
                      const char *cause)
{
    if (status)
        PL_PUSH(alarms,
                (pl_ge_alarm){culprit, pl_intern_format("%s, status 0x%" PRIx64 ": %s", unit,
                                                        status, cause ? cause : "an overflow")});
}

static pl_ge_task task_at(const unsigned char *words)
{
    return (pl_ge_task){(int64_t)word_at(words, TASK_WORD), (int64_t)word_at(words, STREAM_WORD),
                        PL_GE_ANY_SLICE, PL_GE_ANY_SLICE};
}

static pl_status decode_old(const unsigned char *bytes, size_t size, pl_ge_alarms *alarms,
                            pl_error *err)
{
    enum { DHA_INFO = 0, L2_INFO = 128, CORE_INFO = 256 };
    enum { DHA_STATUS = 512, L2_STATUS = 768, CORE_STATUS = 1040 };
    if (size < PL_GE_OPDEBUG_BYTES)
        return pl_fail(err, PL_BAD_INPUT, "the overflow record has %zu bytes, not %d", size,
                       PL_GE_OPDEBUG_BYTES);
    const uint64_t core = word_at(bytes + CORE_STATUS, 0), dha = word_at(bytes + DHA_STATUS, 0),
                   l2 = word_at(bytes + L2_STATUS, 0);
    add_alarm(alarms, task_at(bytes + CORE_INFO), "AI Core", core, core_cause(core));
    add_alarm(alarms, task_at(bytes + DHA_INFO), "DHA Atomic Add", dha,
              atomic_cause((dha >> 8 & 0xff) - 8));
    add_alarm(alarms, task_at(bytes + L2_INFO), "L2 Atomic Add", l2, atomic_cause(l2 >> 16 & 7));
    return PL_OK;
}

static pl_status decode_new(const unsigned char *bytes, size_t size, pl_ge_alarms *alarms,
                            pl_error *err)
{
    static const struct {
        const char *name;
        size_t thread_word, status_word;
        bool is_core;
    } units[] = {{"AI Core (AIC)", 5, 10, true},
                 {"AI Core (AIV)", 5, 10, true},
                 {"AICPU", 6, 7},
                 {"SDMA", 5, 9}};
    struct {
        uint32_t magic, version, valid, unit, reserved, length;
    } header;
    memcpy(&header, bytes, NEW_HEADER_BYTES);
    if (!header.valid)
        return PL_OK;
    if (header.unit >= PL_COUNT_OF(units))
        return pl_fail(err, PL_BAD_INPUT, "the overflow record is from unit %u, which is not known",
                       header.unit);
    const bool is_core = units[header.unit].is_core;
    const size_t first = units[header.unit].status_word;
    const size_t end = first + (is_core && header.version == 1 ? 4 : 1);
    if (size < NEW_HEADER_BYTES + end * sizeof(uint64_t))
        return pl_fail(err, PL_BAD_INPUT, "the overflow record is cut short at %zu bytes", size);
    const unsigned char *words = bytes + NEW_HEADER_BYTES;
    pl_ge_task culprit = task_at(words);
    culprit.context = (int64_t)word_at(words, CONTEXT_WORD);
    culprit.thread = (int64_t)word_at(words, units[header.unit].thread_word);
    /* What the bits of a status of four words mean is not published. */
    for (size_t i = first; i < end; i++)
        add_alarm(alarms, culprit, units[header.unit].name, word_at(words, i),
                  is_core && end == first + 1 ? core_cause(word_at(words, i)) : NULL);
    return PL_OK;
}

pl_status pl_ge_opdebug_decode(const void *bytes, size_t size, pl_ge_alarms *alarms, pl_error *err)
{
    const bool is_new = size >= NEW_HEADER_BYTES && (uint32_t)word_at(bytes, 0) == NEW_MAGIC;
    return (is_new ? decode_new : decode_old)(bytes, size, alarms, err);
}
