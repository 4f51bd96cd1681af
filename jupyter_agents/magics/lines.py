"""Accepting the two slips that IPython would refuse: one % with a body, and %% without one."""

import ast
import re

from IPython.core.inputtransformer2 import TransformerManager

from .parser import VERBS, split

_FIRST = re.compile(r"(%%?)agents\b[ \t]*(\S*)(.*)", re.DOTALL)


def one_percent_cell(lines: list[str]) -> list[str]:
    start = next((at for at, line in enumerate(lines) if line.strip()), 0)
    if not lines or not (found := _FIRST.match(lines[start])):
        return [_keep_question(line) for line in lines] if _is_python(lines) else lines
    first, body = lines[start], lines[start + 1 :]
    has_body = any(line.strip() for line in body)
    if found[1] == "%%":
        return lines if has_body else [_keep_question(first[1:])]
    if has_body and _lacks_text(found[2], found[3]):
        return [f"%{first}", *body]
    return [_keep_question(line) for line in lines]


# So that a terminal does not apply it while the body is still to be typed.
vars(one_percent_cell)["has_side_effects"] = True


def _lacks_text(verb: str, rest: str) -> bool:
    """Then the line would be an error alone, so what follows cannot be meant as Python."""
    if verb not in VERBS or "TEXT" not in VERBS[verb][1]:
        return False
    words, text = split(verb, rest, has_body=False)
    return not text and not {"-h", "--help"} & set(words)


def _is_python(lines: list[str]) -> bool:
    """A cell of code with one of our lines in it, and not, say, a string that holds one."""
    if not any(_is_question(line) for line in lines) or "".join(lines).lstrip().startswith("%%"):
        return False
    cell = TransformerManager().transform_cell("".join(map(_keep_question, lines)))
    try:
        constants = [n.value for n in ast.walk(ast.parse(cell)) if isinstance(n, ast.Constant)]
    except SyntaxError:
        return False
    return not any(isinstance(text, str) and "get_ipython()" in text for text in constants)


def _is_question(line: str) -> bool:
    return bool(re.match(r"\s*%agents\s+\w+\s+\S.*\?\s*$", line))


def _keep_question(line: str) -> str:
    """IPython takes a line that ends in ? as a call for help."""
    if not _is_question(line):
        return line
    indent, _, rest = line.partition("%agents")
    return f"{indent}get_ipython().run_line_magic('agents', {rest.strip()!r})\n"
