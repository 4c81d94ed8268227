# shellcheck shell=bash
# Completes orrery and orrery-server in bash.

_orrery_candidates=$(dirname "$(realpath "${BASH_SOURCE[0]}")")/candidates.sh

_orrery() {
  # COMP_WORDS is also split at = and :, which would hide where a value ends.
  local line=${COMP_LINE:0:COMP_POINT} words word
  # shellcheck disable=SC2162 # A backslash joins words.
  read -a words <<<"$line"
  [[ $line != *[[:space:]] ]] || words+=("")
  local typed=${words[-1]}
  [[ $typed != -*=* ]] || typed=${typed#*=}
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    if [[ $word == / ]]; then
      compopt -o default
    elif [[ $word == "$typed"* ]]; then
      COMPREPLY+=("$word")
    fi
  done < <("$_orrery_candidates" "${1/#\~\//$HOME/}" "${words[@]:1}")
}

complete -F _orrery orrery orrery-server
