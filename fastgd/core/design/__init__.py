"""The design matrix X in each form that it takes."""

from .base import BLOCK_FLOATS, Dense, Design, NamedParts, take_rows
from .coded import Coded, Term
from .sparse import Sparse, csr_arrays
from .wrap import as_design, library_of, original_cells

__all__ = [
    "BLOCK_FLOATS",
    "Coded",
    "Dense",
    "Design",
    "NamedParts",
    "Sparse",
    "Term",
    "as_design",
    "csr_arrays",
    "library_of",
    "original_cells",
    "take_rows",
]
