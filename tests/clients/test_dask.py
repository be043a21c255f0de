"""dask-jobqueue submits its workers, and cancels them."""

CLIENT = """
import gc, os, time
from dask.distributed import Client
from dask_jobqueue import SLURMCluster

if __name__ == "__main__":
    with SLURMCluster(queue="cpu", cores=1, memory="2GB", walltime="00:05:00", log_directory="logs", nanny=False,
                      scheduler_options={"host": "127.0.0.1", "dashboard_address": None},
                      worker_extra_args=["--host=127.0.0.1", "--no-dashboard"]) as cluster, Client(cluster) as client:
        cluster.scale(jobs=2)
        client.wait_for_workers(2, timeout=100)
        print(*sorted(client.run(os.getenv, "SLURM_JOB_ID").values()))
        print(client.submit(sum, client.map(pow, range(10), [2] * 10)).result())
        # dask-jobqueue never marks a job closed, and dask, as it closes, asserts that of any not yet collected.
        cluster.scale(0)
        while cluster.workers:
            time.sleep(0.1)
        gc.collect()
"""


def test_workers_come_compute_and_go(box, sandbox):
    box.write("client.py", CLIENT)
    assert sandbox("""
        python client.py
        while [ -n "$(squeue --noheader)" ]; do sleep 0.1; done
        sacct -nXP -o JobName,Partition,NCPUS,Timelimit
    """).splitlines() == ["1 2", "285", *["dask-worker|cpu|1|00:05:00"] * 2]
