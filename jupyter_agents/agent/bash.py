"""What a shell command would run, as far as reading it can tell."""

import re
import shlex
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

UNKNOWN = "\x01"  # stands for a word that is known only once the command runs
Words = tuple[str, ...]

_LONGEST = 128_000
_DEEPEST = 8  # of `sh -c` within `sh -c`, or `$(` within `$(`
_QUOTED = r"""\\[^\n]|'[^']*'|"(?:[^"\\$`]|\\[^$`\n])*+\""""
_LITERAL = re.compile(rf"""(?:[^\s|&;<>()$`"'\\]|{_QUOTED})++""")
_EXPANDS = re.compile(r"[*?[]|\{[^{}]*(,|\.\.)")
_HARMLESS_REDIRECT = re.compile(r"\d?>&[12]|(\d?>>?|&>>?|<) */dev/null")
_WRITES_ELSEWHERE = re.compile(r"""[\d&]?>[>|&]?\s*["']?([/~]|.*(\.\.|[$`]))""", re.DOTALL)
_BLANKS = re.compile(r"(\\\n)*[ \t]([ \t]|\\\n)*")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
# The grammar reads an escaped blank or line end as a blank, where bash goes on with the word.
_MISREAD = re.compile(r"[^ \t]\\\n|(?<![\w.-])\\[ \t]|\\[ \t](?![\w.-])")
_CHAINS = {"program", "list", "pipeline", "subshell", "redirected_statement", "negated_command"}
_SIMPLE = {"command", "declaration_command", "unset_command"}
_REDIRECTS = {"file_redirect", "heredoc_redirect", "herestring_redirect"}
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "csh", "tcsh"}
_WRAPPER = re.compile(
    r"env|sudo|doas|su|command|builtin|exec|eval|trap|alias|coproc|nohup|setsid|time|timeout|nice"
    r"|ionice|chrt|taskset|stdbuf|unbuffer|flock|chroot|unshare|busybox|strace|script|watch|ssh"
    r"|xargs|parallel|find|uvx?|pipx|poetry|pdm|hatch|pixi|pipenv|conda|(micro)?mamba|npx|srun"
    r"|python[\d.]*"
)
_BEFORE_PROGRAM = re.compile(rf"-.*|[\d.]+[smh]?|\w+=.*|run|{_WRAPPER.pattern}", re.DOTALL)
_TAKES_VALUE = re.compile(r"-[ugnskICcpP]")


@dataclass
class Script:
    commands: list[Words] = field(default_factory=list)  # as written, with leading assignments
    runs: list["Run"] = field(default_factory=list)  # also from inside `sh -c` and the like
    plain: bool = True  # it is nothing but `commands` of literal words, in chains and pipes
    clear: bool = True  # it could be parsed, and takes no commands from its input or a variable
    writes_elsewhere: bool = False  # a redirect may lead out of the current folder


@dataclass(frozen=True)
class Run:
    """A program with its arguments. If it is a wrapper, any later word may be the real program."""

    words: Words
    wrapper: bool

    @cached_property
    def programs(self) -> dict[str, int]:
        """Where each name that may be run first stands. `python -mpip` and `pip3` run `pip`."""
        found: dict[str, int] = {}
        for at, word in enumerate(self.words if self.wrapper else self.words[:1]):
            name = program(word).removeprefix("-m")
            found.setdefault(name, at)
            found.setdefault(name.rstrip("0123456789."), at)
        return found

    @cached_property
    def program_unknown(self) -> bool:
        """Whether a wrapper is given its program by an expansion."""
        for before, word in pairwise(self.words if self.wrapper else ()):
            if word == UNKNOWN:
                return True
            if not (_BEFORE_PROGRAM.fullmatch(word) or _TAKES_VALUE.fullmatch(before)):
                break
        return False


def program(word: str) -> str:
    return word.rpartition("/")[2].lower()


def written(words: Words) -> str:
    """One of a plain script's commands as text again, with its wildcards still unquoted."""
    return " ".join(
        word if re.fullmatch(r"[\w=/.*?{},-]+", word) else shlex.quote(word) for word in words
    )


@lru_cache(maxsize=64)
def parse(command: str) -> Script:
    script = Script()
    _read(command, script, 0)
    script.plain &= script.clear and bool(script.commands)
    return script


