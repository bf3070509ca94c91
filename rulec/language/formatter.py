"""Put a spec's text into the canonical layout, keeping its comments, order and spellings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby

from rulec.language.parser import parse_with_syntax
from rulec.language.resolve.conditions import OPERATORS
from rulec.language.resolve.formulas import FORMULA_RULES, ungrouped
from rulec.language.syntax.reading import Syntax
from rulec.language.syntax.tokens import Token, Tree, span_of, statements
from rulec.spec.layout import INDENT, Line, lay_out
from rulec.support.collector import paused
from rulec.support.errors import RulecError

_OPENING, _CLOSING = ("(", "[", "{"), (")", "]", "}")
_JOINED = (*_CLOSING, ",", ":", "%")  # to what stands before
_SPELLINGS = {**OPERATORS, "−": "-"}


def format_text(text: str, file: str = "<text>") -> str:
    """The same spec with the same comments, in the canonical layout."""
    with paused():
        spec, syntax = parse_with_syntax(text, file)
        formatted = lay_out(_lines(syntax))
        comments = _comments(syntax)
        del syntax
        if formatted != str(spec):
            again, syntax = parse_with_syntax(formatted, file)
            if (again, _comments(syntax)) != (spec, comments):
                raise RulecError(f"formatting would change {file}, which is a bug in rulec")
    return formatted


def with_line_ends_of(original: str, formatted: str) -> str:
    """The formatted text, with CRLF if that is how the original's first line ends."""
    uses_crlf = original.partition("\n")[0].endswith("\r")
    return formatted.replace("\n", "\r\n") if uses_crlf else formatted


def _comments(syntax: Syntax) -> list[str]:
    return [comment.text for comment in syntax.comments.values()]


def _lines(syntax: Syntax) -> Iterator[Line]:
    """Statements and comments in order, with one blank line wherever there were any."""
    previous_end, previous = 0, None
    for first, last, line in _placed_lines(syntax):
        opens_block = previous and (
            previous.tail == ":"
            or (previous.lead.endswith((" =", " of")) and line.depth > previous.depth)
        )
        if previous and first > previous_end + 1 and not opens_block:
            yield Line()
        yield line
        previous_end, previous = last, line


def _placed_lines(syntax: Syntax) -> Iterator[tuple[int, int, Line]]:
    """Each statement, and each comment on a line of its own, with its first and last line."""
    pending = list(syntax.comments.values())[::-1]
    columns: list[int] = []  # at which the statements of each open block start

    def comments_before(line: int, depth: int) -> Iterator[tuple[int, int, Line]]:
        # A comment stays at the end of a block if the author indented it so.
        deepest = len(columns) - 1
        while pending and pending[-1].line < line:
            comment = pending.pop()
            while deepest > depth and comment.column < columns[deepest]:
                deepest -= 1
            yield comment.line, comment.line, Line(max(depth, deepest), comment=comment.text)

    for depth, statement in statements(syntax.root):
        span = span_of(statement)
        yield from comments_before(span.line, depth)
        columns[depth:] = [span.column]
        inside: dict[int, str] = {}
        while pending and pending[-1].line <= span.end_line:
            remark = pending.pop()
            inside[remark.line] = remark.text
        comment = inside.pop(span.end_line, "")
        line = _as_broken(statement, inside) if inside else _as_line(statement)
        yield span.line, span.end_line, line._replace(depth=depth, comment=comment)
    if pending:
        yield from comments_before(pending[0].line + 1, 0)


def _as_line(statement: Tree) -> Line:
    """A statement on one line, parted so that its condition or type can be wrapped."""
    children = statement.children
    match statement.rule:
        case "rule" | "opener":
            body = _condition(children[1]) if len(children) > 2 else ""
            if statement.rule == "opener":
                return Line(0, children[0].text, body, ":")
            return _leaf(children[-1])._replace(lead=children[0].text, body=body, aligned=True)
        case "leaf":
            return _leaf(statement)
        case "declaration":
            return Line(0, _joined(children[:3]), _joined(children[3:]))
        case "assume":
            return Line(0, "assume", _condition(children[1]))
        case "step":
            return Line(0, _joined(children[:-1]), _condition(children[-1], keeps_name=True))
        case "require" if len(children) == 2:
            return Line(0, "require", _condition(children[1]))
        case "require":
            return Line(0, "require", _condition(children[1]), f"-> {_condition(children[3])}")
        case "monotone" | "independent" if isinstance(children[-1], Tree):
            return Line(0, _joined(children[:-1]), _condition(children[-1]))
    return Line(0, _joined(children))


def _leaf(leaf: Tree) -> Line:
    arrow, outcome, *rest = leaf.children
    inner = ungrouped(outcome.children[0])
    if inner.rule not in FORMULA_RULES:
        return Line(tail=_spaced(leaf.tokens()))
    return Line(tail=_joined([arrow, inner, *rest]), formula=_joined([inner]))


def _as_broken(statement: Tree, comments: dict[int, str]) -> Line:
    """A statement with comments inside its brackets, where the author's line breaks must stay."""
    by_line = {line: list(group) for line, group in groupby(statement.tokens(), lambda t: t.line)}
    rows, brackets, before = [], 0, None
    for line in sorted({*by_line, *comments}):
        tokens = by_line.get(line, [])
        closes = bool(tokens) and tokens[0].text in _CLOSING
        parts = filter(None, [_spaced(tokens, before), comments.get(line)])
        before = tokens[-1] if tokens else before
        rows.append(INDENT * (brackets - closes) + "  ".join(parts))
        brackets += sum((token.text in _OPENING) - (token.text in _CLOSING) for token in tokens)
    return Line(0, "\n".join(rows))


def _condition(tree: Tree, keeps_name: bool = False) -> str:
    # Round a lone word, brackets say that it is a name and no label.
    while tree.rule == "group" and not (keeps_name and tree.children[1].rule == "flag"):
        tree = tree.children[1]
    return _spaced(tree.tokens())


def _joined(children: list[Token | Tree]) -> str:
    return _spaced(Tree("", children).tokens())


def _spaced(tokens: Iterable[Token], before: Token | None = None) -> str:
    pieces: list[str] = []
    joins = True
    for token in tokens:
        text = token.text
        follows_value = before is not None and (before.type == "TERM" or before.text in _CLOSING)
        if text == "}" and pieces[-1:] == [","]:
            pieces.pop()
        is_call = text == "(" and follows_value
        if not (joins or is_call or text in _JOINED):
            pieces.append(" ")
        pieces.append(_SPELLINGS.get(text, text))
        joins = text in _OPENING or (token.type == "MINUS" and not follows_value)
        before = token
    return "".join(pieces)
