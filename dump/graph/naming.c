#include "graph/naming.h"

#include "base/file.h"

#include <ctype.h>
#include <inttypes.h>

static const char *const side_names[] = {"Before_", "After_"};
static const char leaf_mark[] = "_LEAF_program_id_";

static const char *extension_of(pl_notation notation)
{
    return notation == PL_NOTATION_JSON ? ".json" : ".tifwkgr";
}

static const char *root_mark(pl_notation notation)
{
    return notation == PL_NOTATION_JSON ? "_ROOT" : "_Root_";
}

/* The first underscore after a pass's name is what ends it. */
static const char *safe_pass_name(const char *pass)
{
    char *name = pl_format("%s", pl_path_safe_name(pass));
    for (char *at = strchr(name, '_'); at; at = strchr(at, '_'))
        *at = '-';
    const char *safe = pl_intern(name);
    free(name);
    return safe;
}

const char *pl_file_name_text(const pl_file_name *name)
{
    pl_text text = {0};
    pl_text_printf(&text, "%s%03d_%s_%s", side_names[name->side], name->index,
                   safe_pass_name(name->pass), pl_path_safe_name(name->function));
    if (name->part == PL_PART_ROOT)
        pl_text_add(&text, root_mark(name->notation));
    else if (name->part == PL_PART_LEAF)
        pl_text_printf(&text, "%s%02d_%" PRIu64, leaf_mark, name->program_id, name->hash);
    pl_text_add(&text, extension_of(name->notation));
    return pl_text_intern(&text);
}

/* Gives what follows the digits and their underscore, or NULL. */
static const char *parse_index(const char *text, int *index)
{
    enum { MOST_DIGITS = 9 };
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > MOST_DIGITS || text[digits] != '_')
        return NULL;
    *index = (int)strtol(text, NULL, 10);
    return text + digits + 1;
}

static bool cut_suffix(char *text, const char *suffix)
{
    size_t length = strlen(text), cut = strlen(suffix);
    if (length <= cut || strcmp(text + length - cut, suffix) != 0)
        return false;
    text[length - cut] = '\0';
    return true;
}

/* Cuts `stem` down to the function's name. */
static bool parse_part(char *stem, pl_file_name *name)
{
    static const char *const reports[] = {"HealthReport", "_Health_Report", "_Memory_Trace"};
    for (size_t i = 0; i < PL_COUNT_OF(reports); i++) {
        if (cut_suffix(stem, reports[i]))
            return false;
    }
    char *leaf = strstr(stem, leaf_mark), *end;
    if (!leaf) {
        name->part = cut_suffix(stem, root_mark(name->notation)) ? PL_PART_ROOT : PL_PART_MAIN;
        return true;
    }
    const char *hash = parse_index(leaf + strlen(leaf_mark), &name->program_id);
    if (!hash || !isdigit((unsigned char)*hash))
        return false;
    name->part = PL_PART_LEAF;
    name->hash = strtoull(hash, &end, 10);
    *leaf = '\0';
    return !*end;
}

bool pl_file_name_parse(const char *text, pl_file_name *name)
{
    *name =
        (pl_file_name){.side = pl_starts_with(text, side_names[PL_AFTER]) ? PL_AFTER : PL_BEFORE};
    if (!pl_starts_with(text, side_names[name->side]))
        return false;
    const char *pass = parse_index(text + strlen(side_names[name->side]), &name->index);
    const char *pass_end = pass ? strchr(pass, '_') : NULL;
    if (!pass_end || pass_end == pass)
        return false;
    name->pass = pl_intern_span(pass, (size_t)(pass_end - pass));
    name->notation = pl_ends_with(text, ".json") ? PL_NOTATION_JSON : PL_NOTATION_LONG;
    char *stem = pl_format("%s", pass_end + 1);
    bool parsed = cut_suffix(stem, extension_of(name->notation)) && parse_part(stem, name);
    name->function = pl_intern(stem);
    free(stem);
    return parsed;
}

const char *pl_function_name_in_files(const char *function)
{
    enum { LONGEST = 96 };
    size_t length = strnlen(function, LONGEST);
    while (length && (function[length] & 0xc0) == 0x80)
        length--;
    const char *name = pl_path_safe_name(pl_intern_span(function, length));
    /* It also names a folder beside run.json. */
    bool is_clear = !pl_ends_with(name, ".json");
    for (pl_notation notation = PL_NOTATION_JSON; notation <= PL_NOTATION_LONG; notation++) {
        pl_file_name file = {.pass = "Pass", .function = name, .notation = notation};
        is_clear &= pl_file_name_parse(pl_file_name_text(&file), &file) && file.function == name;
    }
    return is_clear ? name : pl_intern_format("%s-", safe_pass_name(name));
}

const char *pl_pass_folder_name(int index, const char *pass)
{
    return pl_intern_format("Pass_%02d_%s", index, safe_pass_name(pass));
}

bool pl_pass_folder_parse(const char *text, int *index, const char **pass)
{
    const char *name =
        pl_starts_with(text, "Pass_") ? parse_index(text + strlen("Pass_"), index) : NULL;
    *pass = pl_intern(name);
    return name && *name;
}

const char *pl_pass_log_name(int index, const char *pass, const char *function)
{
    return pl_intern_format("%s_%s.log", pl_pass_folder_name(index, pass),
                            pl_path_safe_name(function));
}
