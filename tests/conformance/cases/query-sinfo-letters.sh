#!/bin/bash
# The less common letters of sinfo -o, with their headings.
. "$CONFORMANCE_LIB"

for letter in a A b B C d E F g h I l L M n p r s S w X Y Z z; do
  sinfo -p amd -o "%$letter" | paste -sd= | sed "s/^/%$letter /"
done
sinfo -p gpu,debug -o '[%9P][%.8R][%3N][%.5p]'
