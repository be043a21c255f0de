#!/bin/bash
# A job with --begin starts by itself, and no sooner.
. "$CONFORMANCE_LIB"

begin=$(($(date +%s) + 2))
batch --begin="$(date -d @$begin +%FT%T)" --wrap 'date +%s >started'
check 'it waited' "$(<started)" -ge "$begin"
check 'sacct shows when it became eligible' "$(SLURM_TIME_FORMAT=%s acct "$job" Eligible -X)" = "$begin"
