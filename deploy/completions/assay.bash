# Completes assay and assay-gate from their own --help, so it is never out of date.
# shellcheck shell=bash
_assay() {
  local current=${COMP_WORDS[COMP_CWORD]} word help choices verbs=()
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word != -* ]] || break
    verbs+=("$word")
  done
  help=$("$1" "${verbs[@]}" --help 2>/dev/null)
  if [[ $current == -* ]]; then
    choices=$(grep -oE '^  -[-a-z,]+' <<<"$help" | grep -oE -- '--[-a-z]+')
  else
    choices=$(sed -n '/^Subcommands:/,/^$/s/^  \([a-z][-a-z]*\).*/\1/p' <<<"$help")
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}
complete -o default -F _assay assay assay-gate
