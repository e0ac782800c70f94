"""Which standard errors the caller asks for."""

from typing import Any, NamedTuple

from ...errors import Message, Option, OptionName
from ...support import checks
from ...support.choices import COVARIANCES


class Robust(NamedTuple):
    """`kind` is one of the covariances, or "cluster"."""

    kind: str
    lags: int = 0


def robust_errors(cov: Any, lags: Any, cluster: Any) -> Robust | None:
    """None for the classical ones."""
    if checks.choice(cov, "cov", COVARIANCES) == "HAC" and lags is None:
        raise ValueError(
            Message(Option("cov", "HAC"), " needs ", OptionName("lags"), ", how far errors are correlated")
        )
    if lags is not None and cov != "HAC":
        raise ValueError(Message(OptionName("lags"), " goes with ", Option("cov", "HAC")))
    if cluster is not None:
        if cov != "classical":
            raise ValueError(
                Message(OptionName("cluster"), " is a covariance of its own, so leave out ", OptionName("cov"))
            )
        return Robust("cluster")
    return None if cov == "classical" else Robust(cov, 0 if lags is None else checks.integer(lags, "lags", 0))
