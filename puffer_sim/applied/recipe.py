"""What a saved fit holds for `predict`, and how it is read back."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from puffer_sim.errors import InputError
from puffer_sim.tables.dataset import Missing
from puffer_sim.tables.encoding import Encoding, Factor

FORMAT_VERSION = 1  # of fit.json


class Recipe(BaseModel):
    """All that a prediction needs. The lists of numbers have an entry for each column of X."""

    sources: list[str]
    factors: dict[str, Factor]
    alleles: dict[str, tuple[str, str]]  # the counted one first
    means: list[float]
    coefficients: list[float]
    intercept: float
    chosen: dict[str, float]
    chosen_intercept: float
    missing: Missing
    na: list[str]
    id: str | None
    classes: tuple[str, str] | None = None  # if so, it gives the log odds of the second

    @property
    def encoding(self) -> Encoding:
        return Encoding(self.sources, self.factors)

    def only_chosen(self) -> Self:
        """With the chosen model in place of the average over models."""
        coefs = [self.chosen.get(name, 0.0) for _, name in self.encoding.columns()]
        return self.model_copy(update={"coefficients": coefs, "intercept": self.chosen_intercept})


def load_recipe(location: Path) -> Recipe:
    """From a fit's folder, or its fit.json."""
    path = location / "fit.json" if location.is_dir() else location
    if not path.is_file():
        inner = sorted(each.parent.name for each in location.glob("*/fit.json"))
        hint = (
            f"name one of its folders: {', '.join(inner)}" if inner else "make one with fit --out"
        )
        raise InputError(f"{location} holds no fit.json; {hint}")
    try:
        record = json.loads(path.read_bytes())
        version = record.get("format_version", 0)
        if version != FORMAT_VERSION:
            remedy = "upgrade puffer-sim" if version > FORMAT_VERSION else "run the fit again"
            raise InputError(f"{path} is from a release whose fits this one cannot apply; {remedy}")
        recipe = Recipe.model_validate(record["recipe"])
    except InputError:
        raise
    except ValueError, KeyError, AttributeError, TypeError:
        raise InputError(f"{path} is not a saved fit, or is damaged") from None
    if not len(recipe.means) == len(recipe.coefficients) == len(list(recipe.encoding.columns())):
        raise InputError(f"{path} is damaged: its lists differ in length")
    return recipe
