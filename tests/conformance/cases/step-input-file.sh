#!/bin/bash
# --input gives a file to every task. srun swallows a loop's input unless told not to.
. "$CONFORMANCE_LIB"

echo shared >input.txt
cat >inside.sh <<'END'
srun -l -i input.txt cat | sort
printf 'a\nb\n' | while read -r item; do srun -n 1 -i none echo "with none: $item"; done
printf 'a\nb\n' | while read -r item; do srun -n 1 sh -c "cat >/dev/null; echo without: $item"; done
END
salloc -n 2 -N 1 bash inside.sh
