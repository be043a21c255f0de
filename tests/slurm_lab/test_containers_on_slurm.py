"""Containers on a real Slurm, which here has no pyxis."""

import subprocess

import pytest
from tenant import CHECKOUT, Tenant


@pytest.fixture(scope="module")
def user(slurm):
    with Tenant(slurm) as tenant:
        subprocess.run([CHECKOUT / "tests/container/make-images", tenant.folder / "images"], check=True)
        yield tenant


def test_launch_and_start_use_our_runtime(user):
    user.write(
        "job.sh",
        """#!/bin/bash -e
stoker launch --container-image=./images/a.sqsh sh -c 'echo $RANK $SLURMD_NODENAME $(cat /etc/image)'
srun stoker image start images/a.sqsh sh -c 'echo task $SLURM_PROCID'
""",
    )
    said = sorted(user.out("stoker run -N2 --gres=gpu:2 -t2 -e errors job.sh").splitlines())
    assert said == [*(f"{n} gpu00{1 + n // 2} one" for n in range(4)), "entered", "entered", "task 0", "task 1"]


def test_launch_leaves_the_container_to_pyxis_where_there_is_one(user):
    user.write(
        "site/srun",
        """#!/bin/bash
[[ $1 != --help ]] || exec echo '      --container-image=[USER@][REGISTRY#]IMAGE[:TAG]|PATH'
for word; do
  shift
  if [[ $word == --container-* ]]; then echo "$word" >>"$HOME/given"; else set -- "$@" "$word"; fi
done
PATH=${PATH#*:} exec srun "$@"
""",
    )
    user.write(
        "job.sh",
        "#!/bin/bash\nPATH=$PWD/site:$PATH stoker launch --container-image='r#a:1' --container-writable echo ran\n",
    )
    assert user.out("stoker run --gres=gpu:1 -t2 -e errors job.sh") == "ran"
    assert user.read("given").splitlines()[:2] == ["--container-image=r#a:1", "--container-writable"]
