"""Tab, pressed in real shells."""

import re

import pytest
from harness import Terminal

LOAD = {
    "bash": 'eval "$(stoker completion --links bash)"',
    "zsh": 'eval "$(stoker completion --links zsh)"',
    "fish": "stoker completion --links fish | source",
}
# What is typed before Tab, and the line afterwards.
CASES = {
    "stoker sandb": "stoker sandbox ",
    "stoker help sandb": "stoker help sandbox ",
    "stoker cloud u": "stoker cloud up ",
    "stoker cloud -C lab up --ke": "stoker cloud -C lab up --keep ",
    "stoker cloud ssh sch": "stoker cloud ssh scheduler ",
    "stoker cluster init --dry": "stoker cluster init --dry-run ",
    "stoker image start --mou": "stoker image start --mount=",
    "stoker engine sto": "stoker engine stop ",
    "stoker scontrol recon": "stoker scontrol reconfigure ",
    "stoker sbatch --job-n": "stoker sbatch --job-name=",
    "stoker sbatch --gres=gpu:a100:1 --pars": "stoker sbatch --gres=gpu:a100:1 --parsable ",
    "stoker sbatch --open-mode=a": "stoker sbatch --open-mode=append ",
    "stoker sbatch --open-mode t": "stoker sbatch --open-mode truncate ",
    "stoker jobs --on=ss": "stoker jobs --on=ssh://",
    "stoker jobs --on=ssh:": "stoker jobs --on=ssh://",
    "stoker run --rehe": "stoker run --rehearse ",
    "stoker run -N 2 tra": "stoker run -N 2 train.sh ",
    "stoker run two": r"stoker run two\ words.sh ",
    "stoker run train.sh --rehe": "stoker run train.sh --rehe",
    "stoker run --cluster la": "stoker run --cluster lab/",
    "stoker run --cluster=la": "stoker run --cluster=lab/",
    "stoker report --html=tra": "stoker report --html=train.sh ",
    "stoker sbatch -J tra": "stoker sbatch -J tra",
    "stoker srun hostnam-": "stoker srun hostnam-of-mine ",
    "stoker srun ./tra": "stoker srun ./train.sh ",
    "squeue --nohe": "squeue --noheader ",
}


class Shell:
    """An interactive shell, in which Ctrl-T shows the line and clears it."""

    def __init__(self, box, name, setup):
        if name == "bash":
            show = """bind -x '"\\C-t": printf "<<%s>>" "$READLINE_LINE"; READLINE_LINE='"""
            box.write("rc", f"{setup}\n{show}\nPS1='ready '")
            command = "bash --rcfile rc -i"
        elif name == "zsh":
            show = """show() { printf '<<%s>>' "$BUFFER"; BUFFER= }; zle -N show; bindkey -e; bindkey ^T show"""
            box.write(".zshrc", f"{setup}\n{show}\nPS1='ready '")
            command = "zsh --no-globalrcs -i"
        else:
            show = """bind \\ct 'printf "<<%s>>" (commandline); commandline ""'"""
            box.write(".config/fish/config.fish", f"{setup}\n{show}\nfunction fish_prompt; echo 'ready '; end")
            box.mkdir(".local/share/fish/generated_completions")  # or it would read every man page
            command = "fish -i"
        self.terminal = Terminal(box, f"env TERM=xterm {command}")
        self.terminal.expect("ready ")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.terminal.hang_up()
        self.terminal.exit_code()

    def complete(self, line):
        self.terminal.type(f"{line}\t\x14")
        self.terminal.expect("<<")
        return self.terminal.expect(">>")


@pytest.mark.parametrize("name", LOAD)
def test_tab(box, name):
    for file in ("train.sh", "two words.sh", "lab/slurm.conf", "launch.txt", "bin/hostnam-of-mine"):
        box.write(file, "")
    with Shell(box, name, "autoload compinit; compinit -uD\n" * (name == "zsh") + LOAD[name]) as shell:
        assert {typed: shell.complete(typed) for typed in CASES} == CASES
    assert not (box.folder / "home").exists()  # no engine was started


@pytest.mark.parametrize("name", LOAD)
def test_a_shell_finds_what_was_installed_in_the_home(box, installed, name):
    box.mkdir(".local/share")
    box.sh(f"cp -r {installed}/share .local/")
    setup = {
        "bash": ". /usr/share/bash-completion/bash_completion",
        "zsh": "fpath+=(~/.local/share/zsh/site-functions); autoload compinit; compinit -uD",
        "fish": "",
    }
    with Shell(box, name, setup[name]) as shell:
        for _ in ("when it is loaded", "afterwards"):
            assert shell.complete("stoker sbatch --open-mode=a") == "stoker sbatch --open-mode=append "


def offers(box, line):
    kind, *words = box.out(f"stoker completion --offer -- stoker {line}").splitlines()
    return [word.split("\t")[0] for word in words] if kind == "words" else kind


def test_every_flag_that_help_shows_is_offered(box):
    commands = offers(box, "''")
    assert {"run", "sbatch", "sstat", "seff"} < set(commands)
    actions = [f"{verb} {action}" for verb in ("image", "cluster") for action in offers(box, f"{verb} ''")]
    for command in commands + actions:
        lines = box.out(f"stoker {command} --help").splitlines()
        useful = [line for line in lines if not re.search("refused: |no meaning here", line)]
        shown = {match[1] for line in useful if (match := re.match(r"  (?:-., |    )(--[\w-]+)", line))}
        offered = [word.rstrip("=") for word in offers(box, f"{command} --")]
        assert shown <= set(offered), command
        assert len(offered) == len(set(offered)), command


@pytest.mark.parametrize("verb", ["image", "cluster", "cloud"])
def test_the_actions_are_those_of_help(box, verb):
    listed = re.findall(r"^  ([a-z][a-z-]*) ", box.out(f"stoker {verb} --help").partition("Example:")[0], re.M)
    assert listed and offers(box, f"{verb} ''") == listed


def test_what_is_offered_where(box):
    expected = {
        "cloud down --": ["--cluster=", "--yes", "--help"],
        "squeue --js": [],  # refused
        "sbatch --nic": ["--nice"],  # its value may be left out
        "sbatch --exclusive=": ["--exclusive=user", "--exclusive=mcs"],
        "sbatch --open=t": ["--open=truncate"],
        "sbatch -WD ''": "folders",
        "sbatch --gres=": [],
        "launch --container-im": ["--container-image="],
        "launch --nodes": [],
        "launch python ''": "files",
        "sacctmgr -i m": ["modify"],
        "shell 12 ''": [],
        "shell 12 -- ''": "programs",
        "record --output run ''": "programs",
        "record --output run -- python ''": "files",
        "trial --gpus l4 ''": "files",
        "check a.sh ''": "files",
        "link a ''": [],
        "nonsense ''": [],
        "jobs -Z ''": [],
        "jobs -=": [],
        "jobs --=": [],
    }
    assert {line: offers(box, line) for line in expected} == expected


@pytest.mark.parametrize("name", LOAD)
def test_a_real_slurm_keeps_its_completions(box, name):
    box.write("real/sbatch", "#!/bin/sh\n")
    assert not re.search("sbatch|squeue", box.out(f"stoker completion {name}"))
    script = box.out(f"PATH=$PWD/real:$PATH stoker completion --links {name}")
    assert "squeue" in script and "sbatch" not in script


@pytest.mark.parametrize("arguments", ["", "tcsh", "bash zsh", "--offer", "--offer stoker"])
def test_misuse(box, arguments):
    done = box.sh(f"stoker completion {arguments}", check=False)
    assert (done.returncode, done.stdout) == (2, "")
