# shellcheck shell=bash
# Completion for bash. It asks the stoker on PATH what may come next.
_stoker() {
  # bash breaks words at = and :, so those with no blank between them are joined again.
  local line=${COMP_LINE:0:COMP_POINT} words=() piece
  for piece in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    [[ ${#words[@]} -gt 0 && $line != [[:space:]]* ]] || words+=("")
    line=${line#"${line%%[![:space:]]*}"}
    words[${#words[@]} - 1]+=${line:0:${#piece}}
    line=${line:${#piece}}
  done

  local begun=${words[${#words[@]} - 1]} kind word
  COMPREPLY=()
  {
    read -r kind
    while IFS=$'\t' read -r word _; do COMPREPLY+=("${word:${#begun}-${#2}}"); done
  } <<<"$(command stoker completion --offer -- "${words[@]}" 2>/dev/null)"
  [[ $kind != programs || $2 != */* ]] || kind=files
  case $kind in
    words) [[ ${COMPREPLY[0]-} != *[=/] ]] || compopt -o nospace ;;
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    programs) mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
  esac
}

complete -F _stoker @NAMES@
