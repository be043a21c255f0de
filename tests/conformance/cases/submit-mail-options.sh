#!/bin/bash
# --mail-type and --mail-user show in scontrol, and can be changed.
. "$CONFORMANCE_LIB"

for events in END BEGIN,END,FAIL fail,requeue ALL TIME_LIMIT_90,ARRAY_TASKS; do
  held 'MailUser MailType' --mail-user=me@example.org --mail-type="$events"
done
held MailType --mail-type=NONE
says 'Invalid --mail-type specification' sbatch --mail-type=SOMETIMES --wrap true
id=$(submit -H --wrap true)
try scontrol update JobId="$id" MailType=END MailUser=you@example.org
field "$id" MailUser MailType
