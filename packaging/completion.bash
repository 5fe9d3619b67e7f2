# Completion for bash. It asks the program, so it knows every loaded plugin.
# In zsh, run `autoload -U bashcompinit && bashcompinit` before sourcing it.

_plenor() {
  local program=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
  local candidates=
  if ((COMP_CWORD == 1)) || [[ $before == help ]]; then
    candidates=$("$program" help | sed -n 's/^  plenor \([a-z][a-z]*\) .*/\1/p'
      "$program" list | sed -n 's/^  \([A-Za-z0-9_]*\.[A-Za-z0-9_.]*\).*/\1/p')
  elif [[ $word == -* || $before == --* ]]; then
    local flags
    flags=$("$program" help "${COMP_WORDS[1]}" 2>/dev/null; "$program" help options)
    if [[ $word == -* ]]; then
      candidates=$(sed -n 's/^  \(--[a-z0-9-]*\).*/\1/p' <<<"$flags")
    elif [[ $before =~ ^[a-z0-9-]+$ ]]; then
      candidates=$(sed -n "s/^  $before \([a-z0-9-]*|[a-z0-9|-]*\).*/\1/p" <<<"$flags" | tr '|' ' ')
    fi
  fi
  # shellcheck disable=SC2207
  COMPREPLY=($(compgen -W "$candidates" -- "$word"))
}

complete -o default -F _plenor plenor
