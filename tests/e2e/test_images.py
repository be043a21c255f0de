"""`stoker image`, also as `enroot`."""

import json
import os
import re
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import Terminal, until

CHECKOUT = Path(__file__).resolve().parents[2]
DATA = ".local/share/enroot"
PASSWORD = "s3cret:$x"
HTPASSWD = "tester:$2a$04$d6Nuw.KNv1PE5HIhdcmz1erGza7FQKRGxoOQTusdVU.YuTn6YsfH2\n"


class Registry:
    """A real one, on loopback, that wants a password."""

    def __init__(self, folder, images):
        program = subprocess.run([CHECKOUT / "tests/container/registry"], stdout=subprocess.PIPE, text=True, check=True)
        (folder / "htpasswd").write_text(HTPASSWD)
        settings = {
            "version": "0.1",
            "storage": {"filesystem": {"rootdirectory": str(folder / "blobs")}},
            "http": {"addr": "127.0.0.1:0"},
            "auth": {"htpasswd": {"realm": "test", "path": str(folder / "htpasswd")}},
        }
        (folder / "config.yml").write_text(json.dumps(settings))
        with open(folder / "log", "w") as log:
            self.server = subprocess.Popen(
                [program.stdout.strip(), "serve", folder / "config.yml"], stdout=log, stderr=log
            )
        self.host = until(lambda: re.search(r"listening on (127.0.0.1:\d+)", (folder / "log").read_text()))[1]
        self.push(f"oci:{images}/layout:one")

    def push(self, source):
        options = ["--quiet", "--dest-tls-verify=false", f"--dest-creds=tester:{PASSWORD}"]
        subprocess.run(
            ["skopeo", "--insecure-policy", "copy", *options, source, f"docker://{self.host}/ml/a:v1"], check=True
        )

    def stop(self):
        self.server.kill()
        self.server.wait()


@pytest.fixture
def registry(dock, images, tmp_path):
    server = Registry(tmp_path, images)
    dock.env |= {"ENROOT_ALLOW_HTTP": "y", "HOST": server.host}
    dock.write(
        ".config/enroot/.credentials", f"\ufeff# ours\r\nmachine {server.host} login tester password {PASSWORD}\r\n"
    )
    yield server
    server.stop()


def refusal(box, command, **options):
    done = box.sh(command, check=False, **options)
    assert done.returncode != 0, done.stdout
    return done.stderr


def test_a_containers_life(dock):
    dock.sh("enroot create -n pyxis_a a.sqsh; stoker image create a.sqsh")
    assert dock.out("enroot list") == "a\npyxis_a"
    assert dock.read(f"{DATA}/a/etc/image") == "one\n"
    assert "File already exists" in refusal(dock, "enroot create a.sqsh")
    assert "Read-only" in refusal(dock, "enroot start a touch /new")
    dock.sh("enroot start -w a sh -c 'echo kept >/new'; enroot export -o b.sqsh a; enroot create -f a.sqsh")
    assert dock.out("unsquashfs -cat b.sqsh new; unsquashfs -cat b.sqsh locked/file") == "kept\nsecret"
    assert not (dock.folder / DATA / "a/new").exists()
    assert "File already exists" in refusal(dock, "enroot export -o b.sqsh a")
    assert "not removed" in refusal(dock, "enroot remove a")
    dock.sh("enroot remove a", input="y\n")
    dock.sh("enroot remove -f pyxis_a")
    assert os.listdir(dock.folder / DATA) == []


def test_start_runs_the_entrypoint_and_passes_only_what_it_is_told(dock):
    show = "sh -c 'echo $GREETING/$HOSTS/$PASSED/$SET/$TERM $PWD $(id -u); cat /in/a.txt'"
    dock.write("a.txt", "mounted")
    command = f"HOSTS=1 PASSED=2 TERM=vt100 enroot start -r -e PASSED -e SET=3 --mount $PWD:/in ./a.sqsh {show}"
    assert dock.out(command).splitlines() == ["entered", "from the image//2/3/vt100 /etc 0", "mounted"]


def test_changes_to_an_image_that_is_started_are_lost(dock):
    assert dock.out("enroot start -w a.sqsh sh -c 'echo two >/etc/image; cat /etc/image' | tail -1") == "two"
    assert dock.out("enroot start a.sqsh cat /etc/image | tail -1") == "one"


