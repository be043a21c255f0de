#!/bin/bash
# Memory is booked: a job waits for it although CPUs are free, and --mem=0 takes all.
. "$CONFORMANCE_LIB"

most=$(submit -p cpu --mem=200G --wrap 'gate most')
started "$most"
all=$(submit -p cpu --mem=0 --wrap gate)
settle 'PENDING Resources' why "$all"
scontrol show node cpu001 | pick CPUAlloc AllocMem
touch most
started "$all"
scontrol show node cpu001 | pick CPUAlloc AllocMem
