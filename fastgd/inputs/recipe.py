"""What the caller says about the data, before any is seen."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..support.checks import choice
from ..support.choices import MISSING
from .features import FeatureMap


class Recipe(NamedTuple):
    """An encoder is learnt from this and the data. `categorical` maps columns to their levels, if those are given."""

    features: FeatureMap | None = None
    drop_missing: bool = False
    categorical: Mapping[str, list[Any] | None] = {}
    intercept: bool = True

    @classmethod
    def checked(cls, features: Any = None, missing: Any = "raise", categorical: Any = None) -> "Recipe":
        if features is None and categorical is None and missing == "raise":
            return PLAIN
        if features is not None and not isinstance(features, FeatureMap):
            raise TypeError(f"features must be a Polynomial or a GaussianBasis, not {features!r:.60}")
        recipe = cls(features, choice(missing, "missing", MISSING) == "drop")
        if categorical is None:
            return recipe
        from .categories import declared_levels

        return recipe._replace(categorical=declared_levels(categorical))

    def for_model(self, intercept: bool) -> "Recipe":
        """An intercept takes the place of a feature map's constant, and of one level of each categorical."""
        if not intercept:
            return Recipe(self.features, self.drop_missing, self.categorical, intercept=False)
        return self._replace(features=self.features.beside_intercept()) if self.features else self


PLAIN = Recipe()
