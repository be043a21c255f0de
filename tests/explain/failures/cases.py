"""Jobs that really fail, for the sandbox and for real Slurm. They start in a copy of this folder."""

from typing import Any, NamedTuple


class Case(NamedTuple):
    script: str
    signature: str
    evidence: str
    node: str | None = None
    rank: int | None = None
    faulty_line: int | None = None

    def check(self, answer: dict[str, Any]) -> None:
        assert answer["signature"] == self.signature, answer
        with open(answer["file"], newline="\n") as log:
            assert self.evidence in log.readlines()[answer["line"] - 1], answer
        assert self.node in (None, answer["node"]) and self.rank in (None, answer["rank"]), answer
        assert not self.faulty_line or answer["fix"].startswith(f"At job.sh:{self.faulty_line}: "), answer


def script(options: str, body: str) -> str:
    return f"#!/bin/bash\n#SBATCH {options}\n. ./meet.sh\n{body}\n"


STATIC = "--master-addr=$MASTER_ADDR --master-port=$MASTER_PORT"
CASES = {
    # The closing echo has it reported COMPLETED.
    "exception": Case(
        script(
            "-N2 --ntasks-per-node=1",
            f"srun bash -c 'torchrun --nnodes=2 --node-rank=$SLURM_NODEID {STATIC} ranks.py'\necho Done",
        ),
        "exception",
        "KeyError: 'label'",
        node="gpu002",
        rank=1,
    ),
    "port": Case(
        script("-N1 --ntasks-per-node=2", f"srun -K torchrun --nnodes=2 --nproc-per-node=2 {STATIC} ranks.py"),
        "port-in-use",
        "already in use",
        faulty_line=4,
    ),
    "peer": Case(script("-N2", "RANK=0 WORLD_SIZE=2 PATIENCE_S=1 python3 ranks.py"), "rendezvous", "1/2 clients"),
    "rlimit": Case(
        script("-N1", "ulimit -v 500000; python3 -c 'bytearray(1 << 30)'"), "allocation", "MemoryError", "gpu001"
    ),
    "module": Case(script("-N2", "srun python3 -c 'import nonesuch'"), "python-module", "No module named"),
}
