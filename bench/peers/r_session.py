"""One long-lived R process, which times its own calls."""

import contextlib
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from .race import SelfTimed

# Each line that comes in is R code. One line goes back: the seconds it took, then its numeric value.
_SERVER = """
requests <- file("stdin", "r")
while (length(request <- readLines(requests, 1))) {
    code <- parse(text = request)
    start <- Sys.time()
    value <- eval(code, globalenv())
    seconds <- as.numeric(Sys.time() - start, units = "secs")
    cat(sprintf("%.17g", c(seconds, if (is.numeric(value)) value)), "\\n")
    flush(stdout())
}
"""


class RSession:
    def __init__(self, process, folder):
        self._process, self._folder = process, folder

    def run(self, code):
        """The numbers that one line of R gives, and the time that R took for it."""
        print(code, file=self._process.stdin, flush=True)
        reply = self._process.stdout.readline()
        if not reply:
            raise RuntimeError(f"R stopped at: {code}")
        seconds, *numbers = map(float, reply.split())
        return SelfTimed(np.array(numbers), seconds)

    def load_matrix(self, name, matrix):
        path = self._folder / "matrix"
        np.asarray(matrix, np.float64).T.tofile(path)
        self.run(f"{name} <- matrix(readBin('{path.as_posix()}', 'double', {matrix.size}), {len(matrix)}); NULL")

    def load(self, name, frame):
        """Give R a copy of a frame of floats and integers, exact to the bit."""
        self.run(f"{name} <- list()")
        path = self._folder / "column"
        for label, column in frame.items():
            kind, dtype = ("double", np.float64) if column.dtype.kind == "f" else ("integer", np.int32)
            column.to_numpy(dtype).tofile(path)
            self.run(f"{name}${label} <- readBin('{path.as_posix()}', '{kind}', {len(frame)}); NULL")
        self.run(f"{name} <- as.data.frame({name})")


@contextlib.contextmanager
def r_with(package):
    """A session with this package attached, or None if `Rscript` or the package is missing."""
    rscript = shutil.which("Rscript")
    if not rscript or subprocess.run([rscript, "-e", f"library({package})"], capture_output=True).returncode:
        yield None
        return
    with tempfile.TemporaryDirectory() as folder:
        server = Path(folder, "server.R")
        server.write_text(_SERVER)
        with subprocess.Popen([rscript, server], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
            session = RSession(process, Path(folder))
            session.run(f"library({package})")
            yield session
