"""Each folder imports only from those below it."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

import fastgd

PACKAGE = Path(fastgd.__file__).parent
LAYERS = ["errors", "kernels", "support", "core", "inputs", "passes", "solvers", "descent", "results", "sources"]
LAYERS += ["fitting", "estimator", "plot", "cli", "__main__"]
MODULES = [path for path in sorted(PACKAGE.rglob("*.py")) if path != PACKAGE / "__init__.py"]


def imported_layers(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}".split(".")[1] for alias in node.names)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    own = [path for path in MODULES if path.relative_to(PACKAGE).parts[0].removesuffix(".py") == layer]
    allowed = {*LAYERS[: LAYERS.index(layer) + 1], "__version__"}
    assert own
    assert {(path.name, name) for path in own for name in imported_layers(path) if name not in allowed} == set()


def test_every_module_has_a_layer():
    assert {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in MODULES} == set(LAYERS)


def test_only_kernels_compile():
    compiling = [path for path in MODULES if "njit" in path.read_text(encoding="utf-8")]
    assert {path.parent.name for path in compiling} == {"kernels"}
