"""`stoker web` on the embedded engine, in Chromium and over plain HTTP."""

import json
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from harness import PATIENCE_S, until
from portal import AS_SHOWN, HOSTILE, Portal, Tab, text_of
from test_gpu_box import Rig, outsider

AWAIT = 'await() { for _ in $(seq 2400); do [ -e "$1" ] && return; sleep 0.05; done; exit 99; }'
PAGES = ["/", "/queue", "/history", "/usage", "/jobs/1"]
EVERYTHING = [*PAGES, "/jobs/1/log", "/jobs/1/report", "/metrics", "/portal.js", "/portal.css", "/portal.svg", "/x"]


@pytest.fixture(scope="module")
def tab():
    with Tab() as tab:
        yield tab


@pytest.fixture
def portal(lab):
    with Portal(lab) as portal:
        yield portal


def submit(box, body, options="", **more):
    box.write("job.sh", f"#!/bin/bash\n{AWAIT}\n{body}\n")
    return box.submit(f"{options} job.sh", **more)


def state(box, job):
    found = box.job(job)
    return found["reason"] if found["state"] == "PENDING" else found["state"]


def test_the_sandbox_from_nodes_to_a_failed_job(box, tab):
    box.write(
        "job.sh", f"#!/bin/bash\n{AWAIT}\necho first; await more; echo second; await end; python3 -c 'import nil'"
    )
    box.write(
        "inside", "#!/bin/sh\nsbatch -J train -N2 --gpus-per-node=3 job.sh >&2\nexec stoker web --json --port=0\n"
    )
    with Portal(box, command=f"stoker sandbox --cluster {box.tree}/tests/lab-cluster -- ./inside") as portal:
        tab.open(portal.url)
        tab.expect("Free GPUs 10 of 16")
        assert tab.text("#gpu-types [data-key=a100]") == "a100 virtual 2 6 unknown – now debug, gpu"
        assert re.match(r"gpu002 mixed powered on .* a100 3 / 4 .* 1 train", tab.text(".node[data-key=gpu002]"))
        assert [tab.count(f".squares .{tone}") for tone in ("used", "free")] == [6, 10]

        tab.follow(".node[data-key=gpu002] a")
        tab.expect("^first$", ".lines")
        box.write("more", "")
        tab.expect("^first second$", ".lines")
        assert tab.text("h1") == "Job 1 (train) RUNNING"
        box.write("end", "")
        tab.expect("FAILED", "h1")
        tab.expect(r"lacks a Python module.*slurm-1\.out:\d ModuleNotFoundError", "#diagnosis")
        tab.expect("^first second Traceback.*'nil'$", ".lines")
        assert tab.count(".steering button") == 0

        tab.follow("header a[href^='/history']")
        tab.expect("1 train FAILED .* 6 virtual unknown")
        assert tab.complaints() == []
        assert {url.split("/")[2] for url in tab.requests()} == {f"127.0.0.1:{portal.port}"}


def test_hold_release_and_cancel(lab, portal, tab):
    running = submit(lab, "await never", "-N2 --gpus-per-node=4")
    waiting = submit(lab, "await never", "--gpus=1")
    tab.open(portal.address("/queue"))
    tab.expect("it needs 1 GPU", "#waiting-jobs")
    tab.steer(f"Hold job {waiting}")
    tab.expect("JobHeldUser")
    assert state(lab, waiting) == "JobHeldUser"
    tab.steer(f"Release job {waiting}")
    tab.expect("Resources")

    tab.click(f"[aria-label='Cancel job {running}']")
    tab.expect(rf"Cancel job {running} \(job.sh\)\?", "dialog")
    tab.key("Enter")  # the harmless answer has the focus
    until(lambda: not tab.count("dialog[open]"))
    assert state(lab, running) == "RUNNING"
    tab.steer(f"Cancel job {running}")
    tab.expect("No job is waiting")
    assert (state(lab, running), state(lab, waiting)) == ("CANCELLED", "RUNNING")
    assert tab.complaints() == []


def test_the_waiting_tasks_of_an_array_are_steered_without_the_running_ones(lab, portal, tab):
    array = submit(lab, "await never", "--array=1-9:2%1")
    tab.open(portal.address("/queue"))
    tab.steer(f"Cancel job {array}_[3,5,7,9]")
    tab.expect("No job is waiting")
    assert lab.out("squeue -h -o '%i %T'") == f"{array}_1 RUNNING"
    portal.expect(f"/jobs/{array}", "Array 1 .* 1 RUNNING 4 CANCELLED")
    tab.follow("#running-jobs a")
    assert tab.text("h1") == f"Job {array}_1 (job.sh) RUNNING"


