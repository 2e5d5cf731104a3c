# Bash completion for passloupe. Commands, flags and passes come from the program itself.

# The passes of the first dump on the command line, or else of our pipeline.
_passloupe_passes() {
    local word
    for word in "${COMP_WORDS[@]:2}"; do
        [[ -d $word ]] || continue
        find "$(realpath -- "$word")" -maxdepth 4 -type d -name 'Pass_*_*' 2>/dev/null |
            sed -nE 's|.*/Pass_[0-9]+_([A-Za-z0-9_]+)$|\1|p' | sort -u | grep . && return
    done
    "$1" passes | cut -c15- | awk '/^[A-Z]/ { print $1 }'
}

_passloupe() {
    local words=
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        words=$("$1" --help | awk '/^  [a-z]/ { print $1 }')
    elif [[ $3 == : || ${COMP_WORDS[COMP_CWORD]} == : ]]; then
        # Bash splits DUMP:Pass and NEW:AFTER at the colon.
        words=$(_passloupe_passes "$1")
    else
        case $3 in
        --pass | --passes | --disable-pass | --stop-after) words=$(_passloupe_passes "$1") ;;
        --dump) words="all changed none" ;;
        --precision) words="fp32 fp16 bf16" ;;
        --view) words="graph memory pipes" ;;
        *) [[ $2 != -* ]] ||
            words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | awk '/^  -/ { print $1 }') ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}

complete -o default -F _passloupe passloupe
