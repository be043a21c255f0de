"""Holds what was asked, what the jobs themselves saw, and what the ledger says against each other. Pure."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

NO_TASK = "-"
UNFINISHED = ("PENDING", "RUNNING", "SUSPENDED", "COMPLETING")
# What a command may fail with while the machine is in trouble.
EXCUSES = re.compile("No space left on device|disk is full|disk I/O error|Too many open files|unable to open database")
IN_DOUBT = "may have been queued"


@dataclass
class Order:
    """One submission. Its tag is the job's name."""

    tag: str
    command: str = "sbatch"
    tasks: tuple = (NO_TASK,)
    gpus: int = 0
    exit_code: int = 0
    after: str | None = None
    # How the command ended. Below 0, it was killed.
    status: int | None = None
    errors: str = ""
    id: int | None = None
    cancelled: bool = False
    requeues: int = 0

    @property
    def accepted(self):
        return self.status == (0 if self.command == "sbatch" else self.exit_code)


@dataclass
class Record:
    """One run, as sacct --duplicates has it."""

    tag: str
    task: str
    run: int
    id: int
    named_id: int
    state: str
    exit_code: int = 0


@dataclass
class Evidence:
    orders: list
    records: list
    events: list  # (what, tag, task, run), in the order in which they happened
    lost_keepers: set = field(default_factory=set)  # (id, run)
    lost_clients: set = field(default_factory=set)  # tags
    leftovers: list = field(default_factory=list)


def check(evidence):
    """Everything that is wrong."""
    records, events = defaultdict(list), defaultdict(list)
    for record in evidence.records:
        records[record.tag].append(record)
    for at, (what, tag, task, run) in enumerate(evidence.events):
        events[tag].append((what, task, run, at))
    faults = [f"left behind: {thing}" for thing in evidence.leftovers]
    given = Counter(order.id for order in evidence.orders if order.id)
    faults += [f"id {job_id} was given out twice" for job_id, count in given.items() if count > 1]
    for order in evidence.orders:
        mine, seen = records[order.tag], events[order.tag]
        found = [*check_answer(order, mine, evidence), *check_runs(order, mine, seen)]
        found += check_outcomes(order, mine, seen, evidence)
        if order.after:
            found += check_order_of_runs(seen, events[order.after], records[order.after])
        faults += [f"{order.tag} ({order.command}, id {order.id}): {fault}" for fault in found]
    return faults


def check_answer(order, records, evidence):
    ids = {record.named_id for record in records}
    if len(ids) > 1:
        yield f"was queued twice, as {sorted(ids)}"
    if order.accepted:
        for task in set(order.tasks) - {record.task for record in records}:
            yield f"task {task} is lost"
        if order.id and ids - {order.id}:
            yield f"has another id in the ledger: {sorted(ids)}"
    elif order.tag not in evidence.lost_clients and not any(lost_keeper(one, evidence) for one in records):
        if not EXCUSES.search(order.errors):
            yield f"failed without cause, with status {order.status}: {order.errors.strip()}"
        elif records and order.command == "sbatch" and IN_DOUBT not in order.errors:
            yield f"was refused, yet queued: {order.errors.strip()}"


def check_runs(order, records, events):
    recorded = {(record.task, record.run) for record in records}
    for (what, task, run), count in Counter(event[:3] for event in events).items():
        if what == "clash":
            yield f"task {task} got a GPU that was still in use"
        if what == "start" and count > 1:
            yield f"task {task} ran {count} times"
        if what == "start" and (task, run) not in recorded:
            yield f"run {run} of task {task} is not in the ledger"
    if any(record.run > 0 for record in records) and not order.requeues:
        yield "was requeued unasked"


def check_outcomes(order, records, events, evidence):
    seen = Counter(event[:3] for event in events)
    last = {record.task: record for record in sorted(records, key=lambda record: record.run)}
    for task, record in last.items():
        has_ended = seen["end", task, record.run] > 0
        is_harmed = order.cancelled or order.tag in evidence.lost_clients or lost_keeper(record, evidence)
        is_spared = not is_harmed and (order.accepted or order.command == "sbatch")
        expected = ("FAILED" if order.exit_code else "COMPLETED", order.exit_code)
        if record.state in UNFINISHED:
            yield f"task {task} is still {record.state}"
        elif record.state == "COMPLETED" and not has_ended:
            yield f"task {task} is COMPLETED, but never reached its end"
        elif is_spared and (not has_ended or (record.state, record.exit_code) != expected):
            yield f"task {task} was not harmed, yet is {record.state} with {record.exit_code} (ended: {has_ended})"
        elif is_spared and seen["gpu", task, record.run] + seen["clash", task, record.run] != order.gpus:
            yield f"task {task} did not get its {order.gpus} GPUs"


def check_order_of_runs(events, earlier_events, earlier_records):
    # A job that is requeued after its end has freed its dependents already.
    if events and earlier_events and not any(record.run for record in earlier_records):
        if events[0][3] < earlier_events[-1][3]:
            yield "started before the job that it depends on had ended"


def lost_keeper(record, evidence):
    return (record.id, record.run) in evidence.lost_keepers
