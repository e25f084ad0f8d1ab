"""Pickling users' code, which may name an import that is still lazy."""

import io
from types import LazyImportType
from typing import Any

import cloudpickle

from puffer_sim.errors import InputError
from puffer_sim.trees import unchanged


def resolved(lazy_import: LazyImportType) -> Any:
    try:
        return lazy_import.resolve()
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"a lazy import in a part of yours failed: {cause}") from None


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if type(value) is LazyImportType:
            return unchanged, (resolved(value),)
        return super().reducer_override(value)


def dumps(value: object) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()
