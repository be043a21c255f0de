# Completion for fish. It asks the stoker on PATH what may come next.
function __stoker_offers
    set -l begun (commandline -ct)
    set -l answer (command stoker completion --offer -- (commandline -opc) "$begun" 2>/dev/null)
    switch "$answer[1]"
        case words
            string join \n -- $answer[2..]
        case files
            # fish offers files to a command that it does not know.
            complete -C "__stoker_unknown $begun"
        case folders
            complete -C "__stoker_unknown $begun" | string match -r '.*/$'
        case programs
            complete -C "$begun"
    end
end

for name in @NAMES@
    complete -c $name -e
    complete -c $name -f -a '(__stoker_offers)'
end
