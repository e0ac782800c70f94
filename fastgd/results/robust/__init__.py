"""Robust covariances: bread · meat · bread.

In white coordinates the bread is the identity, and every meat is the Gram matrix of some rows: the scores themselves,
their sums by cluster, or their sums over a moving window.
"""

from .choice import Robust as Robust
from .choice import robust_errors as robust_errors
from .sandwich import with_sandwich as with_sandwich
