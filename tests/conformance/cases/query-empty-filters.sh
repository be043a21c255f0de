#!/bin/bash
# A filter that names nothing, as an unset variable makes, matches no job: none is listed, and none cancelled.
. "$CONFORMANCE_LIB"

name=spared$$
id=$(submit -J "$name" -p cpu --wrap gate)
started "$id"
await prints "$name" sacct -nPX -j "$id" -o JobName
for nothing in '' ','; do
  for option in -j -u -t -p -n -A -w -q -R -L -s; do
    echo "squeue $option '$nothing': $(squeue -h "$option" "$nothing" | wc -l)"
  done
  for option in -A -r -q -N --name; do
    echo "sacct $option '$nothing': $(sacct -nPX "$option" "$nothing" -o JobName | grep -cx "$name")"
  done
  echo "sinfo -p '$nothing': $(sinfo -h -p "$nothing" | wc -l)"
  for option in -p -A -q -w -R; do
    scancel -n "$name" "$option" "$nothing"
    scancel "$option" "$nothing" "$id"
    echo "scancel $option '$nothing': $(state "$id")"
  done
done
echo "without a filter: $(squeue -h | wc -l) $(sacct -nPX -o JobName | grep -cx "$name")"
