#include "support/browser.h"

#include <cjson/cJSON.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* Where --remote-debugging-pipe reads and writes JSON messages, each ended by a NUL. */
enum { COMMAND_FD = 3, REPLY_FD = 4 };

static struct {
    pid_t process;
    FILE *commands, *replies;
    const char *session, *file;
    const char *complaint; /* the first thing that the page did wrong */
    int sent;
    bool loaded;
} browser;

static const char *quoted(const char *text)
{
    cJSON *string = cJSON_CreateString(text);
    char *json = cJSON_PrintUnformatted(string);
    const char *interned = pl_intern(json);
    cJSON_free(json);
    cJSON_Delete(string);
    return interned;
}

/* `path` is keys joined by dots. Empty if no string is there. */
static const char *string_at(const cJSON *json, const char *path)
{
    while (*path) {
        const size_t length = strcspn(path, ".");
        json = cJSON_GetObjectItem(json, pl_intern_span(path, length));
        path += length + (path[length] == '.');
    }
    return pl_intern(cJSON_IsString(json) ? json->valuestring : "");
}

static bool is_trouble(const cJSON *message)
{
    const char *method = string_at(message, "method");
    if (!strcmp(method, "Network.requestWillBeSent"))
        return string_at(message, "params.request.url") != browser.file;
    return !strcmp(method, "Runtime.exceptionThrown") || !strcmp(method, "Log.entryAdded") ||
           cJSON_HasObjectItem(message, "error") ||
           cJSON_HasObjectItem(cJSON_GetObjectItem(message, "result"), "exceptionDetails");
}

/* Gives a string of the message if it is the reply to the last command, else NULL. */
static const char *receive(const char *path)
{
    char *text = NULL;
    size_t room = 0;
    if (getdelim(&text, &room, '\0', browser.replies) < 0)
        fail_msg("Chromium ended:\n%s", pl_test_read(pl_test_path("chromium.log")));
    cJSON *message = cJSON_Parse(text);
    if (is_trouble(message) && !browser.complaint)
        browser.complaint = pl_intern(text);
    browser.loaded |= !strcmp(string_at(message, "method"), "Page.loadEventFired");
    const cJSON *id = cJSON_GetObjectItem(message, "id");
    const char *reply = id && id->valueint == browser.sent ? string_at(message, path) : NULL;
    cJSON_Delete(message);
    free(text);
    return reply;
}

static const char *call(const char *method, const char *parameters, const char *path)
{
    fprintf(browser.commands, "{\"id\":%d,\"method\":\"%s\",\"params\":{%s}%s}%c", ++browser.sent,
            method, parameters,
            browser.session ? pl_intern_format(",\"sessionId\":\"%s\"", browser.session) : "", 0);
    fflush(browser.commands);
    const char *reply = NULL;
    while (!reply)
        reply = receive(path);
    if (browser.complaint)
        fail_msg("%.900s", browser.complaint);
    return reply;
}

static void spawn(void)
{
    const char *const arguments[] = {
        "chromium",
        "--headless",
        "--remote-debugging-pipe",
        "--window-size=1440,900",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        pl_intern_format("--user-data-dir=%s", pl_test_path("profile")),
        geteuid() == 0 ? "--no-sandbox" : NULL, /* root cannot start it otherwise */
        NULL,
    };
    int commands[2], replies[2];
    assert_int_equal(pipe2(commands, O_CLOEXEC), 0);
    assert_int_equal(pipe2(replies, O_CLOEXEC), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, commands[0], COMMAND_FD);
    posix_spawn_file_actions_adddup2(&actions, replies[1], REPLY_FD);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, pl_test_path("chromium.log"),
                                     O_WRONLY | O_CREAT, 0600);
    assert_int_equal(
        posix_spawnp(&browser.process, arguments[0], &actions, NULL, (char **)arguments, environ),
        0);
    posix_spawn_file_actions_destroy(&actions);
    close(commands[0]);
    close(replies[1]);
    signal(SIGPIPE, SIG_IGN);
    browser.commands = fdopen(commands[1], "w");
    browser.replies = fdopen(replies[0], "r");
}

