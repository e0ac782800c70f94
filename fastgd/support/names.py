"""Match names that readers of one file spell differently: some keep the spaces around a cell, and some trim them."""

import unicodedata
from collections import Counter
from collections.abc import Sequence


def tidy(name: str) -> str:
    """The name with its ends trimmed, one space for each run of whitespace, and its accents composed."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def by_tidy_name(names: Sequence[str]) -> dict[str, str]:
    """Those of the names that no other resembles, each under its tidy form."""
    counts = Counter(map(tidy, names))
    return {tidy(name): name for name in names if counts[tidy(name)] == 1}


def matching(wanted: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Each wanted name's match among `names`: itself, or else the only one with the same tidy form.

    A name with no match is left out, and so is one whose match is in doubt. No two share a match.

    >>> matching(["bmi", "age group", "y"], [" bmi ", "age  group"])
    {'bmi': ' bmi ', 'age group': 'age  group'}
    """
    exact = set(names).intersection(wanted)
    matches = {name: name for name in exact}
    if len(exact) < len(wanted):
        offered = by_tidy_name(names)
        asked = by_tidy_name(list(dict.fromkeys(wanted)))
        matches |= {name: offered[key] for key, name in asked.items() if key in offered}
    return {name: matches[name] for name in wanted if name in matches}