def test_enroots_settings_are_obeyed(dock):
    dock.write(
        ".config/enroot/enroot.conf", "\ufeffENROOT_DATA_PATH ${HOME}/of-$(id -u)\r\n\r\nENROOT_REMAP_ROOT yes\r\n"
    )
    assert dock.out("enroot create a.sqsh; enroot start a id -u | tail -1; ls of-$(id -u)") == "0\na"
    assert dock.out("ENROOT_DATA_PATH=elsewhere enroot list") == ""


def test_a_real_enroot_is_not_hidden(dock):
    dock.write("later/enroot", '#!/bin/sh\necho "real $*"\n')
    assert dock.out("PATH=$PATH:$PWD/later enroot list -f") == "real list -f"


@pytest.mark.parametrize("source", ["oci:$IMAGES/layout:one", "docker-archive://$IMAGES/a.tar", "$IMAGES/a.tar"])
def test_import_from_a_file(dock, source):
    dock.sh(f"enroot import -o b.sqsh {source}")
    assert dock.out("enroot start b.sqsh") == "entered\nit's the default"
    assert dock.out("srun --container-image=./b.sqsh sh -c 'echo $PWD $GREETING'") == "/work from the image"


def test_import_from_a_registry(dock, registry):
    dock.write("bin/skopeo", '#!/bin/sh\necho "$@" >>$HOME/asked\nexec /usr/bin/skopeo "$@"\n')
    dock.sh("enroot import docker://$HOST#ml/a:v1; enroot load -n b docker://tester@$HOST/ml/a:v1")
    assert dock.out("enroot start ml+a+v1.sqsh cat /etc/image; enroot list") == "entered\none\nb"
    assert "s3cret" not in dock.read("asked")
    assert dock.out("grep -rl auths .cache .local || true") == ""
    assert "no such image" in refusal(dock, "enroot import docker://$HOST#ml/a:v2")
    assert "ENROOT_ALLOW_HTTP" in refusal(dock, "ENROOT_ALLOW_HTTP= enroot import -o c docker://$HOST#ml/a:v1")
    dock.sh("rm .config/enroot/.credentials")
    assert f"machine {registry.host} login" in refusal(dock, "enroot import -o c docker://$HOST#ml/a:v1")
    terminal = Terminal(dock, "enroot import -o c docker://tester@$HOST#ml/a:v1")
    terminal.expect("Password of tester")
    terminal.type(PASSWORD + "\n")
    assert terminal.exit_code() == 0


def test_a_job_follows_a_tag_and_does_without_the_registry(dock, registry, images, tmp_path):
    greet = "srun --container-image=$HOST#ml/a:v1 sh -c 'echo $GREETING'"
    assert dock.out(greet) == "from the image"
    subprocess.run(
        f"cp -r {images}/layout . && umoci config --image layout:one --config.env GREETING=new",
        shell=True,
        cwd=tmp_path,
        check=True,
    )
    registry.push(f"oci:{tmp_path}/layout:one")
    assert dock.out(greet) == "new"
    registry.stop()
    done = dock.sh(greet)
    assert (done.stdout, "using the cached" in done.stderr) == ("new\n", True)
    assert "1 unpacked image" in dock.sh("enroot prune").stderr


@pytest.fixture
def stalled(dock):
    """An unsquashfs that stops half way, until there is a file `go`."""
    dock.write(
        "bin/unsquashfs",
        '#!/bin/sh\n/usr/bin/unsquashfs "$@"\necho $$ >>$HOME/half\nuntil [ -e $HOME/go ]; do sleep 0.02; done\n',
    )
    return dock


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_create_leaves_no_container(stalled, ending):
    create = stalled.start("enroot create a.sqsh")
    assert "unpacking a.sqsh: 1" in create.stderr.readline()
    stalled.line("half")
    create.send_signal(ending)
    create.wait()
    assert stalled.out("enroot list") == ""
    stalled.sh("touch go; enroot create a.sqsh")
    assert os.listdir(stalled.folder / DATA) == ["a"]


def test_of_two_creates_at_once_one_wins_and_an_image_is_unpacked_once(stalled):
    commands = ["enroot create a.sqsh"] * 2 + [f"enroot start {folder}/a.sqsh true" for folder in (".", "$PWD")]
    running = [stalled.start(command) for command in commands]
    assert sum("waiting for another" in process.stderr.readline() for process in running) == 2
    assert stalled.out("enroot list; touch go") == ""
    assert sorted(process.wait() for process in running) == [0, 0, 0, 1]
    assert len(stalled.read("half").split()) == 2


