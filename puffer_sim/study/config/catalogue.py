"""Every component and key, for `list`, the reference page and the JSON Schema."""

import inspect
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from puffer_sim.regression.component import FAMILIES, Component, Settings
from puffer_sim.simulation import metrics  # noqa: F401  (registers its kinds, and the methods')
from puffer_sim.simulation.draw import DataSettings
from puffer_sim.study.config.schema import Claim, Config, Page, Plot, describe_range

ORDER = ("design", "signal", "noise", "method", "preconditioner", "penalty", "selector", "metric")


class Entry(NamedTuple):
    kind: str
    parameters: list[str]
    description: str


def entries(family: str) -> list[Entry]:
    return [
        Entry(kind, [parameter(*item) for item in part.model_fields.items()], _description(part))
        for kind, part in FAMILIES[family].kinds.items()
    ]


def parameter(name: str, field: FieldInfo) -> str:
    """Such as "gamma = 3.7 (above 1)"."""
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    allowed = " or ".join(choices) or describe_range(field)
    text = name if field.is_required() else f"{name} = {default_of(field)}"
    return f"{text} ({allowed})" if allowed else text


def default_of(field: FieldInfo) -> str:
    value = field.get_default(call_default_factory=True)
    if isinstance(value, Component):
        return value.kind
    return "null" if value in (None, (), {}) else str(value).lower() or '""'


def json_schema() -> dict[str, Any]:
    """Like the models' own, but any scalar may be a list to sweep, and any part just its kind."""
    definitions = {family: _family(family) for family in ORDER}
    data = _object(DataSettings)
    data["properties"]["together"] = {"type": "array", "items": {"type": "object"}}
    theta = {"type": "object", "properties": {"theta": _swept({"type": "number"})}}
    data["properties"]["n"] = {"anyOf": [_swept({"type": "integer", "minimum": 2}), theta]}
    schema = _object(Config, can_sweep=False)
    plot = _object(Plot, can_sweep=False)
    maths = {"type": "object", "required": ["math"], "maxProperties": 1}
    label = {"anyOf": [{"type": ["string", "number", "null"]}, maths]}
    for titled in (schema, plot):
        titled["properties"]["title"] |= label
    for part in (each for family in definitions.values() for each in family["anyOf"][1:]):
        if "label" in part["properties"]:
            part["properties"]["label"] = label
    schema["properties"] |= {
        "data": data,
        "methods": {"type": "object", "additionalProperties": _reference("method")},
        "selector": _swept(_reference("selector")),
        "engine": {"enum": ["exact", "glmnet"]},
        "metrics": _swept(_reference("metric")),
        "plot": _swept(plot),
        "figure": _object(Page, can_sweep=False),
        "claims": {"type": "array", "items": _object(Claim, can_sweep=False)},
    }
    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "puffer-sim config"}
    return {**header, **schema, "definitions": definitions}


def _description(part: type) -> str:
    return " ".join(inspect.cleandoc(part.__doc__ or "").split())


def _reference(family: str) -> dict[str, Any]:
    return {"$ref": f"#/definitions/{family}"}


def _swept(schema: dict[str, Any]) -> dict[str, Any]:
    return {"anyOf": [schema, {"type": "array", "items": schema}]}


def _family(family: str) -> dict[str, Any]:
    root, options = FAMILIES[family], []
    for kind, part in root.kinds.items():
        option = _object(part)
        option["properties"]["kind"] = {"const": kind}
        if family != "metric":
            option["properties"]["label"] = {"type": "string"}
        if family == "method":
            option["properties"]["metrics"] = _swept(_reference("metric"))
        options.append(option | ({} if kind == root.default_kind else {"required": ["kind"]}))
    return {"anyOf": [{"enum": [*root.kinds, None]}, *options]}


def _object(model: type[Settings], *, can_sweep: bool = True) -> dict[str, Any]:
    properties = {name: _field(field, can_sweep) for name, field in model.model_fields.items()}
    return {
        "type": "object",
        "description": _description(model),
        "properties": properties,
        "additionalProperties": False,
    }


def _field(field: FieldInfo, can_sweep: bool) -> dict[str, Any]:
    annotation: Any = field.annotation
    described = {"description": field.description} if field.description else {}
    if isinstance(annotation, type) and issubclass(annotation, Component):
        return _swept(_reference(annotation.role))
    if get_origin(annotation) is dict:
        return {"type": "object", **described}
    if get_origin(annotation) is tuple:
        return described
    schema = TypeAdapter(annotation).json_schema()
    if not can_sweep:
        return {**({} if annotation is str else schema), **described}
    follows = {"type": "object", "required": ["same_as"]}
    return {"anyOf": [*_swept(schema)["anyOf"], follows]}
