"""The users: a seeded mix of jobs, and what they do to them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from checker import Order

JOB = Path(__file__).with_name("job.sh").resolve()
USERS = 12
# Enough for the queue never to run dry, and few enough for faults to meet submissions to the end.
MOST_WAITING = 60


class Workload:
    def __init__(self, world, random, jobs):
        self.world = world
        self.orders = []
        self.plans = []
        self.queue_is_long = threading.Event()
        while (left := jobs - sum(len(order.tasks) for order in self.orders)) > 0:
            self.plan(random, left)

    def plan(self, random, most_tasks):
        order = Order(f"t{len(self.orders)}", random.choices(["sbatch", "srun", "salloc"], [86, 11, 3])[0])
        order.gpus = random.choice([0, 0, 1, 1, 1, 2, 4])
        order.exit_code = random.choice([0, 0, 0, 7])
        flags = ["-J", order.tag, "-N1", "--mem=1", *([f"--gres=gpu:{order.gpus}"] if order.gpus else [])]
        kind = random.choice(["plain", "plain", "daemon", "chatty"])
        after, afterthought = None, None
        if order.command == "sbatch":
            kind = random.choices(["plain", "steps", "daemon"], [75, 15, 10])[0]
            flags += ["--parsable", "-o", "logs/%x.%a", "--open-mode=append", "-n2" if kind == "steps" else "-n1"]
            if random.random() < 0.12:
                order.tasks = tuple(map(str, range(min(random.randint(2, 20), most_tasks))))
                flags.append(f"--array=0-{order.tasks[-1]}{random.choice(['', '%3'])}")
            if self.orders and random.random() < 0.15:
                after = random.choice(self.orders[-40:])
            afterthought = random.choices([None, "cancel", "requeue", "hold"], [82, 7, 8, 3])[0]
        seconds = 0.6 if afterthought else random.choice([0, 0, 0, 0.05, 0.2])
        through = ["srun"] if order.command == "salloc" else []
        script = [*through, JOB, kind, seconds, order.exit_code]
        self.orders.append(order)
        self.plans.append((order, flags, script, after, afterthought, random.random()))

    def carry_out(self):
        with ThreadPoolExecutor(USERS) as users:
            turns = [users.submit(self.submit, *plan) for plan in self.plans]
            while not all(turn.done() for turn in turns):
                is_long = self.world.run("squeue", "-hr", "-tPD", "-o%i").stdout.count("\n") > MOST_WAITING
                self.queue_is_long.set() if is_long else self.queue_is_long.clear()
                time.sleep(0.3)
        for turn in turns:
            turn.result()

    def submit(self, order, flags, script, after, afterthought, pause):
        while self.queue_is_long.is_set():
            time.sleep(0.1)
        if after and after.id:
            order.after = after.tag
            flags = [*flags, f"--dependency=afterany:{after.id}"]
        client = self.world.start(order.command, *flags, *script, tag=order.tag)
        if "chatty" in script:
            time.sleep(pause)  # with its pipe full
        output, order.errors = client.communicate()
        order.status = client.returncode
        if not order.accepted:
            time.sleep(0.3)  # or a full disk would use up the plan
        elif order.command == "sbatch":
            order.id = int(output)
            if afterthought:
                time.sleep(pause)
                self.think_again(order, afterthought)

    def think_again(self, order, action):
        if action == "cancel":
            order.cancelled = True
            self.world.run("scancel", order.id)
        elif action == "requeue":
            order.requeues += 1
            self.world.run("scontrol", "requeue", order.id)
        else:
            self.world.run("scontrol", "hold", order.id)
            while (done := self.world.run("scontrol", "release", order.id)).returncode:
                if "already finished" in done.stderr or "Invalid job id" in done.stderr:
                    break
                time.sleep(0.1)
