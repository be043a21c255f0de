#!/bin/bash
# Quotes in --export protect a comma. They stay in the value, unless they are round the whole entry.
. "$CONFORMANCE_LIB"

for entry in "A='1,2'" "'A=1,2'" '"A=1,2"' 'A={"k":"v"}'; do
  batch -p cpu --export="ALL,$entry,B=3" --wrap 'vars A B'
  srun -Q -p cpu --export="ALL,$entry,B=3" vars A B
done
