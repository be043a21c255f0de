#compdef @NAMES@
# Completion for zsh. It asks the stoker on PATH what may come next.
_stoker() {
  local -a answer whole unfinished
  local line word
  answer=("${(@f)$(command stoker completion --offer -- "${(@Q)words[1,CURRENT-1]}" "$PREFIX" 2>/dev/null)}")
  [[ $answer[1] == words || $PREFIX != --*=* ]] || compset -P 1 '*='
  case $answer[1] in
    files) _files ;;
    folders) _files -/ ;;
    programs) _command_names -e ;;
    words)
      for line in "${(@)answer[2,-1]}"; do
        word=${line%%$'\t'*}
        line=${word//:/\\:}${${line#*$'\t'}:+:${line#*$'\t'}}
        if [[ $word == *[=/] ]]; then unfinished+=("$line"); else whole+=("$line"); fi
      done
      _describe stoker whole -- unfinished -S ''
      ;;
  esac
}

# From a folder of fpath this file is the function's first call; through eval it is not.
if [[ $funcstack[1] == _stoker ]]; then _stoker "$@"; else compdef _stoker @NAMES@; fi
