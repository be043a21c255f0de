#!/bin/bash
# scancel ends no more than it is told to: a name is exact, the last of two filters counts, and an empty id is refused.
. "$CONFORMANCE_LIB"

names() { squeue -h -o %j "$@" | sort | xargs; }
for name in train Train; do submit -H -p cpu -J "$name" --wrap true >/dev/null; done
submit -H -p amd -J other --wrap true >/dev/null

echo "squeue -p cpu -p amd: $(names -p cpu -p amd)"
echo "squeue -n other -n TRAIN: $(names -n other -n TRAIN)"
echo "squeue --me -u daemon: $(names --me -u daemon)"
echo "squeue -u daemon --me: $(names -u daemon --me)"

says 'Invalid job id' scancel --me ''
scancel -n TRAIN
scancel -t PENDING -t RUNNING
scancel --me -u daemon
names
scancel -p cpu -p amd
settle 'Train train' names
scancel -n train
settle Train names
