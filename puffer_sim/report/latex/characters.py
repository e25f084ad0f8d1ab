"""Each character as ASCII LaTeX that needs no package, and about how wide it is."""

import string
import unicodedata

_SPECIAL = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # The default font has no straight quote, and Babel may make it a command.
    '"': r"\texttt{\char34}",
    # After ! or ? it would form a ligature.
    "`": "{}`",
    # After \\ these would start an optional argument.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
# By their Unicode names, since many of these look alike.
_IN_TEXT = {
    "EN DASH": "{--}", "EM DASH": "{---}", "HYPHEN": "-", "HORIZONTAL ELLIPSIS": r"\ldots{}",
    "LEFT SINGLE QUOTATION MARK": "{}`", "RIGHT SINGLE QUOTATION MARK": "'",
    "LEFT DOUBLE QUOTATION MARK": "{}``", "RIGHT DOUBLE QUOTATION MARK": "''",
    "SECTION SIGN": r"\S{}",
    "POUND SIGN": r"\pounds{}", "EURO SIGN": r"\texteuro{}", "COPYRIGHT SIGN": r"\copyright{}",
    "LATIN SMALL LETTER SHARP S": r"\ss{}", "LATIN SMALL LETTER DOTLESS I": r"\i{}",
    "LATIN SMALL LETTER AE": r"\ae{}", "LATIN CAPITAL LETTER AE": r"\AE{}",
    "LATIN SMALL LIGATURE OE": r"\oe{}", "LATIN CAPITAL LIGATURE OE": r"\OE{}",
    "LATIN SMALL LETTER O WITH STROKE": r"\o{}", "LATIN CAPITAL LETTER O WITH STROKE": r"\O{}",
    "LATIN SMALL LETTER L WITH STROKE": r"\l{}", "LATIN CAPITAL LETTER L WITH STROKE": r"\L{}",
}  # fmt: skip
_IN_MATHS = {
    "MINUS SIGN": "-", "MULTIPLICATION SIGN": r"\times", "DIVISION SIGN": r"\div",
    "PLUS-MINUS SIGN": r"\pm", "MIDDLE DOT": r"\cdot", "DOT OPERATOR": r"\cdot",
    "BULLET": r"\bullet", "SQUARE ROOT": r"\surd", "INFINITY": r"\infty", "SCRIPT SMALL L": r"\ell",
    "LESS-THAN OR EQUAL TO": r"\leq", "GREATER-THAN OR EQUAL TO": r"\geq", "NOT EQUAL TO": r"\neq",
    "ALMOST EQUAL TO": r"\approx", "TILDE OPERATOR": r"\sim", "PROPORTIONAL TO": r"\propto",
    "MUCH LESS-THAN": r"\ll", "MUCH GREATER-THAN": r"\gg", "ELEMENT OF": r"\in",
    "RIGHTWARDS ARROW": r"\rightarrow", "LEFTWARDS ARROW": r"\leftarrow",
    "UPWARDS ARROW": r"\uparrow", "DOWNWARDS ARROW": r"\downarrow", "N-ARY SUMMATION": r"\sum",
    "PARTIAL DIFFERENTIAL": r"\partial", "DOUBLE VERTICAL LINE": r"\Vert", "INCREMENT": r"\Delta",
    "DEGREE SIGN": r"{}^\circ", "PRIME": r"{}^\prime", "FRACTION SLASH": "/",
    "DAGGER": r"\dagger", "DOUBLE DAGGER": r"\ddagger",
    "GREEK SMALL LETTER FINAL SIGMA": r"\varsigma", "GREEK SMALL LETTER OMICRON": "o",
    "GREEK SMALL LETTER EPSILON": r"\varepsilon", "GREEK SMALL LETTER PHI": r"\varphi",
    "GREEK LUNATE EPSILON SYMBOL": r"\epsilon", "GREEK PHI SYMBOL": r"\phi",
}  # fmt: skip
# TeX names no Greek capital that looks like a Latin one.
_LATIN_CAPITALS = {
    "ALPHA": "A", "BETA": "B", "EPSILON": "E", "ZETA": "Z", "ETA": "H", "IOTA": "I", "KAPPA": "K",
    "MU": "M", "NU": "N", "OMICRON": "O", "RHO": "P", "TAU": "T", "CHI": "X",
}  # fmt: skip
_GREEK = {chr(code) for code in (*range(0x391, 0x3A2), *range(0x3A3, 0x3AA), *range(0x3B1, 0x3CA))}
# Each combining mark's command in text and in maths.
_ACCENTS = {
    "\u0300": ("`", "grave"), "\u0301": ("'", "acute"), "\u0302": ("^", "hat"),
    "\u0303": ("~", "tilde"), "\u0304": ("=", "bar"), "\u0306": ("u", "breve"),
    "\u0307": (".", "dot"), "\u0308": ('"', "ddot"), "\u030a": ("r", "mathring"),
    "\u030b": ("H", ""), "\u030c": ("v", "check"), "\u0323": ("d", ""), "\u0327": ("c", ""),
}  # fmt: skip
# Upper bounds in Computer Modern, in ems. Times and most other text fonts are narrower.
_WIDTHS = {
    **dict.fromkeys(string.ascii_lowercase, 0.56),
    **dict.fromkeys(string.digits + 'agovxy$/*~^"\\{}?_', 0.53),
    **dict.fromkeys("cez", 0.45),
    **dict.fromkeys("Irst()", 0.4),
    **dict.fromkeys("fijl .,:;!'`|[]-", 0.34),
    **dict.fromkeys("mM%", 0.92),
    **dict.fromkeys("W\u2014\u2026\u2192\u2190\u221e\u2211\u00c6\u0152", 1.2),
    "w": 0.73,
}
_OTHER_WIDTH = 0.84


