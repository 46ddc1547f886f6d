# bash completion for agentsup; needs bash-completion. Options and subcommands come from --help.
# shellcheck shell=bash

# Offer those of the arguments that fit. Not compgen -W, which would expand them.
_agentsup_offer() {
    local word
    for word; do
        [[ $word != "$cur"* ]] || COMPREPLY+=("$word")
    done
}

# _agentsup_listed SED-SCRIPT ARG...: offer the words that the script finds in agentsup's output.
_agentsup_listed() {
    local found
    mapfile -t found < <("$program" "${@:2}" 2>/dev/null | sed -En "$1")
    _agentsup_offer "${found[@]}"
}

_agentsup_sessions() {
    local ids
    mapfile -t ids < <("$program" sessions 2>/dev/null | sed -En "2,\$s/ .*//p")
    [[ $cur ]] || ((${#ids[@]} <= 20)) || ids=("${ids[@]: -20}")
    _agentsup_offer last "${ids[@]}"
}

_agentsup_profiles() {
    local file
    _agentsup_offer aider amp claude codex copilot crush gemini opencode pi qwen none
    for file in "${XDG_CONFIG_HOME:-$HOME/.config}"/agentsup/profiles/*.policy; do
        [[ ! -f $file ]] || _agentsup_offer "$(basename "$file" .policy)"
    done
}

_agentsup_value() {
    case $1 in
    --workspace) _filedir -d ;;
    --ro | --rw | --policy) _filedir ;;
    --env) mapfile -t COMPREPLY < <(compgen -e -- "$cur") ;;
    --by | --ancestor) mapfile -t COMPREPLY < <(compgen -c -- "$cur") ;;
    --profile) _agentsup_profiles ;;
    --on-ask) _agentsup_offer deny wait ;;
    kind) _agentsup_offer delete overwrite write exec connect fetch push sign request ;;
    --kind) _agentsup_offer delete overwrite write exec connect fetch push sign request grant ;;
    --verdict) _agentsup_offer allow deny withdrawn ;;
    --remember) _agentsup_offer session project global ;;
    --since) _agentsup_offer today yesterday ;;
    --if)
        _agentsup_offer new folder empty executable own young backup unversioned ignored \
            unsaved saved tool rewritten forced login tightened
        ;;
    esac
}

# Complete the command that starts at words[$1]. COMP_WORDS is also split at = and :.
_agentsup_command() {
    local before offset=0
    printf -v before %s "${words[@]:0:$1}"
    while [[ $before ]] && ((offset < COMP_CWORD)); do
        before=${before#"${COMP_WORDS[offset++]}"}
    done
    _command_offset "$offset"
}

_agentsup() {
    local cur prev words cword split
    _init_completion -s -n : || return
    local program=${words[0]/#\~\//$HOME/} subcommand='' help operands=() at
    local numbers='s/^ {0,4}([0-9]+)  .*/\1/p'
    ((cword == 1)) || [[ ${words[1]} == -* ]] || subcommand=${words[1]}
    help=$("$program" ${subcommand:+"$subcommand"} --help 2>/dev/null)

    for ((at = ${subcommand:+1} + 1; at < cword; at++)); do
        case $subcommand:${words[at]} in
        :-- | shell:-- | check:exec)
            _agentsup_command $((at + 1))
            return
            ;;
        diff:-- | show:-- | undo:--)
            _filedir
            return
            ;;
        *:-*) [[ $help != *$'\n  '"${words[at]} "[!\ ]* ]] || ((at++)) ;;
        *) operands+=("${words[at]}") ;;
        esac
    done

    # The loop stepped over this word if it is an option's value.
    if ((at > cword)) || [[ $split == true ]]; then
        _agentsup_value "$prev"
    elif [[ $cur == -* ]] || { [[ ! $subcommand ]] && ((cword > 1)); }; then
        _agentsup_listed 's/^  (--[a-z-]+).*/\1/p' ${subcommand:+"$subcommand"} --help
        case $subcommand in
        '' | diff | show | undo | shell) _agentsup_offer -- ;;
        esac
        [[ ! $subcommand ]] || _agentsup_offer --help
    else
        case $subcommand:${operands[*]} in
        :) _agentsup_listed 's/^  ([a-z]+) .*/\1/p' --help ;;
        approve:* | deny:*) _agentsup_listed "$numbers" pending ;;
        rules:) _agentsup_offer forget ;;
        rules:forget) _agentsup_listed "$numbers" rules ;;
        check:) _agentsup_value kind ;;
        check:delete* | check:overwrite* | check:write*) _filedir ;;
        *:) [[ $help != *'[SESSION]'* ]] || _agentsup_sessions ;;
        esac
    fi
}

complete -F _agentsup agentsup
