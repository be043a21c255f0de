#!/bin/bash
# The factors that do not change with time, and the order that they give.
. "${0%/*}/lib.sh"

account ranked
qos top ranked Priority=1000
qos half ranked Priority=500
runs -A ranked -p cpu -c 32
plain=$(submit -A ranked -p cpu -c 32 --wrap 'echo plain >>order')
half=$(submit -A ranked -p cpu -c 32 -q half --wrap 'echo half >>order')
top=$(submit -A ranked -p cpu -c 32 -q top --wrap 'echo top >>order')
nice=$(submit -A ranked -p cpu -c 32 -q top --nice=1500 --wrap 'echo nice >>order')
for job in "$plain" "$half" "$top" "$nice"; do sprio -h -j "$job" -o '%r %J %P %Q %N'; done
sprio -h -j "$half" -o '%j %p %q'
sprio -w
sprio -w -l
sprio -j "$half" | head -1
sprio -n -j "$half" | head -1
touch go
finish "$plain" "$half" "$top" "$nice"
cat order
