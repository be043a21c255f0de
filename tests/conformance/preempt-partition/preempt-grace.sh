#!/bin/bash
# When the grace time begins, the tasks get SIGTERM and the job runs on. When it ends, so does the batch shell.
. "$CONFORMANCE_LIB"

cat >job.sh <<'END'
#!/bin/bash
trap 'echo batch >>signals; exit' TERM
srun bash -c 'trap "echo task >>signals; exit" TERM; touch up; while :; do sleep 0.1; done'
while :; do sleep 0.1; done
END
victim=$(submit -p kind --gres=gpu:4 job.sh)
await test -e up
winner=$(submit -w gpu001 --gres=gpu:4 --wrap 'echo winner >>signals')
settle task cat signals
state "$victim"
why "$winner"
check 'it has a PreemptTime' "$(field "$victim" PreemptTime | mask)" = PreemptTime=DATE
finish "$winner"
cat signals
acct "$victim" State -X
