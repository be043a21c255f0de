#!/bin/bash
# sbcast copies a file to the job's nodes, and overwrites only with --force.
. "$CONFORMANCE_LIB"

echo first >source
chmod 750 source
touch -d '2020-02-03 04:05:06' source
cat >inside.sh <<'END'
sbcast source "$PWD/copy"; echo "exit $?: $(cat copy)"
sbcast --preserve source "$PWD/preserved"; stat -c '%a %y' preserved | cut -c1-23
echo second >source
sbcast source "$PWD/copy" || echo "refused: $(cat copy)"
sbcast -f source "$PWD/copy"; echo "exit $?: $(cat copy)"
sbcast missing "$PWD/other" || echo "refused: no source"
END
salloc -p cpu bash inside.sh
id=$(submit -p cpu --wrap 'touch ready; gate')
await test -e ready
try sbcast --jobid="$id" source "$PWD/outside"
cat outside
sbcast source "$PWD/nowhere"
echo "outside a job: exit $?"