static void start(void)
{
    /* A snap has a /tmp of its own, so it cannot see the file. */
    if (pl_test_shell("command -v chromium | grep -v ^/snap/").status != 0) {
        print_message("no browser was found\n");
        skip();
    }
    spawn();
    const char *target = call("Target.createTarget", "\"url\":\"about:blank\"", "result.targetId");
    browser.session =
        call("Target.attachToTarget",
             pl_intern_format("\"targetId\":\"%s\",\"flatten\":true", target), "result.sessionId");
    static const char *const domains[] = {"Page", "Runtime", "Log", "Network"};
    for (size_t i = 0; i < PL_COUNT_OF(domains); i++)
        call(pl_intern_format("%s.enable", domains[i]), "", "");
}

void pl_browser_open(const char *path, const char *fragment)
{
    if (!browser.process)
        start();
    browser.complaint = NULL;
    /* With a query of its own, it is loaded afresh even if only the fragment differs. */
    browser.file = pl_intern_format("file://%s?%d", path, browser.sent);
    browser.loaded = false;
    call("Page.navigate",
         pl_intern_format("\"url\":%s", quoted(pl_intern_format("%s%s", browser.file, fragment))),
         "");
    while (!browser.loaded)
        receive("");
}

void pl_browser_quit(void)
{
    if (!browser.process)
        return;
    fclose(browser.commands);
    fclose(browser.replies);
    waitpid(browser.process, NULL, 0);
    memset(&browser, 0, sizeof browser);
}

const char *pl_browser_ask(const char *format, ...)
{
    pl_text script = {0};
    pl_text_add(&script, "new Promise(requestAnimationFrame).then(() => {"
                         "const $ = (selector) => document.querySelector(selector);"
                         "const $$ = (selector) => [...document.querySelectorAll(selector)];"
                         "return String(");
    va_list arguments;
    va_start(arguments, format);
    pl_text_vprintf(&script, format, arguments);
    va_end(arguments);
    pl_text_add(&script, ");})");
    return call("Runtime.evaluate",
                pl_intern_format("\"awaitPromise\":true,\"expression\":%s",
                                 quoted(pl_text_intern(&script))),
                "result.result.value");
}

pl_point pl_browser_find(const char *selector)
{
    char *rest;
    const double x = strtod(pl_browser_ask("[$(%s).getBoundingClientRect()].map((box) => "
                                           "`${box.x + box.width / 2} ${box.y + box.height / 2}`)",
                                           quoted(selector)),
                            &rest);
    return (pl_point){x, strtod(rest, NULL)};
}

static void mouse(const char *type, pl_point at, const char *details)
{
    call("Input.dispatchMouseEvent",
         pl_intern_format("\"type\":\"%s\",\"x\":%f,\"y\":%f,%s", type, at.x, at.y, details), "");
}

void pl_browser_drag(pl_point from, pl_point to)
{
    mouse("mousePressed", from, "\"button\":\"left\",\"clickCount\":1");
    mouse("mouseMoved", to, "\"button\":\"left\"");
    mouse("mouseReleased", to, "\"button\":\"left\",\"clickCount\":1");
}

void pl_browser_click(const char *selector)
{
    const pl_point middle = pl_browser_find(selector);
    pl_browser_drag(middle, middle);
}

void pl_browser_scroll(pl_point at, double pixels)
{
    mouse("mouseWheel", at, pl_intern_format("\"deltaX\":0,\"deltaY\":%f", pixels));
}

void pl_browser_type(const char *keys)
{
    for (; *keys; keys++) {
        const char *name = *keys == '\n' ? "Enter" : *keys == '\033' ? "Escape" : NULL;
        const char *key = quoted(name ? name : pl_intern_span(keys, 1));
        call("Input.dispatchKeyEvent",
             pl_intern_format("\"type\":\"keyDown\",\"key\":%s,\"text\":%s", key,
                              name ? "\"\"" : key),
             "");
    }
}
