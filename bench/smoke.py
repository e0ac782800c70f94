"""Run every asv benchmark once at its smallest size, judging no times: `python -m bench.smoke`."""

import inspect
import itertools

from . import interfaces, solvers, tracking

_SIZES = "shape", "rows", "d"


def main():
    for module in (solvers, interfaces, tracking):
        for name, suite in inspect.getmembers(module, inspect.isclass):
            if suite.__module__ != module.__name__:
                continue
            axes = suite.params if len(suite.param_names) > 1 else [suite.params]
            axes = [axis[:1] if label in _SIZES else axis for label, axis in zip(suite.param_names, axes, strict=True)]
            for params in itertools.product(*axes):
                benchmark = suite()
                try:
                    getattr(benchmark, "setup", lambda *_: None)(*params)
                except NotImplementedError:
                    continue
                for method in (method for method in dir(suite) if method.startswith(("time_", "track_"))):
                    print(name, params, getattr(benchmark, method)(*params) or "", flush=True)
                getattr(benchmark, "teardown", lambda *_: None)(*params)


if __name__ == "__main__":
    main()
