#!/bin/bash
# --input feeds the script, and --export-file sets its variables.
. "$CONFORMANCE_LIB"

printf 'one\ntwo\n' >input.txt
printf 'FIRST=a b\0SECOND=c,d\0' >variables
export OTHER=1
fed=$(submit -i input.txt -o fed --wrap 'read line; echo "script: $line"; srun cat')
filed=$(submit --export-file=variables -o filed --wrap "$PWD/.bin/vars FIRST SECOND OTHER")
silent=$(submit -o /dev/null -e errors --wrap 'echo out; echo err >&2')
finish "$fed" "$filed" "$silent"
cat fed filed errors
