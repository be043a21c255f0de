"""`--on ssh://`, from a laptop's user through a real jump host to a real sshd, all on the lab's loopback."""

import contextlib
import ctypes
import json
import os
import pwd
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path.append(str(CHECKOUT / "tests/e2e"))
from harness import PATIENCE_S, Box, Terminal, until  # noqa: E402

NOBODY = 65534
AWKWARD = """my "net" it's $(touch x); *"""
AWAIT = 'await() { for _ in $(seq 1200); do [ -e "$1" ] && return; sleep 0.05; done; exit 99; }'
GIT = "git -c user.name=test -c user.email=test@example.org"


def pids(*selection):
    listing = subprocess.run(["ps", "-o", "pid=,stat=", *selection], capture_output=True, text=True).stdout
    return [int(pid) for pid, state in map(str.split, listing.splitlines()) if state[0] != "Z"]


def kill(victims):
    for pid in victims:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Server:
    def __init__(self, site, name, port, extra):
        self.site, self.log, self.config = site, site.folder / f"{name}.log", site.folder / f"{name}.conf"
        self.config.write_text(
            f"ListenAddress 127.0.0.1:{port}\nHostKey {site.folder}/host\nAuthorizedKeysFile {site.folder}/keys\n"
            f"PidFile none\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n{extra}\n"
        )
        self.log.touch()
        self.start()

    def start(self):
        before = self.log.read_text().count("Server listening")
        command = [CHECKOUT / "tests/slurm-lab", "run", "/usr/sbin/sshd", "-D", "-f", self.config, "-E", self.log]
        self.process = subprocess.Popen(command, env=self.site.lab.env, stdin=subprocess.DEVNULL)
        until(lambda: self.log.read_text().count("Server listening") > before, "sshd")

    def stop(self):
        """With its connections, which get no farewell."""
        monitors = pids("--ppid", str(self.process.pid))
        self.process.kill()
        self.process.wait()
        kill(monitors + [pid for monitor in monitors for pid in pids("--ppid", str(monitor))])

    def logins(self):
        return self.log.read_text().count("Accepted publickey")


class Account:
    """A user at the far end, whose start-up files print things and read their input."""

    def __init__(self, site, shell):
        self.name, self.home = f"stoker-{shell}{os.getpid()}", site.folder / f"home of {shell}"
        subprocess.run(["useradd", "-M", "-p", "*", "-d", self.home, "-s", shutil.which(shell), self.name], check=True)
        self.uid = pwd.getpwnam(self.name).pw_uid
        self.slurm_conf = site.lab.sh("printf %s $SLURM_CONF", "/").stdout
        self.write(".bashrc", "printf 'Welcome, with no newline'\n")
        self.write(".cshrc", "echo Welcome\n")
        self.write(".login", "echo News\nsetenv SITE tcsh\nsetenv STOKER_ON local\n")

    def profile(self, on):
        variables = f"SITE=bash SLURM_CONF={self.slurm_conf} PATH=$HOME/bin:$PATH STOKER_ON={on}"
        self.write(".bash_profile", f"echo News; read -r answer; umask 027; export {variables}\n")

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
        for made in (path, *path.parents):
            if made.is_relative_to(self.home):
                os.chown(made, self.uid, -1)
        return path

    def remove(self):
        until(lambda: kill(left := pids("-u", str(self.uid))) or not left, "the account's processes to end")
        subprocess.run(["userdel", self.name], check=True)


class Site:
    def __init__(self, lab, cleanup):
        self.lab, self.folder = lab, Path(tempfile.mkdtemp(prefix="stoker-site-"))
        cleanup.callback(shutil.rmtree, self.folder)
        self.folder.chmod(0o755)
        (self.folder / "bin").mkdir()
        shutil.copy(lab.stoker, self.folder / "bin")
        for key, passphrase in (("host", ""), ("plain", ""), ("locked", "open sesame")):
            subprocess.run(["ssh-keygen", "-qa1", "-ted25519", "-N", passphrase, "-f", self.folder / key], check=True)
        (self.folder / "keys").write_text(self.public("plain") + self.public("locked"))
        self.bash = Account(self, "bash")
        cleanup.callback(self.bash.remove)
        self.tcsh = Account(self, "tcsh")
        cleanup.callback(self.tcsh.remove)
        Path("/run/sshd").mkdir(exist_ok=True)
        self.jump = Server(self, "jump", 2201, "MaxSessions 0")
        cleanup.callback(self.jump.stop)
        self.login = Server(self, "login", 2202, "MaxSessions 1")
        cleanup.callback(self.login.stop)

    def public(self, key):
        return (self.folder / f"{key}.pub").read_text()


