#!/bin/bash
# A job inherits the umask and resource limits of its submitter.
. "$CONFORMANCE_LIB"

umask 027
ulimit -Sn 777
ulimit -Ss 4096
batch --wrap 'umask; ulimit -n; ulimit -s; srun sh -c "umask; ulimit -n"'
srun sh -c 'umask; ulimit -n'
