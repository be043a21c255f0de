#!/bin/bash
# scancel --full reaches the batch shell and the steps; a step can be signalled alone.
. "$CONFORMANCE_LIB"

cat >listen.sh <<'END'
trap "echo $1 USR1 >>seen" USR1
trap "echo $1 USR2 >>seen" USR2
touch "$1.ready"
until [[ -e go ]]; do sleep 0.1 & wait $!; done
END
cat >job.sh <<'END'
#!/bin/bash
srun --overlap bash listen.sh first &
gate first.ready
srun --overlap bash listen.sh second &
. listen.sh shell
END
id=$(submit job.sh)
await test -e second.ready -a -e shell.ready
heard() { grep "$1" seen | sort -u | paste -sd,; }
scancel -s USR2 "$id.1"
settle 'second USR2' heard USR2
scancel --full -s 10 "$id"
settle 'first USR1,second USR1,shell USR1' heard USR1
heard USR2
