"""Loading the files that define users' own parts."""

import hashlib
import importlib.util
import sys
import traceback
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path

import cloudpickle

from puffer_sim.errors import InputError


def load_plugin(path: Path) -> None:
    """Run a file, which registers the components that it defines."""
    if not path.is_file():
        raise InputError(f"{path}: no such plugin file")
    source = path.read_bytes().replace(b"\r\n", b"\n")
    name = f"puffer_plugin_{hashlib.sha256(source).hexdigest()[:16]}"
    spec = ModuleSpec(name, SourceFileLoader(name, str(path)))
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    module.__file__ = str(path)
    try:
        exec(compile(source, str(path), "exec"), vars(module))
    except Exception as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", "?")
        raise InputError(f"{path}, line {line}: {type(error).__name__}: {error}") from None
    # Workers get the classes themselves, so they need no copy of the file.
    cloudpickle.register_pickle_by_value(module)
