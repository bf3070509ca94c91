"""From text to a syntax tree: scan tokens, track indentation, and feed Lark's LALR parser.

The grammar and its token patterns are in `grammar/rules.lark`. Feeding the parser from here, rather
than through Lark's own lexer, is several times faster and keeps comments. It also lets a word be a
keyword only where the parser would accept that keyword, so `-> where` and `input output: real`
need no quotes. All state is per call, so threads can share the parser.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib.resources import files
from importlib.util import cache_from_source
from typing import Any, NamedTuple

import regex
from lark import Lark, UnexpectedToken
from lark.lexer import PatternStr

from rulec.language.syntax.mistakes import Mistake
from rulec.language.syntax.tokens import Token, Tree
from rulec.spec.types import Span
from rulec.support.limits import MAX_CONDITION_NESTING, MAX_DEPTH

STATEMENT_WORDS = (
    *("when", "if", "elif", "else", "input", "output", "let"),
    *("assume", "example", "require", "monotone", "independent", "learned"),
)
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
# Room for a condition at its own limit, with a spare pair of brackets at every level.
_MOST_BRACKETS = 2 * MAX_CONDITION_NESTING


class Grammar(NamedTuple):
    lark: Lark
    # Splits a line into (spaces, term, anything else), one of the last two being empty.
    scanner: regex.Pattern[str]
    types: dict[str, str]  # the terminal of each keyword, operator and punctuation mark


class _Builders:
    """What Lark calls for each rule. Its own names for rules are tokens, and slow to compare."""

    def __getattr__(self, rule: str) -> Callable[[list[Any]], Tree]:
        if not rule.islower() or rule == "__default__":
            raise AttributeError(rule)
        return partial(Tree, sys.intern(str(rule)))


@cache
def grammar() -> Grammar:
    lark = Lark(
        files("rulec_grammar").joinpath("rules.lark").read_text(encoding="utf-8"),
        parser="lalr",
        lexer="basic",  # never run, and the cheapest to build
        regex=True,
        start=["start", "lone_condition"],
        transformer=_Builders(),
        # Beside the bytecode, and not in Lark's shared /tmp. It does without if it cannot write.
        cache=f"{cache_from_source(__file__)}.tables",
    )
    patterns = {each.name: each.pattern for each in lark.terminals}
    term, operator, comment = (patterns[name].value for name in ("TERM", "OPERATOR", "COMMENT"))
    types = {each.value: name for name, each in patterns.items() if isinstance(each, PatternStr)}
    types |= dict.fromkeys(["<", "<=", ">", ">=", "==", "!=", "≤", "≥", "≠"], "OPERATOR")
    types["−"] = types["-"]
    unclosed = '["`].*'
    scanner = regex.compile(rf"(\s*+)(?:({term})|({operator}|->|{comment}|{unclosed}|.))")
    return Grammar(lark, scanner, types)


class Syntax(NamedTuple):
    root: Tree
    comments: dict[int, Token]  # by line


class Stuck(Exception):
    """The parser cannot take a token. `rulec.language.hints.stuck` works out why."""

    def __init__(self, token: Token, expected: set[str], start: int, lines: list[str]) -> None:
        self.token = token
        self.expected = expected
        self.start = start  # the line on which the statement began
        self.lines = lines


def read_syntax(lines: list[str], start: str, numbers: range | None = None) -> Syntax:
    """Parse the lines, or only those with the given numbers, from a rule of the grammar."""
    lark, scanner, types = grammar()
    parser = lark.parse_interactive("", start)
    feed: Any = parser.parser_state.feed_token
    accepted: Any = parser.choices
    comments: dict[int, Token] = {}
    spellings: dict[str, str] = {}  # one string for all the uses of a word, to save memory
    indentation = _Indentation()
    brackets, first = 0, 1
    token = Token("$END", "", 1, 1)
    try:
        for number in numbers or range(1, len(lines) + 1):
            line = lines[number - 1].rstrip()
            found = scanner.findall(line)
            if found and found[-1][2].startswith("#"):
                remark = found.pop()[2]
                comments[number] = Token("COMMENT", remark, number, len(line) - len(remark) + 1)
            if not found:
                continue
            if not brackets:
                first = number
                for change in indentation.move_to(found[0][0], number):
                    feed(change)
            column = 1
            for spaces, text, mark in found:
                column += len(spaces)
                if text:
                    text = spellings.setdefault(text, text)
                    type = types.get(text)
                    if type is None or type not in accepted():
                        type = "TERM"
                        if text[0] in "+-−" and "PLUS" in accepted():  # as in `a -1`
                            feed(Token(types[text[0]], text[0], number, column))
                            text, column = text[1:], column + 1
                else:
                    text, type = mark, types.get(mark, "STRAY")
                    if mark in _BRACKETS:
                        brackets += _BRACKETS[mark]
                        if brackets > _MOST_BRACKETS:
                            message = f"brackets are nested more than {_MOST_BRACKETS} deep"
                            raise Mistake("syntax", Token(type, text, number, column), message)
                token = Token(type, text, number, column)
                feed(token)
                column += len(text)
            if not brackets:
                feed(Token("_NEWLINE", "", number, column))
        end = Token("$END", "", token.line, token.end)
        if not brackets:
            for change in indentation.move_to("", token.line):
                feed(Token(change.type, "", end.line, end.column))
        return Syntax(feed(end, is_end=True), comments)
    except UnexpectedToken as error:
        expected = parser.accepts()  # type: ignore[no-untyped-call]
        raise Stuck(error.token, expected, first, lines) from None


class _Indentation:
    """The margins of the blocks that are open. The first statement sets the outermost."""

    def __init__(self) -> None:
        self.margins: list[tuple[str, int]] = []  # each with the line that opened it

    def move_to(self, margin: str, line: int) -> Iterable[Token]:
        margins = self.margins
        if not margins:
            margins.append((margin, line))
        current, since = margins[-1]
        if margin == current:
            return ()
        place = Span(line, 1, line, len(margin) + 1)
        if margin.startswith(current):
            margins.append((margin, line))
            if len(margins) > MAX_DEPTH:
                raise Mistake("syntax", place, f"blocks are nested more than {MAX_DEPTH:,} deep")
            return [Token("_INDENT", margin, line, 1)]
        if not current.startswith(margin):
            uses, other = ("tabs", "spaces") if "\t" in margin else ("spaces", "tabs")
            raise Mistake(
                "syntax",
                place,
                f"this line is indented with {uses}, but line {since} with {other}",
                "indent the whole file one way; four spaces a level is usual",
            )
        closed = []
        while len(margins) > 1 and len(margins[-1][0]) > len(margin):
            margins.pop()
            closed.append(Token("_DEDENT", "", line, len(margin) + 1))
        if margin and margins[-1][0] != margin:
            raise Mistake(
                "syntax",
                place,
                "this line's indentation matches no line above it",
                f"line it up with line {margins[-1][1]} or line {since}",
            )
        margins[-1] = (margin, margins[-1][1])
        return closed