def _read(command: str, script: Script, depth: int) -> None:
    from tree_sitter import Parser

    if len(command) > _LONGEST or depth > _DEEPEST:
        script.clear = False
        return
    source = command.encode(errors="replace")
    root = Parser(_language()).parse(source).root_node
    if root.has_error or _CONTROL.search(command) or _MISREAD.search(command):
        script.clear = False
    pending = [(root, "program", depth)]
    while pending:
        node, parent, level = pending.pop()
        kind = node.type
        if level > _DEEPEST:
            script.clear = False
            continue
        inner = level + kind.endswith("_substitution")
        pending += ((child, kind, inner) for child in reversed(node.named_children))
        if kind in _SIMPLE:
            _read_command(node, source, script, level)
        elif kind == "file_redirect":
            if not _HARMLESS_REDIRECT.fullmatch(_text(node)):
                script.plain = False
                script.writes_elsewhere |= bool(_WRITES_ELSEWHERE.match(_text(node)))
            # The grammar takes the arguments after a redirect for more file names.
            script.clear &= len(node.children_by_field_name("destination")) <= 1
        elif kind == "heredoc_redirect":
            script.plain = False
            # The grammar misses backticks in a heredoc, and some `$(`.
            quoted = any(c.type == "heredoc_start" and _text(c)[0] in "'\"" for c in node.children)
            script.clear &= quoted or not re.search(r"`|\$\(", _text(node))
        elif kind == "command_substitution":  # in backticks, bash reads the text twice
            script.clear &= not (_text(node).lstrip().startswith("`") and "\\" in _text(node))
        elif kind == "simple_expansion":  # the grammar reads `$ name` as one
            script.clear &= len(_text(node).split()) == 1
        elif kind == "expansion":  # and misses backticks in `${name:-…}`
            script.clear &= "`" not in _text(node)
        elif kind == "comment":
            script.clear &= source[node.start_byte - 1 : node.start_byte] in b" \t\n"
        elif kind not in _CHAINS and parent in _CHAINS:
            script.plain = False


def _read_command(node: "Node", source: bytes, script: Script, depth: int) -> None:
    words: list[str] = []
    run: list[str] = []
    end = None
    for child in node.children:
        gap = source[end : child.start_byte].decode() if end else " "
        end, text = child.end_byte, _text(child)
        if child.type in _REDIRECTS:
            script.plain &= child.type == "file_redirect"
            continue
        # Where the grammar and bash disagree about where a word ends, trust neither.
        script.clear &= bool(_BLANKS.fullmatch(gap)) and text[:1] != "\n"
        word = shlex.split(text)[0] if _LITERAL.fullmatch(text) else UNKNOWN
        script.plain &= word != UNKNOWN
        words.append(word)
        if run or child.type != "variable_assignment":
            expands = _EXPANDS.search(re.sub(_QUOTED, "", text))
            run += [word, UNKNOWN] if expands else [word]
            script.clear &= not (child.type == "command_name" and (expands or word == UNKNOWN))
    if depth == 0:
        script.commands.append(tuple(words))
    if run:
        _look_inside(tuple(run), script, depth)


def _look_inside(words: Words, script: Script, depth: int) -> None:
    name = program(words[0])
    wrapper = bool(_WRAPPER.fullmatch(name))
    if name.startswith("python"):
        wrapper = any(word.startswith("-m") for word in words)
    elif name == "find":
        wrapper = any(word.startswith(("-exec", "-ok")) for word in words)
    names = [program(word) for word in words] if wrapper else [name]
    fed = {"xargs", "parallel"}.intersection(names)
    script.runs.append(Run((*words, UNKNOWN) if fed else words, wrapper))

    shell = next((at for at, name in enumerate(names) if name in _SHELLS), None)
    if shell is not None and words[shell + 1 :] != ("--version",):
        given = [word for word in words[shell + 1 :] if not word.startswith("-")]
        inline = any(re.fullmatch(r"-\w*c\w*", word) for word in words[shell + 1 :])
        from_input = not given or "-s" in words or given[0].startswith("/dev/")
        script.clear &= not from_input and given[0] != UNKNOWN and not (inline and fed)
        script.clear &= not (inline and UNKNOWN in given[:3])
        inner = given if inline else []
    elif "eval" in names:
        inner = [" ".join(words[names.index("eval") + 1 :])]
    elif name in ("source", "."):
        script.clear &= UNKNOWN not in words[1:2] and "/dev/stdin" not in words
        inner = []
    elif name in ("env", "su", "trap", "alias", "flock", "script", "watch", "ssh", "parallel"):
        inner = [re.sub(r"^(-S|[\w-]+=)", "", word) for word in words[1:] if " " in word]
    else:
        inner = []
    for text in inner:
        _read(text, script, depth + 1)


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


@cache
def _language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())
