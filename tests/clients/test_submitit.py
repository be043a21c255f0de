"""submitit finds Slurm by itself, and follows its jobs with sacct."""

import textwrap

PRELUDE = """
import os, time, submitit

executor = submitit.AutoExecutor(folder="logs")
assert executor.cluster == "slurm"
executor.update_parameters(timeout_min=5, slurm_partition="gpu")
"""


def run(box, sandbox, program):
    box.write("client.py", PRELUDE + textwrap.dedent(program))
    return sandbox("python client.py").splitlines()


def test_an_array(box, sandbox):
    assert run(box, sandbox, """
        def square(number):
            return number**2, submitit.JobEnvironment().array_task_id, len(os.environ["CUDA_VISIBLE_DEVICES"])

        executor.update_parameters(gpus_per_node=1, mem_gb=2, slurm_array_parallelism=2)
        for job in executor.map_array(square, [2, 3, 4]):
            print(job.job_id, *job.result())
    """) == ["1_0 4 0 1", "1_1 9 1 1", "1_2 16 2 1"]


def test_tasks_on_two_nodes(box, sandbox):
    assert run(box, sandbox, """
        def place():
            job = submitit.JobEnvironment()
            return f"{job.global_rank} of {job.num_tasks} is {job.local_rank} on {job.hostnames[job.node]}"

        executor.update_parameters(nodes=2, tasks_per_node=2, gpus_per_node=2)
        print(*executor.submit(place).results(), sep="\\n")
    """) == ["0 of 4 is 0 on gpu001", "1 of 4 is 1 on gpu001", "2 of 4 is 0 on gpu002", "3 of 4 is 1 on gpu002"]


def test_a_failure(box, sandbox):
    assert run(box, sandbox, """
        job = executor.submit(divmod, 1, 0)
        print("ZeroDivisionError" in str(job.exception()))
        while job.get_info(mode="force")["State"] in ("RUNNING", "COMPLETING"):
            time.sleep(0.1)
        print(job.state)
    """) == ["True", "FAILED"]


def test_a_timeout_is_checkpointed_and_requeued(box, sandbox):
    assert run(box, sandbox, """
        class Training(submitit.helpers.Checkpointable):
            epoch = 0

            def __call__(self):
                self.epoch += 1
                if self.epoch == 1:
                    time.sleep(1000)
                return self.epoch, os.environ["SLURM_RESTART_COUNT"]

        # The warning comes 15 seconds into the job's minute.
        executor.update_parameters(timeout_min=1, slurm_signal_delay_s=45)
        job = executor.submit(Training())
        print(*job.result())
        print("this job is timed-out" in job.stdout())
    """) == ["2 1", "True"]
