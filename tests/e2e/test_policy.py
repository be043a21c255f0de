"""Accounts, limits and fair share, through the commands. The rules themselves are in tests/engine and conformance."""

import json

import pytest
from harness import until
from server import people, server  # noqa: F401

GATE = "--wrap 'until [ -e go ]; do sleep 0.05; done'"


def manage(box, *commands):
    for command in commands:
        box.sh(f"stoker sacctmgr -i {command}")


def reason(box, job):
    return box.out(f"squeue -h -t all -j {job} -o '%T %r'")


def usage(box, account):
    return int(box.out(f"stoker sshare -nP -A {account} -o RawUsage").split()[0])


@pytest.fixture
def funded(box):
    manage(box, "add account lab GrpTRESMins=billing=100 MaxJobs=1")
    manage(box, "add user $(id -un) account=lab defaultaccount=lab")
    return box


def test_an_engine_without_accounts_lists_none_and_takes_any_name(box):
    assert box.out("stoker sacctmgr -n show user; stoker sacctmgr -n show assoc; stoker sshare -an") == ""
    assert box.out("srun -A any -q any printenv SLURM_JOB_ACCOUNT") == "any"


def test_a_change_is_confirmed_first(box):
    assert "Changes Discarded" in box.out("stoker sacctmgr add account no", input="n\n")
    assert "Changes Discarded" in box.out("stoker sacctmgr add account silent")
    assert "readonly" in box.sh("stoker sacctmgr -ri add account read", check=False).stderr
    box.sh("stoker sacctmgr add account yes", input="y\n")
    assert box.out("stoker sacctmgr -nP show account format=account").split() == ["root", "yes"]


def test_changes_at_the_same_time_are_all_kept(box):
    box.sh("squeue; seq 12 | xargs -P 12 -I{} stoker sacctmgr -i add account a{}")
    assert len(box.out("stoker sacctmgr -nP show account").splitlines()) == 13


def test_a_limit_without_enforcement_draws_a_warning(lab):
    assert "AccountingStorageEnforce" in lab.sh("stoker sacctmgr -i add qos few MaxJobsPU=1").stderr


def test_a_twin_shows_its_qos_and_refuses_changes(lab):
    lab.write("home/site.conf", "QOS=short MaxWall=30\n")
    assert lab.out("stoker sacctmgr -nP show qos format=name,maxwall").split() == ["normal|", "short|00:30:00"]
    assert "site.conf" in lab.sh("stoker sacctmgr -i add account a", check=False).stderr


def test_accounts_limits_and_usage_outlive_a_killed_engine(funded):
    first = funded.submit(f"-t 10 {GATE}")
    second = funded.submit("-t 10 --wrap true")
    before = until(lambda: usage(funded, "lab"), "a second of usage")
    funded.kill_engine()
    assert usage(funded, "lab") >= before
    assert reason(funded, second) == "PENDING AssocMaxJobsLimit"
    funded.write("go", "")
    assert [funded.finish(job)["state"] for job in (first, second)] == ["COMPLETED"] * 2
    funded.kill_engine()
    assert usage(funded, "lab") >= before


def test_why_names_the_limit_and_who_takes_it_up(funded):
    first = funded.submit(f"-t 60 {GATE}")
    told = funded.sh(f"stoker why {funded.submit('-t 10 --wrap true')}", check=False).stdout
    told = " ".join(told.split())
    assert "The job waits" in told and "may run 1 job at once" in told and f"Job {first} of" in told
    manage(funded, "modify account lab set MaxJobs=-1")
    for options, verdict, detail in [
        ("-t 50", "The job waits", "it could use 50 billing minutes"),
        ("-t 101", "never start", "of 100 billing minutes left"),
        ("", "never start", "it has no --time"),
    ]:
        job = funded.submit(f"{options} --wrap true")
        told = " ".join(funded.sh(f"stoker why {job}", check=False).stdout.split())
        assert verdict in told and "AssocGrpBillingMinutes" in told and detail in told.lower()


def test_why_offers_no_change_that_another_limit_would_hold(funded):
    manage(funded, "modify account lab set MaxWall=30")
    job = funded.submit("-t 40 --wrap true")
    assert "With --time=00:30:00 it would start now" in funded.out(f"stoker why {job}", check=False)
    funded.submit(f"-t 10 {GATE}")
    assert "it would start" not in " ".join(funded.out(f"stoker why {job}", check=False).split())


