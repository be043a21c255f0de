"""Each page's `sh` examples run, in order, in one folder."""

import re
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
def test_examples_run(box, images, page):
    box.write("image.tar", (images / "a.tar").read_bytes())
    box.write("examples.sh", "".join(blocks(page, "sh")))
    box.sh(f"ln -s {box.tree}/examples {box.tree}/tests .; bash -ex examples.sh")


def test_the_example_configuration_loads(box):
    [configuration] = blocks(CHECKOUT / "docs/cluster.md", "ini")
    box.configure(configuration)
    assert box.out("sinfo -h -o %P").split() == ["main*", "sim"]


GUIDES = re.findall(
    r"^## [^#]*?`(stoker sandbox --cluster \S+)`(.*?)(?=^## )", (CHECKOUT / "docs/guides.md").read_text(), re.M | re.S
)


def test_four_guides_have_a_table_here():
    assert len(GUIDES) == 4


@pytest.mark.parametrize(("sandbox", "section"), GUIDES, ids=[Path(sandbox).name for sandbox, _ in GUIDES])
def test_a_guides_steps_run(box, images, sandbox, section):
    box.need_namespaces()
    typed = []
    for cell in re.findall(r"^\| .* \| (`.*) \|$", section, re.M):
        for command in re.findall(r"`([^`]+)`", cell):
            if cell.endswith("†"):
                help_text = box.out(f"stoker {command.removeprefix('stoker ').split()[0]} --help")
                assert set(re.findall(r"--[a-z-]+", command)) <= set(re.findall(r"--[a-z-]+", help_text))
            else:
                typed.append(command)
    assert len(typed) > 5
    box.write("image.tar", (images / "a.tar").read_bytes())
    box.write("steps.sh", "\n".join(typed))
    box.sh(f"ln -s {box.tree}/examples .; {sandbox} -- bash -ex steps.sh")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.M | re.S), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
