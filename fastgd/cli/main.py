"""The entry point: run a command, and turn what goes wrong into a line on stderr."""

import argparse
import gc
import io
import os
import sys
import warnings
from typing import NoReturn

from ..errors import spelled
from .arguments import as_flag, parse

_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # the imports make about this many, and none is garbage


def _run(flags: argparse.Namespace) -> None:
    """The commands import Polars, which is an extra, and Numba, which --help need not wait for."""
    if flags.command == "fit":
        from .fit import run_fit

        run_fit(flags)
    else:
        from . import apply

        {"predict": apply.run_predict, "score": apply.run_score, "summary": apply.run_summary}[flags.command](flags)


def _complain(kind: str, message: object) -> None:
    line = " ".join(spelled(message, as_flag).splitlines()).strip()
    print(f"fastgd: {kind}: {line or 'out of memory'}", file=sys.stderr)


def main(argv: list[str] | None = None) -> int:
    flags = parse(argv)
    try:
        with warnings.catch_warnings(record=True) as caught:
            _run(flags)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except ModuleNotFoundError as error:
        _complain("error", f'the command line needs {error.name}: pip install "fastgd[cli]"')
        return 1
    except (ValueError, TypeError, OSError, MemoryError) as error:
        _complain("error", error)
        return 1
    for warning in caught:
        _complain("warning", warning.message)
    return 0


def program() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for the help
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or idle BLAS threads spin, on cores that the parser needs
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()  # collecting Numba's objects at exit would take a tenth of a second
    sys.exit(status)
