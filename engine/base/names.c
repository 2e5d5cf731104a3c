#include "base/names.h"

#include "base/text.h"

bool pl_names_have(const pl_names *names, const char *name)
{
    for (size_t i = 0; i < names->count; i++)
        if (names->at[i] == name)
            return true;
    return false;
}

static int bytewise(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void pl_names_sort(pl_names *names)
{
    PL_SORT(names, bytewise);
}

const char *pl_names_join(const pl_names *names, const char *separator)
{
    pl_text text = {0};
    for (size_t i = 0; i < names->count; i++)
        pl_text_printf(&text, "%s%s", i ? separator : "", names->at[i]);
    return pl_text_intern(&text);
}
