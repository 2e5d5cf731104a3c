/* Turns keys into typed text while a question is open, and else into actions. */
#include "screen/browser.h"

enum { LONGEST_ANSWER = 1000 };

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
        prompt->label = NULL;
        prompt->answer(browser, pl_text_intern(typed));
    } else if (key == PL_INPUT_ESCAPE || key == PL_CONTROL('g') ||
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

void pl_browser_press(pl_browser *browser, int key)
{
    if (key != PL_INPUT_RESIZE) {
        browser->message = NULL;
        browser->awaits_fault = false;
    }
    if (browser->prompt.label)
        type(browser, key);
    else
        pl_browser_act(browser, pl_action_of(key));
}
