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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
