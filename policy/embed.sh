#!/bin/sh
# Usage: embed.sh SOURCE-FOLDER policy/FILE...
# Prints the C table that policy/texts.h declares.
set -eu
cd "$1"
shift

echo '#include "policy/texts.h"'
index=0
for file; do
    bytes=$(od -An -v -to1 "$file")
    echo "static const char text${index}[] = \"\""
    printf '%s\n' "$bytes" | sed -e 's/  */\\/g' -e 's/\\$//' -e 's/.*/    "&"/'
    echo ';'
    index=$((index + 1))
done

echo 'const struct policy_text policy_texts[] = {'
index=0
for file; do
    echo "    {\"${file#policy/}\", text$index, sizeof text$index - 1},"
    index=$((index + 1))
done
echo '    {NULL, NULL, 0},'
echo '};'