def test_what_the_engine_refuses_is_a_message(lab, portal, tab):
    job = submit(lab, "true", "--hold")
    tab.open(portal.address("/queue"))
    tab.click(f"[aria-label='Cancel job {job}']")
    lab.sh(f"scancel {job}")
    tab.expect("No job is waiting")
    tab.click("dialog .danger")
    tab.expect(f"^Cancel job {job}: .*already", "#alert")
    assert portal.ask("/jobs/77/hold", "POST").status == 409
    missing = portal.ask("/jobs/77")
    assert missing.status == 404 and "There is no job 77." in text_of(missing.text)


def test_the_keyboard_reaches_a_job_and_keeps_its_place(lab, portal, tab):
    for name in ("alpha", "beta"):
        job = submit(lab, "await never", f"--hold -J {name}")
    tab.open(portal.address("/queue"))
    for key in "/BETA":
        tab.key(key)
    tab.expect("Waiting 1 ")
    while tab.value("document.activeElement.ariaLabel") != f"Release job {job}":
        tab.key("Tab")
        assert tab.value("!!document.activeElement.closest('main')")
    submit(lab, "true", "-J beta2 --begin=now+1hour")
    tab.expect("Waiting 2 ")
    tab.key("Enter")
    tab.expect("Running 1 ")
    assert state(lab, job) == "RUNNING"


def test_the_history_is_searched_and_paged(lab, portal, tab):
    lab.sh("sbatch -W -p cpu -J sweep -A vision --array=1-60 --wrap 'exit $((SLURM_ARRAY_TASK_ID == 7))'", check=False)
    lab.sh("sbatch -W -J Lonely -A speech --wrap true")
    portal.expect("/history", "1–50 of 61")
    tab.open(portal.address("/history", q="VISION cpu001"))
    tab.follow(".pager a")
    assert tab.count("tbody tr") == 10 and "51–60 of 60" in tab.text()
    portal.expect("/history", "Lonely COMPLETED .* speech .* 1–1 of 1", q="lone")
    portal.expect("/history", "1_7 sweep FAILED .* 1–1 of 1", outcome="failed")
    portal.expect("/history", "No job matches", q="sweep speech")
    portal.expect("/history", "None of 61", page="2147483647")


def test_usage_and_metrics_agree_with_the_report(box, tab):
    box.env |= {"FAKE_NVML_GPUS": "NVIDIA H100;NVIDIA H100", "FAKE_NVML_SCRIPT": "watts=60000 busy=90 mib=2048"}
    with Portal(box, "--port=0 --intensity=100 --pue=2") as portal:
        job = submit(box, "await end", "-A vision --gpus=2 --requeue --acctg-freq=task=1")
        which = f'{{job_id="{job}",node="{box.job(job)["nodes"][0]}",gpu="1"}}'
        live = portal.metrics(f"stoker_gpu_power_watts{which}")
        assert (live[f"stoker_gpu_power_watts{which}"], live[f"stoker_gpu_utilization_ratio{which}"]) == (60000, 0.9)
        portal.expect("/", "GPU power 120,000 W")
        portal.expect("/usage", "CO₂e vision 1 ", by="account")

        tab.open(portal.address(f"/jobs/{job}"))
        tab.expect("90% use of 2 x NVIDIA H100")
        tab.expect("GPU power", ".plots")
        tab.click("[aria-label='Zoom in']")
        plots = "document.querySelector('.plots').plots"
        zoom, seconds = tab.value(f"[{plots}.zoomed, {plots}.seconds]")
        until(lambda: tab.value(f"{plots}.seconds") > seconds, "the plots to grow")
        assert zoom and tab.value(f"{plots}.zoomed") == zoom and tab.complaints() == []

        box.write("job.sh", "#!/bin/sh\nsleep 1")
        box.sh(f"scontrol requeuehold {job}; sbatch -W -A speech --gpus=1 job.sh; scancel {job}")
        reports = json.loads(box.out("stoker report --json --since=1h --intensity=100 --pue=2"))["jobs"]
        assert len(reports) == 2
        metrics = portal.metrics('stoker_finished_jobs_total{state="cancelled"} 1')
        for report, account in zip(reports, ("vision", "speech"), strict=True):
            whose = f'{{user="{box.out("id -un")}",account="{account}"}}'
            joules = report["energy"]["total"]["joules"]
            assert metrics[f"stoker_energy_joules_total{whose}"] == pytest.approx(joules, rel=1e-3)
            assert metrics[f"stoker_carbon_grams_total{whose}"] == pytest.approx(joules / 3.6e6 * 200, rel=1e-3)
            seconds = len(report["gpus"]) * report["elapsed_s"]
            assert metrics[f"stoker_gpu_seconds_total{whose}"] == pytest.approx(seconds, rel=1e-3)

        portal.expect("/queue", "No job is running")
        tab.open(portal.address("/usage", by="account", show="carbon"))
        assert tab.text(".chart + .key") == "vision speech"
        shown = float(re.fullmatch(r"Carbon, CO₂e ([\d.]+) g", tab.text(".tile[aria-current]"))[1])
        assert shown == pytest.approx(sum(report["carbon"]["grams"] for report in reports), rel=0.01)
        saved = portal.ask(f"/jobs/{reports[1]['id']}/report")
        assert "attachment" in saved.headers["Content-Disposition"] and "<h2>Over time" in saved.text


