"""In a real Jupyter kernel, each picture appears by itself and exactly once."""

import base64
import re

import imageio.v3 as iio
import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

SETUP = """
import sys, numpy as np, fastgd
from fastgd import plot
x = np.arange(8.0); y = 2 * x + np.cos(x)
fit = fastgd.fit(x, y, method="gd", n_iter=5, history=True)
assert "matplotlib.pyplot" not in sys.modules
"""
GIF = "kind='line', n_frames=2"

# Each cell, in the order in which they run, with the number of pictures that it should show.
CELLS = {
    "before pyplot is imported": ("plot.line(fit, x, y)", 1),
    "assigned": ("ax = plot.cost(fit)", 1),
    "nothing left over": ("assert ax.get_xlabel() == 'iteration'", 0),
    "several": ("plot.surface(fit, x, y); plot.contour(fit, x, y); plot.residuals(fit, x, y)", 3),
    "added to": ("plot.predicted(fit, x, y).set_facecolor('#00ff00')", 1),
    "after pyplot is imported": ("import matplotlib.pyplot as plt; plot.basis(fastgd.Polynomial(2), x)", 1),
    "on pyplot's axes": ("plot.line(fit, x, y, ax=plt.gca())", 1),
    "shown by pyplot": ("plot.line(fit, x, y); plt.show()", 1),
    "animation": (f"plot.animate(fit, x, y, {GIF})", 1),
    "animation assigned": (f"gif = plot.animate(fit, x, y, {GIF})", 1),
    "animation recalled": ("gif", 1),
    "animation with a path": (f"plot.animate(fit, x, y, 'run.gif', {GIF})", 1),
    "no figure is kept": ("assert not plt.get_fignums()", 0),
    "a backend for files": ("plt.switch_backend('agg'); plot.cost(fit); assert not plt.get_fignums()", 0),
}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    sources = [SETUP, *(source for source, _ in CELLS.values())]
    book = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MPLBACKEND", raising=False)  # the kernel chooses its own
        nbclient.execute(book, cwd=tmp_path_factory.mktemp("notebook"), timeout=600)
    return {name: cell.outputs for name, cell in zip(CELLS, book.cells[1:], strict=True)}


def pictures(cell_outputs):
    """The bytes of each PNG and each inline GIF."""
    encoded = []
    for output in cell_outputs:
        data = output.get("data", {})
        if "image/png" in data:
            encoded.append(data["image/png"])
        encoded += re.findall(r'data:image/gif;base64,([^"]+)', data.get("text/html", ""))
    return [base64.b64decode(text) for text in encoded]


def test_each_picture_appears_once(outputs):
    shown = {name: len(pictures(cell)) for name, cell in outputs.items()}
    assert shown == {name: count for name, (_, count) in CELLS.items()}

    (added_to,) = pictures(outputs["added to"])
    assert (iio.imread(added_to)[..., :3] == (0, 255, 0)).all(axis=-1).mean() > 0.5
    (animation,) = pictures(outputs["animation"])
    assert len(iio.imread(animation, index=None)) == 3
    assert "Path('run.gif')" in outputs["animation with a path"][-1].data["text/plain"]
