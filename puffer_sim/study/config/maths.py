"""Maths in a label: the part of TeX that Matplotlib and LaTeX both know, and that is safe in both.

A label is text unless it is written as {math: ...}. Then `$...$` is maths and `\\$` is a dollar.
"""

import re
import string
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from puffer_sim.errors import InputError, unknown
from puffer_sim.study.config.source import locate

FORMULA = re.compile(r"(?<!\\)\$(.*?)(?<!\\)\$", re.DOTALL)
_NAMED = """
    alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi
    rho varrho sigma varsigma tau upsilon phi varphi chi psi omega
    Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega
    ell infty partial nabla prime top perp emptyset forall exists ldots cdots sum prod int
    times cdot pm mp div ast star circ dagger cap cup setminus otimes oplus wedge vee
    leq geq neq ll gg approx sim simeq asymp equiv propto in notin subset subseteq mid
    rightarrow leftarrow Rightarrow uparrow downarrow langle rangle lfloor rfloor lceil rceil Vert
    log ln exp min max inf sup lim arg det dim sin cos Pr quad { } % # _ , ; ! :
"""
_WITH_ONE_ARGUMENT = """
    hat widehat tilde widetilde bar overline dot vec sqrt
    mathrm mathit mathbf mathsf mathtt mathcal mathbb boldsymbol
"""
_N_ARGUMENTS = {
    **{f"\\{name}": 0 for name in _NAMED.split()},
    **{f"\\{name}": 1 for name in _WITH_ONE_ARGUMENT.split()},
    r"\frac": 2,
}
# Other spellings. A label has one line, so its brackets need not grow.
_SYNONYMS = {
    r"\le": r"\leq", r"\ge": r"\geq", r"\ne": r"\neq", r"\to": r"\rightarrow", r"\dots": r"\ldots",
    r"\|": r"\Vert", r"\lVert": r"\Vert", r"\rVert": r"\Vert", r"\lvert": "|", r"\rvert": "|",
    r"\vert": "|", r"\bm": r"\boldsymbol", r"\operatorname": r"\mathrm", "\\ ": r"\;", "~": r"\;",
    r"\left": "", r"\right": "",
}  # fmt: skip
COMMANDS = [*_N_ARGUMENTS, r"\text", *(name for name in _SYNONYMS if name.strip("\\ ~"))]
_PLAIN = frozenset(string.ascii_letters + string.digits + "+-=<>()[]|/*.,:;!?")
_TOKEN = re.compile(r"\\text\s*\{[^{}]*\}|\\[a-zA-Z]+|\\.|\S", re.DOTALL)
_DEEPEST = 6  # Matplotlib's parser runs out of stack not far beyond this


def label_text(given: Any) -> Any:
    """A label as it is stored. In {math: ...}, text with no dollar sign is maths throughout."""
    if not (isinstance(given, Mapping) and list(given) == ["math"]):
        return given
    text = " ".join(str(given["math"] or "").split())
    return text if "$" in text else f"${text}$"


def maths_labels(tree: Any) -> list[str]:
    """The text of each label in a config that asks for maths, once it has been checked."""
    texts = []
    for key, given in _labels(tree):
        if isinstance(given, Mapping) and (key == "label" or "math" in given):
            where = locate(given, list(given)) or getattr(key, "where", "")
            try:
                if label_text(given) is given:
                    raise InputError("a label is text, or {math: TEXT}")
                texts.append(label_text(given))
                normalised(texts[-1])
            except InputError as error:
                raise InputError(": ".join(filter(None, [where, str(key), str(error)]))) from None
    return list(dict.fromkeys(texts))


def _labels(tree: Any, parent: str = "") -> Iterator[tuple[Any, Any]]:
    if isinstance(tree, list):
        for item in tree:
            yield from _labels(item, parent)
    elif isinstance(tree, Mapping):
        for key, value in tree.items():
            # The keys of `methods`, `params` and `where` are the user's own names.
            is_own_name = parent in ("methods", "params", "where")
            if parent == "labels" or (key in ("label", "title") and not is_own_name):
                yield key, value
            else:
                yield from _labels(value, "" if is_own_name else key)


def normalised(label: str) -> str:
    """The label with each formula in the one spelling that both Matplotlib and LaTeX read."""
    try:
        if re.search(r"(?<!\\)\$", FORMULA.sub("", label)):
            raise InputError(r"a $ is not closed; write \$ for a dollar sign")
        return FORMULA.sub(lambda match: f"${' '.join(atoms(match[1]))}$", label)
    except InputError as error:
        raise InputError(f"the maths in '{label}' cannot be set: {error}") from None


def atoms(formula: str) -> list[str]:
    """Each symbol or group with its scripts, with braces around every argument."""
    tokens = deque(filter(None, (_SYNONYMS.get(each, each) for each in _TOKEN.findall(formula))))
    found = _sequence(tokens, 0)
    if tokens:
        raise InputError("a } has no {")
    if not found:
        raise InputError("a formula is empty")
    return found


def _sequence(tokens: deque[str], depth: int) -> list[str]:
    found = []
    while tokens and tokens[0] != "}":
        base = "{}" if tokens[0] in ("^", "_", "'") else _item(tokens, depth)
        primes, scripts = "", dict[str, str]()
        while tokens and tokens[0] in ("^", "_", "'"):
            mark = tokens.popleft()
            if mark in scripts:
                raise InputError(f"one symbol has {mark} twice; group them with braces")
            if mark == "'":
                primes += r"\prime "
            else:
                scripts[mark] = _argument(tokens, mark, depth)
        if primes:
            scripts["^"] = primes + scripts.get("^", "")
        found.append(base + "".join(f"{mark}{{{each}}}" for mark, each in scripts.items()))
    return found


def _item(tokens: deque[str], depth: int) -> str:
    if depth > _DEEPEST:
        raise InputError(f"it is nested past {_DEEPEST} levels")
    token = tokens.popleft()
    if token == "{":
        group = " ".join(_sequence(tokens, depth + 1))
        if not tokens:
            raise InputError("a { is not closed")
        tokens.popleft()
        return f"{{{group}}}"
    if token in _PLAIN:
        return token
    if token in _N_ARGUMENTS:
        arguments = (_argument(tokens, token, depth) for _ in range(_N_ARGUMENTS[token]))
        return token + "".join(f"{{{each}}}" for each in arguments)
    if words := re.fullmatch(r"\\text\s*\{(.*)\}", token):
        if not (words[1] and set(words[1]) <= _PLAIN - set("<>|") | {" "}):
            raise InputError(r"\text takes plain words; put any other text outside the dollars")
        return rf"\text{{{words[1]}}}"
    if token.startswith("\\"):
        raise InputError(unknown("command", token, COMMANDS))
    raise InputError(rf"'{token}' cannot stand between dollars; use a command, such as \rho or \%")


def _argument(tokens: deque[str], owner: str, depth: int) -> str:
    is_group = bool(tokens) and tokens[0] == "{"
    is_absent = not tokens or tokens[0] in ("}", "^", "_", "'")
    item = "" if is_absent else _item(tokens, depth + (not is_group))
    if item in ("", "{}"):
        raise InputError(f"{owner} needs something after it")
    return item[1:-1] if is_group else item
