"""The base of every design, signal, noise, preconditioner, penalty, selector and metric."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from puffer_sim.errors import InputError, unknown
from puffer_sim.trees import map_leaves, unchanged

FAMILIES: dict[str, type[Component]] = {}


class Settings(BaseModel):
    """Frozen, validated settings that reject a misspelt key."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        coerce_numbers_to_str=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            known = list(cls.model_fields)
            for key in value:
                if key not in known:
                    raise invalid((str(key),), unknown("key", key, known or ["kind"]))
        return value

    def settings(self) -> dict[str, Any]:
        """The plain data that would build this again."""
        return {name: _plain(getattr(self, name), "settings") for name in type(self).model_fields}

    def identity(self) -> dict[str, Any]:
        """The settings that are not at their defaults, so that a new option changes no key."""
        return {
            name: _plain(getattr(self, name), "identity")
            for name, field in type(self).model_fields.items()
            if getattr(self, name) != field.get_default(call_default_factory=True)
        }

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return self

    def parts(self) -> Iterator[Component]:
        """Every component in here, at any depth."""
        if isinstance(self, Component):
            yield self
        for name in type(self).model_fields:
            if isinstance(value := getattr(self, name), Settings):
                yield from value.parts()


class Component(Settings):
    """One named part. A subclass that sets `kind` can be used in a config by that name."""

    kind: ClassVar[str]
    role: ClassVar[str]
    kinds: ClassVar[dict[str, type[Any]]]
    default_kind: ClassVar[str | None] = None

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if "role" in vars(cls):
            cls.kinds = {}
            FAMILIES[cls.role] = cls
        if "kind" in vars(cls):
            if cls.kind in cls.kinds and cls.kinds[cls.kind].is_built_in():
                raise InputError(f"the {cls.role} '{cls.kind}' is built in; pick another kind")
            cls.kinds[cls.kind] = cls
        elif "role" not in vars(cls):
            cls.kind = cls.__name__

    @classmethod
    def is_built_in(cls) -> bool:
        return cls.__module__.startswith("puffer_sim.")

    @model_validator(mode="wrap")
    @classmethod
    def _choose_kind(cls, value: Any, handler: Callable[[Any], Self]) -> Any:
        if "role" not in vars(cls) or isinstance(value, cls):
            return handler(value)
        given = dict(value) if isinstance(value, Mapping) else {"kind": value}
        kind = given.pop("kind", None) or cls.default_kind
        if kind is None:
            raise ValueError(f"needs a kind, one of {', '.join(cls.kinds)}")
        if not isinstance(kind, str) or kind not in cls.kinds:
            raise invalid(("kind",), unknown(cls.role, kind, cls.kinds))
        return cls.kinds[kind].model_validate(given)

    @classmethod
    def parse(cls, value: object) -> Self:
        """Build one from its kind, a mapping with `kind`, or an instance."""
        try:
            return cls.model_validate(value)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or cls.role
            raise InputError(f"{where}: {explain(first)}") from None

    def settings(self) -> dict[str, Any]:
        return {"kind": self.kind, **super().settings()}

    def identity(self) -> dict[str, Any]:
        return {"kind": self.kind, **super().identity()}

    def users_code(self) -> Any:
        """The class or function from outside this package that does this part's work, if any."""
        return None if self.is_built_in() else type(self)

    def outside_inputs(self) -> str:
        """A digest of any data file that decides this part's numbers."""
        return ""


def invalid(location: tuple[str | int, ...], message: str) -> ValidationError:
    """An error for a validator to raise about a key below the one being validated."""
    details: Any = {"type": "value_error", "loc": location, "input": 0, "ctx": {"error": message}}
    return ValidationError.from_exception_data("config", [details])


def explain(error: ErrorDetails) -> str:
    """One of pydantic's errors as a plain sentence."""
    if error["type"] == "value_error":
        return str(error["ctx"]["error"])
    if error["type"] == "missing":
        return "is required"
    wanted = "should be a mapping" if error["type"] == "model_type" else error["msg"]
    return f"got {error['input']!r:.60}, but it {wanted.removeprefix('Input ')}"


def _plain(value: Any, view: str) -> Any:
    def convert(leaf: Any) -> Any:
        if isinstance(leaf, Settings):
            return getattr(leaf, view)()
        return str(leaf) if isinstance(leaf, Path) else leaf

    return map_leaves(value, convert, rename=unchanged)
