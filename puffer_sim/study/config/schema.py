"""The keys of a config, apart from `data` and `methods`, which the components define."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from puffer_sim.errors import InputError
from puffer_sim.regression.component import Component, Settings, explain, invalid
from puffer_sim.study.config.maths import label_text
from puffer_sim.study.config.source import locate, plain

Item = TypeVar("Item")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


OneOrMore = Annotated[tuple[Item, ...], BeforeValidator(_as_list)]
Label = Annotated[str, BeforeValidator(label_text)]


def as_number(value: object) -> float | None:
    try:
        return float(value)  # type: ignore[arg-type]
    except TypeError, ValueError:
        return None


class Selection(Settings):
    """The values of one parameter to keep: one value, a list, or a range with `min` and `max`."""

    values: OneOrMore[str] = ()
    min: float | None = None
    max: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_values(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping) else {"values": value}

    def admits(self, value: object) -> bool:
        number = as_number(value)
        if self.values:
            return any(
                each.lower() == str(value).lower() or number == as_number(each) is not None
                for each in self.values
            )
        if number is None:
            return False
        return (self.min is None or number >= self.min) and (self.max is None or number <= self.max)


class Plot(Settings):
    """One grid of panels. Whatever is left out is chosen from the swept parameters."""

    kind: Literal["lines", "box", "jitter", "difference", "tradeoff", "heatmap", "geometry"] = (
        Field("lines", description="What to draw.")
    )
    title: Label | None = Field(None, description="A heading for this grid.")
    x: str | None = Field(None, description="The horizontal parameter; in a trade-off, a metric.")
    y: str | None = Field(
        None, description="A heat map's vertical parameter, or a trade-off's metric."
    )
    along: OneOrMore[str] = Field(
        (), description="The parameters that a trade-off's curves follow."
    )
    baseline: str | None = Field(None, description="The method that a difference is taken from.")
    rows: OneOrMore[str] = Field((), description="Parameters, `metric` or `method`, one to a row.")
    columns: OneOrMore[str] = Field((), description="The same for columns.")
    overlay: bool = Field(False, description="Draw the metrics as lines in one panel.")
    metrics: OneOrMore[str] = Field((), description="The metrics to draw; by default all.")
    methods: OneOrMore[str] = Field((), description="The methods to draw; by default all.")
    where: dict[str, Selection] = Field({}, description="The cells to draw; by default all.")
    xscale: Literal["linear", "log"] | None = Field(None, description="By default, what suits x.")
    yscale: Literal["linear", "log"] = Field("linear", description="The scale of the metrics.")
    band: Literal["se", "sd", "none"] = Field(
        "se", description="Shade the mean plus or minus this."
    )
    points: bool = Field(False, description="Draw each replicate.")
    lines: dict[str, float] = Field({}, description="A dashed level for each metric named.")
    labels: dict[str, Label] = Field({}, description="Text for parameters, their values, metrics.")
    limits: dict[str, tuple[float | None, ...]] = Field(
        {}, description="[low, high] for each parameter or metric named, or for `x` or `y`."
    )

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        for key, kind in (("along", "tradeoff"), ("baseline", "difference")):
            if getattr(self, key) and self.kind != kind:
                raise invalid((key,), f"goes with kind: {kind}")
        if self.kind == "tradeoff" and not (self.x and self.y and self.x != self.y):
            raise invalid(("kind",), "a tradeoff needs two different metrics, as x and y")
        if self.kind == "difference" and self.baseline is None:
            raise invalid(("kind",), "a difference needs a method as its baseline")
        if self.kind == "difference" and self.yscale == "log":
            raise invalid(("yscale",), "a difference can be negative, so its scale is linear")
        return self

    @model_validator(mode="after")
    def _limits_are_ranges(self) -> Self:
        for name, ends in self.limits.items():
            given = [end for end in ends if end is not None]
            if len(ends) != 2 or given != sorted(set(given)):
                raise invalid(("limits", name), "write [low, high], with null for an end left free")
            scale = self.xscale if name in ("x", self.x) else self.yscale
            if scale == "log" and any(end <= 0 for end in given):
                raise invalid(("limits", name), "a log scale needs limits above 0")
        return self


class Page(Settings):
    """The size of the whole figure, and of its type."""

    width: float | None = Field(
        None,
        ge=2,
        le=50,
        description="In inches; by default 3.3 for each column of panels, and at least 6.4.",
    )
    panel_height: float | None = Field(
        None, ge=1, le=20, description="In inches; by default, what suits the width."
    )
    font_size: float = Field(9.0, ge=4, le=24, description="In points.")
    heading: bool = Field(True, description="Write the study's title above the figure.")


class Claim(Settings):
    """A statement about means. Give one of `above`, `below` and `near`."""

    statement: str = Field(description="The claim in words.")
    section: str = Field("", description="Where it is made.")
    metric: str = Field(description="The metric that it is about.")
    method: OneOrMore[str] = Field(min_length=1, description="It must hold for each of these.")
    where: dict[str, Selection] = Field({}, description="The cells; by default all.")
    above: OneOrMore[str] = Field((), description="Numbers, methods, or `method:metric`.")
    below: OneOrMore[str] = Field((), description="The same.")
    near: OneOrMore[str] = Field((), description="The same; needs `within`.")
    within: float | None = Field(None, gt=0, description="The distance that counts as near.")
    by: float = Field(0.0, description="The margin for `above` or `below`.")
    over: Literal["each_cell", "average", "each_draw"] = Field(
        "each_cell", description="Judge each cell's mean, their average, or every single draw."
    )
    not_reproduced: str | None = Field(None, description="The reason, if it is known to fail.")

    @model_validator(mode="after")
    def _has_one_comparison(self) -> Self:
        if bool(self.above) + bool(self.below) + bool(self.near) != 1:
            raise invalid(("statement",), "a claim needs exactly one of above, below and near")
        if bool(self.near) != (self.within is not None):
            raise invalid(("near",), "near and within go together")
        return self


class Config(Settings):
    """A study."""

    title: Label | None = Field(None, description="The figure's heading.")
    seed: int = Field(0, ge=0, description="With a cell's settings, it fixes the random numbers.")
    replicates: int = Field(10, ge=1, description="Draws for each cell.")
    extends: str | None = Field(
        None, description="A config whose keys, claims aside, and stored rows this one starts from."
    )
    plugins: OneOrMore[str] = Field((), description="Python files that define your own parts.")
    watch: OneOrMore[str] | None = Field(
        None, description="Every file that your parts read or run; [] if there is none that counts."
    )
    timeout: float | None = Field(
        None, gt=0, description="The seconds after which one fit is stored as failed."
    )
    data: dict[str, Any] = Field(description="n, p, design, signal, noise and `together`.")
    methods: dict[str, Any] = Field(min_length=1, description="Methods, by names of your choice.")
    selector: Any = Field(None, description="The selector of path methods that name none.")
    engine: Any = Field(None, description="The engine of path methods that name none.")
    metrics: OneOrMore[Any] = Field(min_length=1, description="What to measure for each method.")
    plot: OneOrMore[Plot] = Field((), description="One plot, or several to stack.")
    figure: Page | None = Field(None, description="The figure's width and font size.")
    claims: tuple[Claim, ...] = Field((), description="What `check` judges.")


def validate[Validated: Settings](
    model: type[Validated], tree: Any, prefix: str = "", anchor: str = ""
) -> Validated:
    """Build a model from a tree, or raise an error with the line, the key and the cause."""
    try:
        return model.model_validate(plain(tree))
    except ValidationError as failure:
        error = failure.errors()[0]
        steps = [step for step in error["loc"] if not str(step).startswith("<")]
        message = explain(error)
        is_out_of_range = error["type"].startswith(("greater_than", "less_than"))
        if is_out_of_range and (bounds := _range(model, tree, steps)):
            message = f"got {error['input']}, but it should be {bounds}"
        elif error["type"].endswith("_parsing") and re.fullmatch(r"[\d.]+(,\d+)+", error["input"]):
            message += "; use a decimal point, and no thousands separator"
        key = ".".join(filter(None, [prefix, *map(str, steps)]))
        where = locate(tree, steps) or getattr(tree, "where", "") or anchor
        raise InputError(": ".join(filter(None, [where, key, message]))) from None


def model_for(annotation: Any, tree: Any) -> type[Settings] | None:
    """The settings class that a tree would be read as."""
    if not isinstance(annotation, type):
        return next(filter(None, (model_for(each, tree) for each in get_args(annotation))), None)
    if issubclass(annotation, Component) and "role" in vars(annotation):
        kind = tree.get("kind") if isinstance(tree, Mapping) else tree
        return annotation.kinds.get(str(kind or annotation.default_kind))
    return annotation if issubclass(annotation, Settings) else None


def describe_range(field: Any) -> str:
    """A field's bounds in words."""
    words = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
    return " and ".join(
        f"{word} {getattr(rule, name):g}"
        for name, word in words.items()
        for rule in field.metadata
        if hasattr(rule, name)
    )


def _range(annotation: Any, tree: Any, steps: list[str | int]) -> str:
    """Both bounds of the field at `steps`, where pydantic would name only the one broken."""
    field = None
    for step in steps:
        model = model_for(annotation, tree)
        if not (model and isinstance(tree, Mapping) and step in model.model_fields):
            return ""
        field = model.model_fields[step]
        annotation, tree = field.annotation, tree.get(step)
    return describe_range(field)
