"""reportseff works out efficiencies from sacct."""

JOBS = """
    sbatch -Q --wait -p cpu -c2 --mem=1G -t1 --wrap "srun python -c 'import time
held = bytearray(256 << 20)
while time.process_time() < 2: pass'"
    sbatch -Q --wait -p cpu --array=1-2 --wrap 'exit $((SLURM_ARRAY_TASK_ID - 1))' || true
"""


def rows(output):
    header, *lines = (line.rstrip("|").split("|") for line in output.splitlines())
    return {line[0]: dict(zip(header, line, strict=True)) for line in lines}


def test_reports_a_users_jobs(sandbox):
    jobs = rows(sandbox(JOBS + "reportseff --parsable --user $(id -un)"))
    assert {name: job["State"] for name, job in jobs.items()} == {"1": "COMPLETED", "2_1": "COMPLETED", "2_2": "FAILED"}
    assert 0 < float(jobs["1"]["CPUEff"]) < 80  # one busy thread on two CPUs
    assert 25 <= float(jobs["1"]["MemEff"]) < 35
    assert float(jobs["1"]["TimeEff"]) >= 3


def test_finds_jobs_by_their_logs(sandbox):
    jobs = rows(sandbox("sbatch -Q --wait -p cpu --wrap true; reportseff --parsable --format=JobID,State,Partition"))
    assert list(jobs.values()) == [{"JobID": "slurm-1.out", "State": "COMPLETED", "Partition": "cpu"}]
