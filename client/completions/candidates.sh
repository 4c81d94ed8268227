#!/usr/bin/env bash
# Prints what may come next on a command line, as the program's own --help tells it.
# usage: candidates.sh PROGRAM [WORD..] WORD_BEING_TYPED
# A line is a word, a tab and its meaning. The line "/" says that a file's name fits.
program=$1
typed=${*: -1}
before=("${@:2:$#-2}")

# Prints a line for each entry of a help page: its kind, name, value and meaning. The command
# line's meanings follow two spaces or start the next line; the server's always do the latter.
entries() {
  "$program" "$@" --help 2>/dev/null | awk -v OFS='\037' '
    function flush(  count, i, names) {
      count = split(name, names, ",")
      for (i = 1; i <= count; ++i) print kind, names[i], value, meaning
      name = value = meaning = ""
    }
    /^   / { sub(/^ +/, ""); meaning = meaning (meaning == "" ? "" : " ") $0; next }
    { flush() }
    /^[^ ]/ { section = $1; next }
    section == "Usage:" && $2 ~ /^[a-z]/ { kind = "verb"; name = $2; next }
    /^  -/ || section == "Subcommands:" || section == "Positionals:" {
      kind = /^  -/ ? "option" : section == "Subcommands:" ? "command" : "positional"
      name = $1
      rest = substr($0, 3 + length(name))
      if (rest ~ /^ [^ ]/ && $2 !~ /^(Needs|Excludes):/) value = $2
      if (match(rest, /  +/) && substr(rest, RSTART) !~ /^  \(default /)
        meaning = substr(rest, RSTART + RLENGTH)
    }
    END { flush() }'
}

declare -A kinds values meanings
read_help() {
  kinds=() values=() meanings=()
  local kind name value meaning
  while IFS=$'\037' read -r kind name value meaning; do
    kinds[$name]=$kind values[$name]=$value meanings[$name]=$meaning
  done < <(entries "$@")
}

offer() {
  local name
  for name in "${!kinds[@]}"; do
    [[ ${kinds[$name]} != "$1" ]] || printf '%s\t%s\n' "$name" "${meanings[$name]}"
  done
}

# Choices are written a|b in place of the value, or open the meaning as "a (default), b or c".
offer_values() {
  local choices list='^[a-z][[:alnum:]/-]*((,| or|, or) [a-z][[:alnum:]/-]*)+([,;:.]|$)'
  if [[ ${values[$1]} == *'|'* ]]; then
    tr '|' '\n' <<<"${values[$1]}"
  elif choices=$(sed -E 's/ \([^)]*\)//g' <<<"${meanings[$1]}") && [[ $choices =~ $list ]]; then
    sed -E 's/[,;:.]$//; s/(, or|,| or) /\n/g' <<<"${BASH_REMATCH[0]}"
  elif [[ ${values[$1]} == FILE || ${values[$1]} == DIR || $1 =~ -(file|dir|cert|key|ca)$ ]]; then
    echo /
  fi
}

commands=()
option= # The one whose value comes next.
read_help
for word in "${before[@]}"; do
  if [[ $option || ! $word ]]; then
    option=
  elif [[ ${kinds[$word]} == command ]]; then
    commands+=("$word")
    read_help "${commands[@]}"
  elif [[ ${kinds[$word]} == option && ${values[$word]} ]]; then
    option=$word
  fi
done

if [[ $option ]]; then
  offer_values "$option"
elif [[ $typed == -*=* ]]; then
  offer_values "${typed%%=*}"
elif [[ $typed == -* ]]; then
  offer option
else
  offer command
  ((${#before[@]})) || offer verb
  if offer positional | grep -qE '^(FILE|IN|OUT|SOURCE)'; then echo /; fi
fi
