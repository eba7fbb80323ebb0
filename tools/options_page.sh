#!/usr/bin/env bash
# Prints docs/options.md from the program's own help.
#   usage: ./dev run tools/options_page.sh > docs/options.md
set -euo pipefail
cat <<'INTRO'
# Options

This page is the program's own `--help`, written by `tools/options_page.sh`. In a recipe, each option is a key without the
dashes, in its command's table.
INTRO
for command in $(convoy --help | sed -n '/^Commands:/,$s/^  \([a-z]\+\) .*/\1/p'); do
  # shellcheck disable=SC2016 # the backquotes are Markdown's
  printf '\n## %s\n\n```text\n%s\n```\n' "$command" "$(convoy "$command" --help | sed 's/ *$//' | cat -s)"
done
