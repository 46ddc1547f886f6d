# fish completion for agentsup. Options and subcommands come from --help.

function __agentsup_run
    set -l program (commandline -opc)[1]
    set program (string replace -r '^~/' $HOME/ -- $program)
    command -q $program; and command $program $argv 2>/dev/null
end

function __agentsup_ids -a subcommand
    __agentsup_run $subcommand | string replace -rf '^ {0,4}(\d+)  ' '$1\t'
end

function __agentsup_sessions -a token
    set -l ids (__agentsup_run sessions | string replace -r ' +' '\t' | string replace -ra '  +' '  ')[2..]
    test -n "$token"; or test (count $ids) -le 20; or set ids $ids[-20..]
    printf '%s\n' last\t"this project's latest" $ids
end

function __agentsup_value -a option token
    switch $option
        case --workspace
            __fish_complete_directories "$token"
        case --ro --rw --policy
            __fish_complete_path "$token"
        case --env
            set --names --export
        case --by --ancestor
            complete -C "$token"
        case --profile
            set -l config $XDG_CONFIG_HOME ~/.config
            set -l own $config[1]/agentsup/profiles/*.policy
            printf '%s\n' aider amp claude codex copilot crush gemini opencode pi qwen none
            string replace -r '.*/(.*)\.policy$' '$1' -- $own
        case --on-ask
            printf '%s\n' deny wait
        case kind
            printf '%s\n' delete overwrite write exec connect fetch push sign request
        case --kind
            printf '%s\n' delete overwrite write exec connect fetch push sign request grant
        case --verdict
            printf '%s\n' allow deny withdrawn
        case --remember
            printf '%s\n' session project global
        case --since
            printf '%s\n' today yesterday
        case --if
            printf '%s\n' new folder empty executable own young backup unversioned ignored unsaved saved tool rewritten forced login tightened
    end
end

function __agentsup_complete
    set -l words (commandline -opc)[2..]
    set -l token (commandline -ct)
    set -l first (count $words)
    set -l subcommand (string match -rv '^-' -- $words[1])
    set -q subcommand[1]; and set -e words[1]
    set -l help (__agentsup_run $subcommand --help)
    set -l valued (string replace -rf '^  (--[a-z-]+) \S.*' '$1' -- $help)
    set -l operands

    while set -q words[1]
        set -l word $words[1]
        set -e words[1]
        switch "$subcommand:$word"
            case :-- shell:-- check:exec
                complete -C (string join ' ' -- (string escape -- $words) "$token")
                return
            case diff:-- show:-- undo:--
                __fish_complete_path "$token"
                return
            case '*:-*'
                contains -- $word $valued; or continue
                if not set -q words[1]
                    __agentsup_value $word "$token"
                    return
                end
                set -e words[1]
            case '*'
                set -a operands $word
        end
    end

    if set -l parts (string match -r '^(--[a-z-]+)=(.*)' -- "$token")
        printf '%s\n' $parts[2]=(__agentsup_value $parts[2] "$parts[3]")
    else if string match -q -- '-*' "$token"; or test -z "$subcommand" -a $first -gt 0
        string replace -rf '^  (--[a-z-]+)(?:\[=\w+]| \S+)? +' '$1\t' -- $help
        contains -- "$subcommand" '' diff show undo shell; and printf '%s\n' --
        test -n "$subcommand"; and printf '%s\n' --help\t'show the options'
    else
        switch "$subcommand:$operands"
            case :
                string replace -rf '^  ([a-z]+) .*  ' '$1\t' -- $help
            case 'approve:*' 'deny:*'
                __agentsup_ids pending
            case rules:
                echo forget
            case rules:forget
                __agentsup_ids rules
            case check:
                __agentsup_value kind
            case 'check:delete*' 'check:overwrite*' 'check:write*'
                __fish_complete_path "$token"
            case '*:'
                string match -q '*[SESSION]*' -- "$help"; and __agentsup_sessions "$token"
        end
    end
end

complete -c agentsup -f -a '(__agentsup_complete)'
