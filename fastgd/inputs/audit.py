"""Faults that only the whole of the data can show. Chunks gather the evidence, and it is judged once."""

from collections import Counter
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from ..errors import Message, Option

if TYPE_CHECKING:
    from .text import Text

_COLUMNS_SHOWN = 5


class Suspect(Protocol):
    """Evidence against some columns, which more rows may refute."""

    def merge(self, later: Any) -> Suspect | None:
        """The evidence of both chunks, or None if together they refute it."""

    def require_innocent(self) -> None:
        """Raise the error, if this is all of the data and it shows the fault."""


def _in_both(first: Mapping[Hashable, Suspect], later: Mapping[Hashable, Suspect]) -> dict[Hashable, Suspect]:
    merged = {key: suspect.merge(later[key]) for key, suspect in first.items() if key in later}
    return {key: suspect for key, suspect in merged.items() if suspect}


class Audit(NamedTuple):
    """What reading some rows found.

    `suspects` are those that none of the rows clears; it is None while no row counts. `gaps` has the missing values
    of each column, in the chunks that lost all their rows. `texts` has the undeclared columns of text.
    `log_weights` is Σ log w.
    """

    n_rows: int = 0
    n_dropped: int = 0
    suspects: Mapping[Hashable, Suspect] | None = None
    gaps: Mapping[str, int] = {}
    texts: Mapping[str, Text] = {}
    log_weights: float = 0.0

    def merge(self, later: Audit) -> Audit:
        if self.suspects is None or later.suspects is None:
            suspects = later.suspects if self.suspects is None else self.suspects
        else:
            suspects = _in_both(self.suspects, later.suspects)
        gaps = Counter(self.gaps) + Counter(later.gaps) if later.gaps else self.gaps
        texts = dict(self.texts)
        for name, text in later.texts.items():
            moved = text.moved(self.n_rows)
            texts[name] = texts[name].merge(moved) if name in texts else moved
        log_weights = self.log_weights + later.log_weights
        return Audit(self.n_rows + later.n_rows, self.n_dropped + later.n_dropped, suspects, gaps, texts, log_weights)

    def require_complete_rows(self) -> None:
        if self.n_dropped and self.n_dropped == self.n_rows:
            emptiest = Counter(self.gaps).most_common(_COLUMNS_SHOWN)
            counts = ", ".join(f"{label} misses {count:,}" for label, count in emptiest if count)
            problem = f" leaves no rows: of {self.n_rows:,}, {counts}. Fill or drop the emptiest columns"
            raise ValueError(Message(Option("missing", "drop"), problem))

    def require_fit_to_learn_from(self) -> None:
        self.require_complete_rows()
        for name, text in self.texts.items():
            text.require_categories(name)
        for suspect in (self.suspects or {}).values():
            suspect.require_innocent()