def test_virtual_gpus_get_no_figure(lab, portal):
    submit(lab, "await never", "--gpus=2")
    portal.expect("/", "Running jobs 1 .* GPU power unknown")
    portal.expect("/queue", "2 virtual unknown")
    assert [name for name in portal.metrics("stoker_job_info") if name.startswith("stoker_gpu_")] == []


def test_what_fits_is_neither_scrolled_nor_cut(box, tab):
    submit(box, "await never", "--mem=64M")
    submit(box, "true", "--mem=64M --hold")
    with Portal(box) as portal:
        for path, width, selector in (("/queue", 1200, ".listing"), ("/usage", 360, ".choice")):
            tab.open(portal.address(path), width=width)
            until(lambda: tab.count(selector) == 2, selector)  # noqa: B023
            excess = f"[...document.querySelectorAll('{selector}')].map((one) => one.scrollWidth - one.clientWidth)"
            assert tab.value(excess) == [0, 0], path
        assert tab.text(".brand") == "stoker"


def test_withheld_gpus_are_named(box):
    rig = Rig(box, 3)
    with Portal(box) as portal:
        portal.expect("/", "Free GPUs 3 of 3")
        pid = outsider(box)
        rig.state(f"compute 0 {pid} 3000", "script 2 fail=15")
        named = rf"GPU 0 is in use outside the queue, by process {pid} \(trainer\).* GPU 2 is lost .* dmesg"
        portal.expect("/", f"Free GPUs 1 of 3 .* {named}")
        portal.expect("/", named, q="lost")
        assert portal.metrics()['stoker_node_gpus_withheld{node="localhost",type="a100",virtual="false"}'] == 2


def test_shards_count_as_their_part_of_one_gpu(box):
    Rig(box, 1, "Gres=gpu:a100:1,shard:4", script="watts=400 busy=50")
    with Portal(box) as portal:
        jobs = [submit(box, "await end", f"--gres=shard:{count} --acctg-freq=task=1") for count in (1, 2, 3)]
        portal.expect("/", "GPU power 300 W of jobs on 1 metered GPU .* a100 1 / 1 Shards 3 / 4")
        portal.expect("/queue", "1 shard 50% .* 2 shards 50% .* Waiting 1 .* 3 shards")
        portal.expect(f"/jobs/{jobs[2]}", "Resources .* 3 GPU shards")
        box.write("end", "")
        for job in jobs:
            box.finish(job)
        portal.expect("/history", "COMPLETED .* 2 shards 50%")
        reports = json.loads(box.out("stoker report --json --since=1h"))["jobs"]
        seconds = sum(report["elapsed_s"] * (jobs.index(report["id"]) + 1) / 4 for report in reports)
        metrics = portal.metrics('stoker_finished_jobs_total{state="completed"} 3')
        [counted] = [value for name, value in metrics.items() if name.startswith("stoker_gpu_seconds_total")]
        assert counted == pytest.approx(seconds, rel=1e-2)


