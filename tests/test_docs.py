"""The examples in the docs run, and the links lead somewhere."""

import doctest
import inspect
import re

import pytest
from matplotlib import pyplot
from oracles import ROOT

from fastgd.descent import formulas
from fastgd.fitting import cost, many, single, validation
from fastgd.inputs import features
from fastgd.kernels import loop
from fastgd.sources import accumulator

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pyplot, "show", lambda: pyplot.close("all"))  # as the reader would
    exec("\n".join(examples(page)), {})
    assert capsys.readouterr().out


def test_the_page_on_descent_quotes_the_source():
    page = (ROOT / "docs" / "descent.md").read_text(encoding="utf-8")
    quoted = "\n\n\n".join(block.strip() for block in re.findall(r"```py\n(.*?)```", page, re.DOTALL))
    functions = loop.row_error, loop.add_row_gradient, loop.sum_gradient, loop.update, formulas.gradient, formulas.cost
    assert quoted == "\n\n\n".join(inspect.getsource(function).strip() for function in functions)
    assert all(
        (ROOT / "scripts" / name).exists() for name in re.findall(r"`(\w+\.py)`", page.partition("## Classroom")[2])
    )


@pytest.mark.parametrize("module", [features, cost, single, many, validation, accumulator])
def test_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted > failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
