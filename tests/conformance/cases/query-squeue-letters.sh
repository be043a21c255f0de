#!/bin/bash
# The less common letters of squeue -o, with their headings.
. "$CONFORMANCE_LIB"

id=$(submit -H -J letters -N 2 -n 4 -c 2 -t 90 --mem-per-cpu=500 -C nvidia --nice=7 -w gpu001 -x cpu001 --wrap true)
for letter in B c C d E f H I J K l L m M n N O R v W x X y Y z; do
  squeue -j "$id" -o "%$letter" | paste -sd= | sed "s/^/%$letter /"
done
check 'owner' "$(squeue -h -j "$id" -o '%U %g %G')" = "$(id -u) $(id -gn) $(id -g)"
squeue -j "$id" -o '%A %F %U %g %G %o %p %Q %q %w %V %S %e %Z' | head -n 1
