"""The entry point: run a command, and turn what goes wrong into a line on stderr."""

import gc
import io
import os
import re
import sys
import warnings
from typing import NoReturn

from .arguments import parse


def _for_the_shell(message: object) -> str:
    """One line, in which the library's options are spelt as flags."""
    options = r"\b(method|missing|scale|lr|engine|categorical|batch_size|tol)=(?:\"(\w+)\"|([\w.+-]*\w))?"
    text = re.sub(options, lambda m: f"--{m[1].replace('_', '-')} {m[2] or m[3] or ''}".rstrip(), str(message))
    text = text.replace("Convert it to numbers", "Read it as numbers with --decimal or --na").replace(
        "drop it", "--drop it"
    )
    return " ".join(text.split())


def main(argv: list[str] | None = None) -> int:
    flags = parse(argv)
    try:
        from .commands import run_fit, run_predict

        with warnings.catch_warnings(record=True) as caught:
            (run_fit if flags.command == "fit" else run_predict)(flags)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except ModuleNotFoundError as error:
        print(f'fastgd: error: the command line needs {error.name}: pip install "fastgd[cli]"', file=sys.stderr)
        return 1
    except (ValueError, TypeError, OSError, MemoryError) as error:
        print(f"fastgd: error: {_for_the_shell(error) or 'out of memory'}", file=sys.stderr)
        return 1
    for warning in caught:
        print(f"fastgd: warning: {_for_the_shell(warning.message)}", file=sys.stderr)
    return 0


def program() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every console has every character
    status = main()
    gc.freeze()  # collecting Numba's objects at exit would take a tenth of a second
    sys.exit(status)