@pytest.mark.parametrize(("limit", "said"), [("size=200k", "is full"), ("nr_inodes=2", "No space left")])
def test_a_full_disk_is_named(dock, limit, said):
    dock.mkdir("small")
    fill = f"mount -t tmpfs -o {limit} tmpfs small; ENROOT_DATA_PATH=small enroot create a.sqsh; ls -A small"
    done = dock.sh(f"unshare -Urm sh -c '{fill}'")
    assert (done.stdout, said in done.stderr, "ENROOT_DATA_PATH" in done.stderr) == ("", True, True)


def test_a_container_that_cannot_be_removed_stays_whole(dock):
    remove = "unshare -U enroot remove -f a"  # without root's right to write anywhere
    assert "cannot remove" in refusal(dock, f"enroot create a.sqsh; chmod a-w {DATA}; {remove}")
    assert dock.out(f"chmod u+w {DATA}; cat {DATA}/a/etc/image") == "one"


def test_links_lead_nowhere_outside(dock, tmp_path):
    precious = dock.write("outside/rc", "mine").parent
    with tarfile.open(tmp_path / "layer.tar", "w") as layer:
        for name in ("etc", "work"):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, str(precious)
            layer.addfile(link)
        layer.addfile(tarfile.TarInfo("work/planted"))
        layer.addfile(tarfile.TarInfo("../" * 9 + f"{precious}/climbed"))
    dock.write("layer.tar", (tmp_path / "layer.tar").read_bytes())
    dock.sh(
        "umoci init --layout l; umoci new --image l:x; umoci raw add-layer --image l:x layer.tar; "
        "enroot load -n x oci:l:x"
    )
    dock.sh(
        "enroot start -w -m /proc:/work/made x true; enroot export x; enroot create -n y x.sqsh; enroot remove -f x y"
    )
    dock.sh(f"ln -s {precious} {DATA}/z; enroot remove -f z")
    assert [(path.name, path.read_text()) for path in precious.iterdir()] == [("rc", "mine")]


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("enroot create b.sqsh", "stoker image import"),
        ("enroot create $IMAGES/a.tar", "docker-archive:"),
        ("enroot create -n ../up a.sqsh", "no slash"),
        ("enroot remove -f ..", "no slash"),
        ("HOME=/proc/none enroot create a.sqsh", "ENROOT_DATA_PATH"),
        ("truncate -s 9999 a.sqsh; enroot create a.sqsh", "import it again"),
        ("mkfifo b; enroot create a.sqsh; enroot export -f -o b a", "not a plain file"),
        ("enroot import -o a.sqsh/b $IMAGES/a.tar", "Not a directory"),
        ("enroot start b", "stoker image create -n b"),
        ("enroot import ubuntu", "docker://ubuntu"),
        ("enroot start -m /nowhere:/x a.sqsh true", "Make it first"),
        ("enroot start -m .:/x:fast a.sqsh true", "nosuid"),
        ("PATH=$PWD/bin enroot create a.sqsh", "package squashfs-tools"),
        ("PATH=$PWD/bin enroot import -o b $IMAGES/a.tar", "package skopeo"),
    ],
)
def test_what_is_wrong_has_its_remedy(dock, command, remedy):
    assert remedy in refusal(dock, command)


def test_forbidden_user_namespaces_have_their_remedy(dock):
    forbid = "echo 0 >/proc/sys/user/max_user_namespaces; setpriv --bounding-set=-all enroot start a.sqsh true"
    assert "sysctl" in refusal(dock, f"unshare -Ur sh -c '{forbid}'")


def test_an_image_without_a_shell_runs_a_program(dock):
    dock.sh(f"enroot create -n pyxis_a a.sqsh; rm {DATA}/pyxis_a/bin/sh")
    done = dock.sh("enroot start pyxis_a pwd; srun --container-name=a pwd")
    assert (done.stdout, "entrypoint is skipped" in done.stderr) == ("/work\n/work\n", True)
    assert "Name the program" in refusal(dock, "enroot start pyxis_a")
    assert "needs /bin/sh" in refusal(dock, "srun --container-name=a --container-entrypoint pwd")
