#!/usr/bin/env bash
# man_page.sh PROGRAM FILE: writes the man page from the program's own help, so the two agree.
set -euo pipefail
program=$1

as_roff() {
    sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\&&/"
}

describe() {
    "$program" "$1" --help | as_roff | sed -E \
        -e '/^$/d' \
        -e 's/^usage: (.*)/.SS \1/' \
        -e 's/^  (\\-[^ ]+( [^ ]+( \{\}.)?)?) +(.*)/.TP\n.B \1\n\4/' \
        -e 's/^example: (.*)/.PP\nExample: \\fB\1\\fR/'
}

{
    echo ".TH PASSLOUPE 1 \"\" \"$("$program" --version)\""
    printf '.SH NAME\n'
    "$program" --help | sed -n '1s/: / - /p' | as_roff
    printf '.SH SYNOPSIS\n.B passloupe\n.I COMMAND\n\\&...\n.SH DESCRIPTION\n'
    "$program" --help | sed -n '/^DUMP is/,/^Exit status/p' | as_roff |
        sed 's/^Exit status: /.SH EXIT STATUS\n/'
    printf '.SH COMMANDS\n'
    for command in $("$program" --help | awk '/^  [a-z]/ { print $1 }'); do
        describe "$command"
    done
    printf '.SH SEE ALSO\nThe manual is in share/doc/passloupe, and the samples are in share/passloupe.\n'
} >"$2.part"
mv "$2.part" "$2"
