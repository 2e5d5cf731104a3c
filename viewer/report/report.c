#include "report/content.h"

/* clang-format off */
static const char page[] = {
#include "report.html.inc"
}, style[] = {
#include "report.css.inc"
}, canvas_script[] = {
#include "canvas.js.inc"
}, script[] = {
#include "report.js.inc"
};
/* clang-format on */

/* Only a "<" can end a script element, and in JSON it stands only inside strings. */
static void add_content(const pl_report_request *request, pl_text *out)
{
    cJSON *content = pl_report_content(request);
    char *json = cJSON_PrintUnformatted(content);
    for (const char *at = json; *at; at++) {
        if (*at == '<')
            pl_text_add(out, "\\u003c");
        else
            pl_text_add_char(out, *at);
    }
    cJSON_free(json);
    cJSON_Delete(content);
}

void pl_report_html(const pl_report_request *request, pl_text *out)
{
    const char *head_end = strstr(page, "</head>"), *body_end = strstr(page, "</body>");
    pl_text_add_span(out, page, (size_t)(head_end - page));
    pl_text_printf(out, "<style>\n%s</style>\n", style);
    pl_text_add_span(out, head_end, (size_t)(body_end - head_end));
    pl_text_add(out, "<script id=\"content\" type=\"application/json\">");
    add_content(request, out);
    pl_text_printf(out, "</script>\n<script>\n%s\n%s</script>\n%s", canvas_script, script,
                   body_end);
}
