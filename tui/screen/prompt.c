/* Turns keys into typed text while a question is open, and else into actions. */
#include "screen/browser.h"

enum { LONGEST_ANSWER = 1000, LARGEST_COUNT = 999999999, MOST_REPEATS = 10000 };

void pl_browser_ask(pl_browser *browser, const char *label, const char *suggestion,
                    void (*answer)(pl_browser *browser, const char *text))
{
    pl_text_release(&browser->prompt.typed);
    browser->prompt = (pl_prompt){label, .answer = answer};
    pl_text_add(&browser->prompt.typed, suggestion);
}

static void add_character(pl_text *text, int character)
{
    const int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    pl_text_add_char(text, (char)((more ? 0xff80 >> more : 0) | character >> 6 * more));
    for (int i = more; i-- > 0;)
        pl_text_add_char(text, (char)(0x80 | (character >> 6 * i & 0x3f)));
}

static void erase_character(pl_text *text)
{
    size_t length = text->length - 1;
    while (length && (text->chars[length] & 0xc0) == 0x80)
        length--;
    pl_text_truncate(text, length);
}

static void type(pl_browser *browser, int key)
{
    pl_prompt *prompt = &browser->prompt;
    pl_text *typed = &prompt->typed;
    if (key == '\n') {
        const char *text = pl_text_intern(typed);
        if (*text)
            pl_map_put(&browser->answers, PL_KEY(prompt->label), text);
        prompt->label = NULL;
        prompt->answer(browser, text);
    } else if (key == PL_INPUT_UP && pl_map_get(&browser->answers, PL_KEY(prompt->label))) {
        pl_text_release(typed);
        pl_text_add(typed, pl_map_get(&browser->answers, PL_KEY(prompt->label)));
    } else if (key == PL_INPUT_ESCAPE || key == PL_CONTROL('g') || key == PL_CONTROL('c') ||
               (key == PL_INPUT_BACKSPACE && !typed->length)) {
        prompt->label = NULL;
    } else if (key == PL_INPUT_BACKSPACE) {
        erase_character(typed);
    } else if (key == PL_CONTROL('u') || key == PL_CONTROL('w')) {
        pl_text_release(typed);
    } else if (key >= ' ' && key < PL_INPUT_UP && typed->length < LONGEST_ANSWER) {
        add_character(typed, key);
    }
}

/* As in less, a number repeats a move or says where to go. */
static void act_after_count(pl_browser *browser, pl_action action, int64_t count)
{
    const bool repeats = action == PL_DO_DOWN || action == PL_DO_UP || action == PL_DO_NEXT_PASS ||
                         action == PL_DO_PREVIOUS_PASS;
    if (action == PL_DO_TOP || action == PL_DO_BOTTOM || action == PL_DO_OPEN)
        pl_browser_go_to(browser, pl_intern_format("%lld", (long long)count));
    else if (action != PL_DO_CANCEL)
        for (int64_t i = repeats ? PL_MIN(count, MOST_REPEATS) : 1; i > 0; i--)
            pl_browser_act(browser, action);
}

static void command(pl_browser *browser, int key)
{
    const int64_t count = browser->count;
    if (key >= '0' && key <= '9') {
        browser->count = PL_MIN(PL_MAX(count, 0) * 10 + (key - '0'), LARGEST_COUNT);
        pl_browser_say(browser, "%lld  (j k ] [ move that far; Enter goes to that pass or op)",
                       (long long)browser->count);
    } else if (count < 0 || key == PL_INPUT_RESIZE) {
        pl_browser_act(browser, pl_action_of(key));
    } else {
        browser->count = -1;
        act_after_count(browser, pl_action_of(key), count);
    }
}

void pl_browser_press(pl_browser *browser, int key)
{
    if (key != PL_INPUT_RESIZE) {
        browser->message = NULL;
        browser->awaits_fault = false;
    }
    if (browser->prompt.label)
        type(browser, key);
    else
        command(browser, key);
}
