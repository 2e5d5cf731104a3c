#include "screen/terminal.h"

#include "screen/glyphs.h"

#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

static const int fatal_signals[] = {SIGHUP,  SIGINT, SIGQUIT, SIGTERM, SIGABRT,
                                    SIGSEGV, SIGBUS, SIGFPE,  SIGILL,  SIGXCPU};

/* Global, since signal handlers need it. */
static struct {
    SCREEN *screen;
    bool colour;
    volatile sig_atomic_t is_ours;
    struct termios modes;
    const char *farewell; /* the codes that undo ours */
    int real_stderr, held_stderr;
    struct sigaction handlers[PL_COUNT_OF(fatal_signals)];
} terminal;

static void release_stderr(void)
{
    char bytes[4096];
    dup2(terminal.real_stderr, STDERR_FILENO);
    lseek(terminal.held_stderr, 0, SEEK_SET);
    for (ssize_t count; (count = read(terminal.held_stderr, bytes, sizeof bytes)) > 0;)
        if (write(STDERR_FILENO, bytes, (size_t)count) < 0)
            break;
}

/* endwin is not safe in a handler, nor on another thread. */
static void give_back_at_once(void)
{
    if (!terminal.is_ours)
        return;
    terminal.is_ours = false;
    if (write(STDOUT_FILENO, terminal.farewell, strlen(terminal.farewell)) >= 0)
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal.modes);
    release_stderr();
}

static void restore_handlers(void)
{
    for (size_t i = 0; i < PL_COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &terminal.handlers[i], NULL);
}

static void die_of(int number)
{
    give_back_at_once();
    restore_handlers();
    raise(number);
}

static void catch_fatal_signals(void)
{
    for (size_t i = 0; i < PL_COUNT_OF(fatal_signals); i++) {
        sigaction(fatal_signals[i], NULL, &terminal.handlers[i]);
        if (terminal.handlers[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = die_of}, NULL);
    }
}

static const char *farewell_codes(void)
{
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    pl_text codes = {0};
    for (size_t i = 0; i < PL_COUNT_OF(capabilities); i++) {
        const char *code = tigetstr(capabilities[i]);
        /* From "$<" on it is a delay, not a code. */
        if (code)
            pl_text_add_span(&codes, code, strcspn(code, "$"));
    }
    return pl_text_intern(&codes);
}

/* Containers often set no locale, though their terminals speak UTF-8. LC_ALL=C is respected. */
static void choose_locale(void)
{
    const char *locale = setlocale(LC_CTYPE, ""), *forced = getenv("LC_ALL");
    if (!locale || (strcmp(locale, "C") == 0 && !(forced && *forced)))
        setlocale(LC_CTYPE, "C.UTF-8");
}

static void choose_colours(void)
{
    start_color();
    use_default_colors();
    init_pair(PL_STYLE_ADDED, COLOR_GREEN, -1);
    init_pair(PL_STYLE_REMOVED, COLOR_RED, -1);
    init_pair(PL_STYLE_CHANGED, COLOR_YELLOW, -1);
    init_pair(PL_STYLE_ODD, COLOR_MAGENTA, -1);
}

pl_status pl_terminal_open(bool colour, pl_error *err)
{
    if (!isatty(STDOUT_FILENO) || tcgetattr(STDIN_FILENO, &terminal.modes) != 0)
        return pl_fail(err, PL_BAD_INPUT,
                       "tui needs a terminal; `passloupe log` and `passloupe report` do not");
    choose_locale();
    /* Before ncurses, which would else catch some of them itself. */
    catch_fatal_signals();
    terminal.screen = newterm(NULL, stdout, stdin);
    if (!terminal.screen || !tigetstr("cup")) {
        if (terminal.screen) {
            endwin();
            delscreen(terminal.screen);
        }
        restore_handlers();
        return pl_fail(err, PL_BAD_INPUT, "TERM=%s names no terminal with a cursor; try TERM=xterm",
                       getenv("TERM") ? getenv("TERM") : "");
    }
    terminal.farewell = farewell_codes();
    terminal.real_stderr = dup(STDERR_FILENO);
    terminal.held_stderr = memfd_create("stderr", MFD_CLOEXEC);
    dup2(terminal.held_stderr, STDERR_FILENO);
    terminal.is_ours = true;
    atexit(give_back_at_once);
    at_quick_exit(give_back_at_once);
    cbreak();
    noecho();
    keypad(stdscr, true);
    set_escdelay(25);
    terminal.colour = colour && has_colors();
    if (terminal.colour)
        choose_colours();
    return PL_OK;
}