class Laptop(Box):
    def __init__(self, site):
        super().__init__(site.folder, NOBODY)
        self.site, self.far = site, site.bash
        self.project = self.mkdir(AWKWARD)
        self.far_project = self.far.home / self.folder.name / AWKWARD
        self.url = f"ssh://login{self.far_project}"
        self.on = f"--on {shlex.quote(self.url)}"
        self.env["SECRET"] = "of the laptop"
        self.far.profile("local")
        self.use_key("plain")
        # ssh looks for its configuration in the home of the passwd entry.
        self.write("bin/ssh", f'#!/bin/sh\nexec /usr/bin/ssh -F {self.folder}/ssh_config "$@"\n')
        self.write("known_hosts", "* " + site.public("host"))
        self.write(
            "ssh_config",
            f"Host login\n Port 2202\n ProxyJump jump\nHost jump\n Port 2201\n"
            f"Host *\n HostName 127.0.0.1\n User {self.far.name}\n IdentityFile {self.folder}/key\n"
            f" UserKnownHostsFile {self.folder}/known_hosts\n StrictHostKeyChecking yes\n",
        )

    def use_key(self, name):
        self.write("key", (self.site.folder / name).read_bytes()).chmod(0o600)

    def put(self, name, text=""):
        return self.write(f"{AWKWARD}/{name}", text)

    def script(self, body):
        self.put("job.sh", f"#!/bin/bash\n{AWAIT}\n{body}\n")

    def _how(self, env):
        def enter_lab():
            with open(f"/run/netns/{self.site.lab.env['LAB']}") as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)

        return {"cwd": self.project, "env": self.env | (env or {}), "preexec_fn": enter_lab}

    def follow(self, arguments="job.sh"):
        return self.start(f"stoker run {self.on} {arguments} >../out 2>../err")

    def far_files(self):
        return {str(path.relative_to(self.far_project)) for path in self.far_project.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def site(slurm):
    with contextlib.ExitStack() as cleanup:
        yield Site(slurm, cleanup)


@pytest.fixture
def laptop(site):
    with Laptop(site) as box:
        yield box


@pytest.mark.parametrize("far_end", ["local", "slurm"])
def test_a_whole_run_and_later_commands_on_one_login(laptop, site, far_end):
    laptop.far.profile(far_end)
    laptop.sh("git init -q")
    laptop.put("data.txt", "the data\n")
    laptop.put(
        "sub dir/job.sh",
        "#!/bin/bash\n#SBATCH -o ../logs/%u-%j.out -e err.txt\n"
        'cat ../data.txt; printf "[%s]\\n" "$@" "$SITE" "$SECRET" "$(umask)" "$PWD"; echo oops >&2; exit 3\n',
    )
    before = site.jump.logins(), site.login.logins()
    done = laptop.sh(f"cd 'sub dir'; stoker run {laptop.on} job.sh {shlex.quote(AWKWARD)}", check=False)
    log = f"the data\n[{AWKWARD}]\n[bash]\n[]\n[0027]\n[{laptop.far_project}/sub dir]\n"
    assert (done.returncode, done.stdout) == (3, log), done.stderr

    job = json.loads(laptop.out(f"stoker report --json {laptop.on}"))["jobs"][0]
    assert (job["state"], job["exit_code"]) == ("FAILED", 3)
    assert (job["nodes"][0] in ("gpu001", "gpu002")) == (far_end == "slurm")
    copy = laptop.project / f"logs/{laptop.far.name}-{job['id']}.out"
    assert copy.read_text() == log and (laptop.project / "sub dir/err.txt").read_text() == "oops\n"
    assert f"{copy}, errors in err.txt" in done.stderr
    assert laptop.sh(f"stoker logs {job['id']} {laptop.on}").stdout == log
    assert (site.jump.logins(), site.login.logins()) == (before[0] + 1, before[1] + 1)


@pytest.mark.parametrize("far_end", ["local", "slurm"])
def test_why_a_job_failed_and_why_another_waits(laptop, far_end):
    laptop.far.profile(far_end)
    laptop.script('echo started; python3 "$(dirname "$0")/fit.py"')
    done = laptop.sh("stoker run --force -o log job.sh", check=False, env={"STOKER_ON": laptop.url})
    assert "Where    log:2" in done.stderr and "At job.sh:" in done.stderr, done.stderr
    held = int(laptop.out(f"stoker run {laptop.on} --detach --hold --wrap true"))
    job = int(laptop.out(f"stoker run {laptop.on} --detach -d afterok:{held} --wrap true"))
    until(lambda: f"It waits for afterok:{held}" in laptop.out(f"stoker why {job} {laptop.on}"), "the reason")
    laptop.sh(f"stoker cancel {job} {held} {laptop.on}")


def test_a_site_is_imported_from_afar(laptop):
    laptop.far.profile("slurm")
    laptop.sh(f"stoker cluster import {laptop.on} twin")
    rehearsal = "stoker run --rehearse --cluster twin -p amd --gres=gpu:8 --wrap 'echo $SLURM_NODELIST'"
    assert laptop.out(rehearsal) == "amd001"


def test_a_check_does_not_wait_for_a_controller_that_is_silent(laptop):
    laptop.far.profile("slurm")
    shim = laptop.far.write("bin/scontrol", "#!/bin/sh\nexec sleep 600\n")
    laptop.script("true")
    try:
        done = laptop.sh(f"stoker check {laptop.on} job.sh")
    finally:
        shim.unlink()
    assert "gave no answer in time" in done.stdout + done.stderr


def test_a_trial_syncs_once(laptop):
    laptop.far.profile("slurm")
    laptop.script("true")
    done = laptop.sh(f"stoker trial {laptop.on} --json --gpus a100,mi250x -p gpu,amd --mem=1G job.sh")
    assert done.stderr.count("ended as COMPLETED") == 2 and done.stderr.count("syncing") == 1, done.stderr


@pytest.mark.parametrize("is_repository", [True, False])
def test_what_git_ignores_stays_here(laptop, is_repository):
    sent = {".gitignore", "job.sh", "keep.ckpt", "#notes", "-a\nb", "src/.gitignore", "src/a.ckpt", "src/build/x"}
    for name in (*sent, "vendor/lib.py", "vendor/lib.o", "big.ckpt", "build/x", "src/secret", "private"):
        laptop.put(name)
    laptop.put(".gitignore", "*.ckpt\r\n!keep.ckpt\n/build/\n")
    laptop.put("src/.gitignore", "secret\n!a.ckpt\n")
    laptop.sh("git init -q vendor; echo '*.o' >vendor/.git/info/exclude")
    if is_repository:
        laptop.sh(f"git init -q; echo private >.git/info/exclude; touch gone; git add gone; {GIT} commit -m a; rm gone")
    else:
        sent.add("private")
    laptop.script("true")
    laptop.sh(f"stoker run {laptop.on} -o /dev/null job.sh")
    assert laptop.far_files() == sent | {"vendor/lib.py"}


def test_nothing_is_lost_at_either_end(laptop):
    laptop.script("cat config; echo $1")
    laptop.put("config", "first\n")
    laptop.put("old")
    laptop.far.write(laptop.far_project / "results", "precious")
    laptop.sh(f"touch -d yesterday config && stoker run {laptop.on} -o log job.sh one && rm old")

    (laptop.far_project / "config").write_text("edited there\n")
    again = laptop.sh(f"stoker run {laptop.on} -o log job.sh two")
    assert "kept as it is there: config." in again.stderr and "copying stoker" not in again.stderr
    assert {"old", "results"} <= laptop.far_files()
    assert (laptop.project / "log").read_text() == "first\none\n"
    assert (laptop.project / "log.1").read_text() == "edited there\ntwo\n" and "is in log.1" in again.stderr


def test_no_job_runs_without_its_files(laptop):
    laptop.script("touch ran")
    laptop.put("locked/input")
    os.chown(laptop.far.write(laptop.far_project / "locked/other", "").parent, 0, 0)
    done = laptop.sh(f"stoker run {laptop.on} job.sh", check=False)
    assert done.returncode == 1 and "/locked/" in done.stderr and "nothing was submitted" in done.stderr, done.stderr


def test_a_folder_that_is_a_link_there_stays_one(laptop):
    laptop.script("ls data/")
    laptop.put("data/small")
    scratch = laptop.far.write(f"{laptop.folder.name}/scratch/large", "").parent
    laptop.far_project.mkdir()
    os.chown(laptop.far_project, laptop.far.uid, -1)
    (laptop.far_project / "data").symlink_to(scratch)
    done = laptop.sh(f"stoker run {laptop.on} job.sh", check=False)
    assert (laptop.far_project / "data").is_symlink()
    # A new rsync does not write through a link that leaves the folder.
    assert done.stdout == "large\nsmall\n" or "nothing was submitted" in done.stderr


def test_two_projects_of_one_name_under_tcsh(laptop, site):
    def folder_of(project):
        laptop.write(f"{project}/job.sh", "#!/bin/sh\necho $SITE; pwd\n")
        shell, folder = laptop.out(f"cd ../{project}; stoker run --on ssh://{site.tcsh.name}@login job.sh").split("\n")
        assert shell == "tcsh" and folder.startswith(f"{site.tcsh.home}/stoker-projects/net-")
        return folder

    assert folder_of("a/net") == folder_of("a/net") != folder_of("b/net")


def test_the_log_goes_on_after_the_network_was_away(laptop, site):
    laptop.script("seq 1 50000; await go; seq 50001 100000; touch said; await end; echo bye")
    run = laptop.follow()
    until(lambda: laptop.read("out").endswith("\n50000\n"))
    site.jump.stop()
    try:
        until(lambda: "lost the connection to login" in laptop.read("err"))
        (laptop.far_project / "go").touch()
        until((laptop.far_project / "said").exists)
    finally:
        site.jump.start()
    until(lambda: "connected to login again" in laptop.read("err"))
    (laptop.far_project / "end").touch()
    assert run.wait(PATIENCE_S) == 0, laptop.read("err")
    assert laptop.read("out").split() == [*map(str, range(1, 100001)), "bye"]


def test_a_submission_whose_answer_was_lost_is_made_once(laptop, site):
    laptop.script("echo once >>runs")
    # Only the far end reads this file, as it submits.
    gate = laptop.far.write(f"{laptop.folder.name}/gate", "")
    gate.unlink()
    os.mkfifo(gate, 0o644)
    run = laptop.follow(f"-J {laptop.folder.name} --export-file ../gate job.sh")
    with open(until(lambda: open_if_read(gate), "the submission"), "w"):
        site.jump.stop()
        site.jump.start()
        until(lambda: "connected to login again" in laptop.read("err"))
    assert run.wait(PATIENCE_S) == 0, laptop.read("err")
    jobs = json.loads(laptop.out(f"stoker jobs --json {laptop.on}"))["jobs"]
    assert [job["name"] for job in jobs].count(laptop.folder.name) == 1


def open_if_read(fifo):
    with contextlib.suppress(OSError):
        return os.open(fifo, os.O_WRONLY | os.O_NONBLOCK)


def test_prompts_reach_the_terminal_and_ctrl_c_leaves_the_connection_alone(laptop, site):
    laptop.use_key("locked")
    laptop.script("echo started; await go; echo more; await never")
    abandoned = Terminal(laptop, f"stoker jobs {laptop.on}")
    abandoned.expect("Enter passphrase")
    abandoned.type("\x03")
    assert abandoned.exit_code() == -signal.SIGINT

    before = site.login.logins()
    terminal = Terminal(laptop, f"stoker run {laptop.on} job.sh")
    for _host in ("jump", "login"):
        terminal.expect("Enter passphrase")
        terminal.type("open sesame\n")
    assert "sesame" not in terminal.expect("started")
    for answer, then in (("k", "more"), ("d", "end it with `")):
        terminal.type("\x03")
        terminal.expect("[k]eep watching? ")
        (laptop.far_project / "go").touch()
        terminal.type(f"{answer}\n")
        assert "lost" not in terminal.expect(then)
    hint = terminal.expect("`\r\n")
    assert terminal.exit_code() == 0
    laptop.sh(hint)
    until(lambda: "CANCELLED" in laptop.out(f"stoker jobs {hint.split()[2]} {laptop.on}"))
    assert site.login.logins() == before + 1


def test_ctrl_c_detaches_while_the_network_is_away(laptop, site):
    laptop.script("echo started; await go")
    run = laptop.follow()
    until(lambda: laptop.read("out"))
    site.jump.stop()
    try:
        until(lambda: "lost the connection" in laptop.read("err"))
        run.send_signal(signal.SIGINT)
        assert run.wait(PATIENCE_S) == 130 and "goes on. Watch it with" in laptop.read("err")
    finally:
        site.jump.start()
        (laptop.far_project / "go").touch()


def test_a_build_that_cannot_start_there(laptop):
    laptop.sh(f"stoker jobs {laptop.on}")
    [copy] = laptop.far.home.glob(".local/share/stoker/builds/*/*")
    aside = copy.rename(copy.with_name("aside"))
    try:
        laptop.far.write(copy, "#!/bin/sh\necho 'version GLIBC_2.99 not found' >&2; exit 1\n")
        failed = laptop.sh(f"stoker jobs {laptop.on}", check=False)
        assert failed.returncode == 1 and "GLIBC_2.99" in failed.stderr and "make dist" in failed.stderr
        laptop.far.write("bin/stoker", f'#!/bin/sh\nexec {laptop.tree}/bin/stoker "$@"\n')
        assert "the stoker on your PATH there is used" in laptop.sh(f"stoker jobs {laptop.on}").stderr
    finally:
        aside.replace(copy)
        (laptop.far.home / "bin/stoker").unlink(missing_ok=True)


def test_refusals_name_the_next_step(laptop):
    def refusal(command):
        done = laptop.sh(command, check=False)
        return done.returncode, done.stderr

    laptop.script("true")
    run = f"{laptop.tree}/bin/stoker run {laptop.on}"
    status, said = refusal(f"cd; {run} --wrap true")
    assert status == 2 and "a folder of their own" in said
    status, said = refusal(f"{run} --no-such-option job.sh")
    assert status == 2 and "--no-such-option" in said
    assert "package rsync" in refusal(f"PATH=~/bin {run} job.sh")[1]
    assert "package openssh-client" in refusal(f"PATH=/nowhere {laptop.tree}/bin/stoker jobs {laptop.on}")[1]
    laptop.far.write(".bash_profile", "PATH=/nowhere\n")
    assert "there is no rsync on" in refusal(f"{run} job.sh")[1]

    laptop.write("known_hosts", "")
    status, said = refusal("stoker jobs --on ssh://jump")
    assert status == 69 and "Host key verification failed" in said and "`ssh jump`" in said


@pytest.mark.parametrize("far_end", ["local", "slurm"])
def test_top_gpus_and_shell_reach_the_far_end(laptop, far_end):
    laptop.far.profile(far_end)
    laptop.script("export SET_BY_SCRIPT=yes; echo up; sleep 600")
    job = int(laptop.out(f"stoker run {laptop.on} --detach --mem=100M job.sh"))
    # By name, since an earlier job of this user may still be ending, and would be listed first.
    terminal = Terminal(laptop, f"stoker top {laptop.on} {job}")
    terminal.expect("up\x1b[K")
    assert laptop.out(f"stoker shell {laptop.on} {job} -- printenv SET_BY_SCRIPT") == "Welcome, with no newlineyes"
    assert json.loads(laptop.out(f"stoker gpus {laptop.on} --json"))["holders"] == []
    terminal.type("s")
    terminal.expect("goes back to top")
    terminal.type("echo job=$SLURM_JOB_ID; exit\n")
    terminal.expect(f"job={job}")
    terminal.expect("cancel")
    terminal.type("cy")
    terminal.expect("CANCELLED")
    terminal.type("q")
    assert terminal.exit_code() == 0