def set_character(character: str) -> tuple[str, float] | None:
    """Its LaTeX and its width in ems, or None. It may be followed by combining marks."""
    base = character[0]
    width = _WIDTHS.get(base, _OTHER_WIDTH)
    if len(character) == 1:
        if maths := _in_maths(base):
            # The braces stop TeX from spacing it as an operator, since the text has its own spaces.
            return f"${{{maths}}}$", width
        if text := _in_text(base):
            return text, width
    decomposed = unicodedata.normalize("NFD", character)
    if len(decomposed) > 1:
        accented = _accented(decomposed[0], decomposed[1:])
        return (accented, width) if accented else None
    return _from_simpler(character)


def _in_text(character: str) -> str | None:
    if character.isascii() and character.isprintable():
        return _SPECIAL.get(character, character)
    return _IN_TEXT.get(unicodedata.name(character, ""))


def _in_maths(character: str) -> str | None:
    name = unicodedata.name(character, "")
    if name in _IN_MATHS or character not in _GREEK:
        return _IN_MATHS.get(name)
    letter = name.split()[-1].replace("LAMDA", "LAMBDA")
    if character.isupper() and letter in _LATIN_CAPITALS:
        return rf"\mathrm{{{_LATIN_CAPITALS[letter]}}}"
    return f"\\{letter.capitalize() if character.isupper() else letter.lower()}"


def _accented(base: str, marks: str) -> str | None:
    if not all(mark in _ACCENTS for mark in marks):
        return None
    is_maths = base not in string.ascii_letters
    latex = _in_maths(base) if is_maths else base
    for mark in marks:
        command = _ACCENTS[mark][is_maths]
        latex = f"\\{command}{{{latex}}}" if latex and command else None
    return f"${latex}$" if latex and is_maths else latex


def _from_simpler(character: str) -> tuple[str, float] | None:
    """A subscript, a superscript, a ligature or a styled letter, from its plain characters."""
    simpler = unicodedata.normalize("NFKC", character)
    parts = [set_character(each) for each in simpler] if simpler != character else [None]
    if None in parts:
        return None
    latex = "".join(part[0] for part in parts if part)
    form = unicodedata.decomposition(character).partition(" ")[0]
    command = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}.get(form)
    return f"{command}{{{latex}}}" if command else latex, sum(part[1] for part in parts if part)
