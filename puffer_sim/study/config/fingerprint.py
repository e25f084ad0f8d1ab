"""A digest of a user's part: its code, and everything that the code refers to.

It follows what a worker is sent. Whatever a notebook or a plugin defines goes by value, so it is
read from memory. Whatever a module defines goes by name, so it is read from disk.
"""

import copyreg
import dis
import hashlib
import sys
from collections.abc import Iterator
from functools import cached_property, partialmethod
from types import CodeType, FunctionType, LazyImportType, MappingProxyType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from pydantic import BaseModel

from puffer_sim.study.config.modules import blind_spot
from puffer_sim.study.config.pickling import resolved

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, type(...))
# What Python and pydantic add to a class. It holds names, lines and addresses, and no behaviour.
_BOOKKEEPING = (
    "__module__", "__doc__", "__dict__", "__weakref__", "__firstlineno__", "__annotat",
    "__signature__", "__slotnames__", "__pydantic_", "__dataclass_", "__class_vars__", "_abc_",
    "model_config", "model_fields",
)  # fmt: skip


class Fingerprint:
    """`modules` are those that it refers to by name. `blind_spots` say what could not be seen."""

    def __init__(self, value: object) -> None:
        self.modules, self.blind_spots = set[str](), list[str]()
        # Holding each object keeps its id from being used again.
        self._seen: dict[int, tuple[int, object]] = {}
        try:
            self.digest = self._digest(value)
        except RecursionError:
            self.digest, self.blind_spots = "", ["it refers to an object that is nested too deeply"]

    def _digest(self, value: Any) -> str:
        if type(value) is LazyImportType:
            value = resolved(value)
        if type(value) in _PLAIN:
            return repr(value)
        # Whether two equal tuples are one object is an accident of compiling.
        if not isinstance(value, tuple | frozenset):
            if id(value) in self._seen:
                return f"object {self._seen[id(value)][0]}"
            self._seen[id(value)] = len(self._seen), value
        digests = [self._digest(each) for each in self._contents(value)]
        return hashlib.sha256(repr([type(value).__name__, digests]).encode()).hexdigest()

    def _contents(self, value: Any) -> Any:
        if type(value) in (tuple, list):
            return value
        if type(value) in (set, frozenset):
            return sorted(value, key=repr)
        if type(value) in (dict, MappingProxyType):
            return value.items()
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return [value.__name__, *([vars(value)] if _goes_by_value(value.__name__) else [])]
        if isinstance(value, type | FunctionType) and _can_be_imported(value):
            self.modules.add(value.__module__)
            return value.__module__, value.__qualname__
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames
        return self._instance(value)

    def _class(self, value: type) -> Any:
        own = {
            name: each for name, each in vars(value).items() if not name.startswith(_BOOKKEEPING)
        }
        fields = value.model_fields if issubclass(value, BaseModel) else {}
        defaults = {name: (each.default, each.default_factory) for name, each in fields.items()}
        return value.__name__, value.__bases__, sorted(own.items()), defaults

    def _function(self, value: FunctionType) -> Any:
        codes = list(_nested(value.__code__))
        names = {name for code in codes for name in code.co_names}
        steps = [step for code in codes for step in dis.get_instructions(code)]
        self.modules |= {step.argval for step in steps if step.opname == "IMPORT_NAME"} - {""}
        if cause := blind_spot(names):
            self.blind_spots.append(f"{value.__qualname__} {cause}")
        used = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        found = {name: value.__globals__[name] for name in sorted(used & value.__globals__.keys())}
        closure = [_held_by(cell) for cell in value.__closure__ or ()]
        return value.__code__, value.__defaults__, value.__kwdefaults__, closure, found, vars(value)

    def _instance(self, value: Any) -> Any:
        if isinstance(value, BaseModel):
            fields = {name: getattr(value, name) for name in type(value).model_fields}
            return type(value), fields, value.__pydantic_private__
        if isinstance(value, property):
            return value.fget, value.fset
        if isinstance(value, cached_property | partialmethod):
            return value.func, getattr(value, "args", ()), getattr(value, "keywords", {})
        # Static and class methods, cached functions and Numba's kernels.
        if hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            recipe = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:
            self.blind_spots.append(f"it refers to a {type(value).__name__}, whose state is hidden")
            return []
        if isinstance(recipe, str):
            self.modules.add(getattr(value, "__module__", None) or "builtins")
            return [recipe]
        return [list(each) if isinstance(each, Iterator) else each for each in recipe]


def _goes_by_value(module: str) -> bool:
    return module == "__main__" or module in cloudpickle.list_registry_pickle_by_value()


def _can_be_imported(value: Any) -> bool:
    if value.__module__ == "builtins":
        return True
    found: Any = sys.modules.get(value.__module__)
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value and not _goes_by_value(value.__module__)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _held_by(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # the variable has not been assigned
        return None