@pytest.mark.parametrize(("flags", "verdict"), [("", "The job waits"), ("Flags=NoDecay", "never start")])
def test_why_knows_whether_a_spent_budget_refills(box, flags, verdict):
    manage(box, f"add qos grant GrpTRESMins=billing=10 {flags}")
    box.sh("srun -q grant -t 1 sleep 0.1")
    job = box.submit("-q grant -t 10 --wrap true")
    until(lambda: box.out("squeue -ho %A") == str(job))
    told = " ".join(box.sh(f"stoker why {job}", check=False).stdout.split())
    assert verdict in told and "QOSGrpBillingMinutes" in told and ("refills" in told) == (not flags)


def test_waiting_jobs_follow_their_owner_into_a_first_account(server):  # noqa: F811
    ann = server.start().ann
    running = ann.submit(f"--exclusive {GATE}")
    waiting = ann.submit("--wrap true")
    manage(server.root, "add qos grant", "add account lab QOS=grant", f"add user {ann.name} account=lab")
    assert ann.out(f"squeue -h -j {waiting} -o '%a %q %r'") == "lab grant Resources"
    assert server.bo.out(f"stoker why {running}", check=False).count("Its log could not be had") == 1
    ann.sh(f"scontrol requeue {running}")
    ann.write("go", "")
    assert [ann.finish(job)["state"] for job in (waiting, running)] == ["COMPLETED"] * 2


def test_report_shows_what_is_left_of_the_budget(funded):
    job = funded.submit("-t 10 --wrap true")
    funded.finish(job)
    left = "account lab has 100 of 100 billing minutes left"
    assert left in funded.out(f"stoker report {job}")
    assert left in funded.out("stoker report --since 1h")
    [budget] = json.loads(funded.out(f"stoker report --json {job}"))["jobs"][0]["budgets"]
    assert budget == {
        "owner": "account lab",
        "tres": "billing",
        "limit_minutes": 100,
        "used_minutes": 0,
        "left_minutes": 100,
        "booked_minutes": 0,
    }


def test_a_shared_engine_is_fair_with_no_settings(server):  # noqa: F811
    ann, bo = server.start().ann, server.bo
    ann.submit(f"--exclusive {GATE}")
    flood = ann.submit("--exclusive --array=1-10000 --wrap 'sleep 600'")
    late = bo.submit("--exclusive --wrap true")
    assert dict(row.split() for row in bo.out("stoker sprio -h -o '%i %F'").splitlines()) == {
        str(flood): "50000",
        str(late): "100000",
    }
    assert f"{ann.name}|0.500000" in bo.out("stoker sshare -anP -o User,FairShare")
    assert "fair-share factor is 0.50" in " ".join(ann.sh(f"stoker why {flood}", check=False).stdout.split())
    ann.write("go", "")
    assert bo.finish(late)["state"] == "COMPLETED"


def test_only_those_with_an_admin_level_change_accounts(server):  # noqa: F811
    ann, bo, cy = server.start().users
    assert "denied" in ann.sh("stoker sacctmgr -i add account mine", check=False).stderr
    manage(server.root, "add account lab", f"add user {ann.name} account=lab AdminLevel=Operator")
    manage(ann, f"add user {bo.name} account=lab")
    assert "denied" in ann.sh(f"stoker sacctmgr -i modify user {ann.name} set AdminLevel=Admin", check=False).stderr
    assert "denied" in ann.sh("stoker sacctmgr -i modify qos normal set RawUsage=0", check=False).stderr
    manage(ann, "modify account lab set RawUsage=0")
    assert "Invalid account" in cy.sh("sbatch -A lab --wrap true", check=False).stderr
    job = bo.submit("-H --wrap true")
    assert "denied" in ann.sh(f"scancel {job}", check=False).stderr
    manage(server.root, f"modify user {ann.name} set AdminLevel=Admin")
    ann.sh(f"scontrol hold {job}")
    assert reason(bo, job) == "PENDING JobHeldAdmin"
    assert "denied" in bo.sh(f"scontrol release {job}", check=False).stderr
    ann.sh(f"scontrol uhold {job}")
    bo.sh(f"scontrol hold {job}")
    assert reason(bo, job) == "PENDING JobHeldUser"
    ann.sh(f"scancel {job}")
    assert bo.finish(job)["state"] == "CANCELLED"