void pl_terminal_close(void)
{
    endwin();
    terminal.is_ours = false;
    restore_handlers();
    delscreen(terminal.screen);
    release_stderr();
    close(terminal.real_stderr);
    close(terminal.held_stderr);
}

static bool has_hung_up(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0;
}

int pl_terminal_key(int patience)
{
    static const struct {
        wint_t code;
        int key;
    } special[] = {
        {KEY_UP, PL_INPUT_UP},
        {KEY_DOWN, PL_INPUT_DOWN},
        {KEY_LEFT, PL_INPUT_LEFT},
        {KEY_RIGHT, PL_INPUT_RIGHT},
        {KEY_PPAGE, PL_INPUT_PAGE_UP},
        {KEY_NPAGE, PL_INPUT_PAGE_DOWN},
        {KEY_HOME, PL_INPUT_HOME},
        {KEY_END, PL_INPUT_END},
        {KEY_RESIZE, PL_INPUT_RESIZE},
        {KEY_BACKSPACE, PL_INPUT_BACKSPACE},
        {KEY_ENTER, '\n'},
        {KEY_BTAB, '\t'},
        {KEY_F(1), '?'},
    };
    wint_t code;
    timeout(patience);
    const int kind = get_wch(&code);
    if (kind == ERR)
        return has_hung_up() ? PL_INPUT_CLOSED : PL_INPUT_NONE;
    if (kind == OK)
        return code == '\b' ? PL_INPUT_BACKSPACE : code == '\r' ? '\n' : (int)code;
    for (size_t i = 0; i < PL_COUNT_OF(special); i++)
        if (special[i].code == code)
            return special[i].key;
    return PL_INPUT_NONE;
}

pl_area pl_terminal_area(void)
{
    return (pl_area){.rows = LINES, .columns = COLS};
}

void pl_terminal_begin(void)
{
    erase();
}

static attr_t attributes_of(pl_ink ink)
{
    const pl_style style = ink & 0xff;
    const bool bold = ink & PL_INK_BOLD || style == PL_STYLE_HEADING || style == PL_STYLE_ODD;
    return (bold ? A_BOLD : 0) | (ink & PL_INK_REVERSE ? A_REVERSE : 0) |
           (ink & PL_INK_UNDERLINE ? A_UNDERLINE : 0) | (ink == PL_STYLE_FAINT ? A_DIM : 0);
}

static short pair_of(pl_ink ink)
{
    const pl_style style = ink & 0xff;
    return (short)(terminal.colour && style >= PL_STYLE_ADDED && style <= PL_STYLE_ODD ? style : 0);
}

void pl_terminal_put_part(int row, int column, int columns, pl_ink ink, const char *text,
                          size_t bytes, int skipped)
{
    const int first = PL_MAX(column, 0), end = PL_MIN(column + columns, COLS);
    int x = column - skipped;
    for (size_t at = 0; at < bytes && text[at] && x < end;) {
        const pl_glyph glyph = pl_glyph_at(text + at);
        wchar_t characters[CCHARW_MAX + 1] = {glyph.character};
        at += glyph.bytes;
        for (size_t count = 1; at < bytes && text[at] && !pl_glyph_at(text + at).columns;) {
            const pl_glyph mark = pl_glyph_at(text + at);
            if (count < CCHARW_MAX)
                characters[count++] = mark.character;
            at += mark.bytes;
        }
        cchar_t cell;
        if (glyph.columns && x >= first && x + glyph.columns <= end &&
            setcchar(&cell, characters, attributes_of(ink), pair_of(ink), NULL) == OK)
            mvadd_wch(row, x, &cell);
        x += glyph.columns;
    }
}

void pl_terminal_put(int row, int column, int columns, pl_ink ink, const char *text)
{
    pl_terminal_put_part(row, column, columns, ink, text, SIZE_MAX, 0);
}

void pl_terminal_tint(int row, int column, int columns, pl_ink ink)
{
    if (columns > 0)
        mvchgat(row, column, columns, attributes_of(ink), pair_of(ink), NULL);
}

static void take_interrupt_as_key(bool as_key)
{
    struct termios modes;
    const cc_t interrupt = as_key ? _POSIX_VDISABLE : terminal.modes.c_cc[VINTR];
    if (tcgetattr(STDIN_FILENO, &modes) != 0 || modes.c_cc[VINTR] == interrupt)
        return;
    modes.c_cc[VINTR] = interrupt;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
}

void pl_terminal_show(int cursor)
{
    take_interrupt_as_key(cursor >= 0);
    curs_set(cursor >= 0);
    move(LINES - 1, PL_MIN(PL_MAX(cursor, 0), COLS - 1));
    refresh();
}

void pl_terminal_forget(void)
{
    clearok(curscr, true);
}