def test_idleness_is_unknown_while_any_held_gpu_gives_no_reading(box):
    Rig(box, 2, script="busy=90;fail=3 only=Utilization")
    with Portal(box) as portal:
        submit(box, "await never", "--gpus=1 --acctg-freq=task=1")
        portal.expect("/", "a100 1 1 – – now")
        submit(box, "await never", "--gpus=1 --acctg-freq=task=1")
        portal.expect("/", "a100 0 2 unknown –")


def test_a_long_log_is_read_from_its_end_and_bars_keep_their_last_state(lab, portal, tab):
    job = submit(lab, r"seq 30000; printf '1%%\r50%%\r\e[32m100%%\e[0m\r\n'; echo oops >&2", "-e errors")
    lab.finish(job)
    tab.open(portal.address(f"/jobs/{job}"))
    tab.expect(" 30000 100%$", "#output .lines")
    tab.expect("^oops$", "#error .lines")
    while not (before := tab.text("#output pre")).startswith("1 2 "):
        tab.click("#output button")
        until(lambda: tab.text("#output pre") != before, "earlier lines")  # noqa: B023
    assert tab.text("#output .lines").split() == [*map(str, range(1, 30001)), "100%"]


def test_hostile_names_stay_text_and_fit_a_phone(lab, portal, tab):
    options, env = '-J "$BAD" -A "$BAD" --comment "$BAD"', {"BAD": HOSTILE}
    lab.finish(submit(lab, 'echo "ERROR: $BAD"; exit 1', options, env=env))
    submit(lab, "await never", options, env=env)
    submit(lab, "true", f"--hold {options}", env=env)
    lab.sh('scontrol update nodename=cpu001 state=drain reason="$BAD"', env=env)
    metrics = portal.metrics("stoker_job_info")
    label = AS_SHOWN.replace("\\", "\\\\").replace('"', '\\"')
    assert any(f'name="{label}"' in sample for sample in metrics)

    views = [(path, {}) for path in ("/", "/queue", "/history", "/jobs/1", "/jobs/2", "/jobs/3")]
    for path, query in [*views, ("/usage", {"by": "account"}), ("/history", {"q": AS_SHOWN})]:
        for width, scheme, paper in ((1280, "light", "255, 255, 255"), (360, "dark", "20, 23, 27")):
            tab.open(portal.address(path, **query), width=width, scheme=scheme)
            until(lambda: AS_SHOWN.lower() in tab.value("document.body.textContent").lower(), path)
            if path == "/jobs/1":
                tab.expect("ERROR: <script>", ".lines")
                tab.expect("What went wrong")
            assert tab.count("main img, main script:not([type='application/json'])") == 0
            assert tab.value("[window.hacked ?? 0, getComputedStyle(document.body).backgroundColor]") == [
                0,
                f"rgb({paper})",
            ]
            assert tab.value("document.documentElement.scrollWidth") <= width, path
            assert tab.complaints() == []
        assert "\x1b" not in portal.ask(path, **query).text
    assert "\x1b" not in portal.ask("/jobs/1/log").text
    assert "<img" not in portal.ask("/jobs/%3Cimg%20src=x%3E").text.partition("<main")[2]


def test_without_the_token_there_is_nothing(lab, portal):
    job = submit(lab, "await never", "-J secret")
    near_miss = portal.token[:-1] + ("0" if portal.token[-1] != "0" else "1")
    refusals = {portal.raw(f"/jobs/{job}/cancel", "POST").status}
    answers = set()
    for path in EVERYTHING:
        for response in (
            portal.raw(path),
            portal.raw(f"{path}?token="),
            portal.raw(f"{path}?token={near_miss}"),
            portal.raw(path, Authorization=f"Bearer {portal.token[:-1]}"),
            portal.raw(path, Cookie=f"token={portal.token}"),
        ):
            refusals.add(response.status)
            answers.add(response.text)
        granted = portal.ask(path)
        assert granted.status == (404 if path == "/x" else 200), path
        assert granted.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")
        assert "Set-Cookie" not in granted.headers
    assert refusals == {401} and len(answers) == 1 and state(lab, job) == "RUNNING"
    assert portal.token not in subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, text=True).stdout


