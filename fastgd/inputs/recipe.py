"""What the caller says about the data, before any is seen."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import Message, Option, OptionName
from ..support.checks import choice
from ..support.choices import MISSING
from .features import FeatureMap
from .levels import LevelList

if TYPE_CHECKING:
    from .formula.model import Formula


class Recipe(NamedTuple):
    """An encoder is learnt from this and the data.

    `categorical` and `absorb` map columns to their levels, if those are given.
    """

    features: FeatureMap | None = None
    drop_missing: bool = False
    categorical: Mapping[str, list[Any] | None] = {}
    intercept: bool = True
    absorb: Mapping[str, list[Any] | None] = {}
    formula: Formula | None = None

    @classmethod
    def checked(
        cls, features: Any = None, missing: Any = "raise", categorical: Any = None, absorb: Any = None
    ) -> Recipe:
        if features is None and categorical is None and absorb is None and missing == "raise":
            return PLAIN
        if features is not None and not isinstance(features, FeatureMap):
            raise TypeError(f"features must be a Polynomial or a GaussianBasis, not {features!r:.60}")
        recipe = cls(features, choice(missing, "missing", MISSING) == "drop")
        if categorical is None and absorb is None:
            return recipe
        from .categories import declared_levels

        recipe = recipe._replace(categorical=declared_levels(categorical), absorb=declared_levels(absorb, "absorb"))
        for name in recipe.absorb:
            if name in recipe.categorical:
                options = Message(Option("categorical"), ", which lists its levels, and ", Option("absorb"))
                raise ValueError(Message(f"Column {name!r} is in both ", options, ", which does not. Choose one"))
        return recipe.for_model(intercept=True) if recipe.absorb else recipe

    @property
    def declared(self) -> Mapping[str, list[Any] | None]:
        """The columns of both options."""
        return {**self.categorical, **self.absorb}

    @property
    def absorbs(self) -> bool:
        return bool(self.absorb or (self.formula and self.formula.parsed.absorbed))

    def with_formula(self, text: str) -> Recipe:
        from .formula.model import Formula

        if self.features:
            problem = " does not go with a formula. Write the features in it, as in poly(x, 2) or bs(x, df=5)"
            raise ValueError(Message(OptionName("features"), problem))
        if self.absorb and Formula(text).parsed.absorbed:
            raise ValueError(Message("Columns are absorbed both after | and by ", OptionName("absorb"), ". Choose one"))
        return self._replace(formula=Formula(text, tuple(self.absorb)))

    def with_levels(self, levels: Mapping[str, list[Any]]) -> Recipe:
        """With the levels that a survey found. A column that is not absorbed is listed."""
        levels = {name: LevelList.of(found) for name, found in levels.items()}
        listed = {name: found for name, found in levels.items() if name not in self.absorb}
        absorb = {name: levels.get(name, given) for name, given in self.absorb.items()}
        return self._replace(categorical={**self.categorical, **listed}, absorb=absorb)

    def for_model(self, intercept: bool) -> Recipe:
        """An intercept takes the place of a feature map's constant, and of one level of each categorical.

        So does an absorbed column.
        """
        if not (intercept or self.absorb):
            return self._replace(intercept=False)
        return self._replace(features=self.features.beside_intercept()) if self.features else self


PLAIN = Recipe()