def test_host_origin_and_method(lab, portal):
    job = submit(lab, "await never")
    cancel = portal.target(f"/jobs/{job}/cancel")
    assert portal.raw(portal.target("/"), Host=f"example.org:{portal.port}").status == 403
    for origin in ("http://example.org", "null", "http://127.0.0.1:1"):
        assert portal.raw(cancel, "POST", Origin=origin).status == 403
    assert [portal.raw(cancel, method).status for method in ("GET", "HEAD", "PUT")] == [405] * 3
    assert state(lab, job) == "RUNNING"
    # As through a tunnel whose near end has another port.
    assert portal.raw(cancel, "POST", Host="localhost:9000", Origin="http://localhost:9000").status == 303
    assert lab.finish(job)["state"] == "CANCELLED"

    tables = Path("/proc/net/tcp").read_text() + Path("/proc/net/tcp6").read_text()
    assert re.findall(rf"(\w+):{portal.port:04X} \w+:0000 0A", tables) == ["0100007F"]


def test_no_file_is_served_but_a_jobs_log(lab, portal):
    lab.write("private", "a secret")
    lab.finish(submit(lab, "echo mine"))
    private = str(lab.folder / "private")
    for path in (private, f"/..{private}", f"/jobs/1/log/..{private}", f"/jobs/{private.replace('/', '%2F')}/log"):
        response = portal.ask(path)
        assert response.status == 404 and "a secret" not in response.text
    assert portal.ask("/jobs/1/log", stream=private, file=private).text == "mine\n"
    assert portal.ask("/jobs/1/log", **{"from": "-1"}).status == 400
    (lab.folder / "slurm-1.out").unlink()
    assert "No such file" in portal.ask("/jobs/1/log").text
    portal.expect("/jobs/1", "COMPLETED")


def test_idle_and_garbled_callers_keep_nobody_out(portal):
    callers = [socket.create_connection(("127.0.0.1", portal.port), PATIENCE_S) for _ in range(300)]
    callers[-1].sendall(b"\x16\x03\x01 not http\r\n\r\n")
    assert callers[-1].recv(100).startswith(b"HTTP/1.1 400")
    assert portal.ask("/").status == 200
    for caller in callers:
        caller.close()


def test_it_outlives_the_engine_and_says_when_it_is_gone(lab, tab):
    with Portal(lab) as portal:
        tab.open(portal.address("/queue"))
        lab.kill_engine()
        submit(lab, "true", "--hold -J later")
        tab.expect("later")
    tab.expect("no longer live", "#alert")


def test_an_engine_that_cannot_start_is_a_message(box):
    box.configure("NodeName=a CPUs=many\n")
    with Portal(box) as portal:
        for path in PAGES:
            portal.expect(path, r"slurm\.conf:1")
        assert portal.metrics("stoker_up") == {"stoker_up": 0}
        box.configure("NodeName=a CPUs=3\nPartitionName=p Nodes=a\n")
        portal.expect("/", "Free CPUs 3 of 3")
        portal.expect("/history", "No job has finished yet")


def test_a_large_cluster_is_a_map(box, tab):
    box.configure("NodeName=n[001-500] CPUs=4 Gres=gpu:a100:4\nPartitionName=p Nodes=ALL Default=YES\n")
    submit(box, "await never", "-w n400 --gpus=1")
    with Portal(box) as portal:
        tab.open(portal.url)
        assert (tab.count(".map a"), tab.count(".node")) == (500, 24)
        tab.follow(".map .mixed")
        assert tab.text("#nodes").startswith("n400 mixed") and tab.count(".node") == 1


def test_what_it_prints(box):
    process = box.start("stoker web")
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[0-9a-f]{32}\n", process.stdout.readline())
    with Portal(box, "", env={"SSH_CONNECTION": "192.0.2.1 50000 192.0.2.2 2222"}) as second:
        taken = box.sh(f"stoker web --port={second.port}", check=False)
        assert taken.returncode == 1 and "Address already in use" in taken.stderr
    where = f"{box.out('id -un')}@{socket.gethostname()}"
    assert f"ssh -N -L {second.port}:127.0.0.1:{second.port} -p 2222 {where}\n" in second.said
    process.send_signal(signal.SIGTERM)
    assert process.wait(PATIENCE_S) == 0 and "ssh" not in process.stderr.read()
    assert [box.sh(f"stoker web {bad}", check=False).returncode for bad in ("--port=65536", "x", "--on=x")] == [2] * 3


def test_a_token_file_is_private_and_lasts(box):
    for _ in range(2):
        with Portal(box, "--port=0 --token-file=token") as portal:
            assert box.read("token") == portal.token + "\n"
    assert (box.folder / "token").stat().st_mode & 0o777 == 0o600
    assert "chmod 600 token" in box.sh("chmod 644 token; stoker web --token-file=token", check=False).stderr
