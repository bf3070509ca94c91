"""SQL text as sqlglot's trees, however deep.

sqlglot's parser recurses, some 25 frames for each CASE within another, and generated SQL nests
hundreds deep. So deep groups are cut out of the tokens, parsed alone, and grafted back.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from sqlglot import Dialect, Token, TokenType, errors, exp

from rulec.formats.sql.engines import Engine
from rulec.formats.sql.expressions import Expression
from rulec.support.errors import FormatError, LimitError
from rulec.support.limits import MAX_DEPTH

_LEVELS = 12  # that the parser is given at once
_GRAFT = "\0"  # starts the name that stands for a group
_CHOICES = {"IF", "IIF", "IFF"}
_BEFORE_A_VALUE = {"(", "+", "-", "*", "/", "AND", "OR", "NOT", "WHEN", "THEN", "ELSE"}


def parse(text: str, grammar: Dialect, engine: Engine) -> list[Expression]:
    """The statements of a text."""
    try:
        *groups, rest = _cut(_with_widths(grammar.tokenize(text), engine))
        parser, trees = grammar.parser(), list[Expression]()
        for tokens in groups:
            trees.append(_grafted(parser.parse(tokens, text)[0], trees))
        return [_grafted(each, trees) for each in parser.parse(rest, text) if each]
    except errors.ParseError as error:
        first = (error.errors or [{}])[0]
        cause = str(first.get("description") or error).partition(" but got <")[0]
        cause = re.sub(r"Required keyword.*", "something is missing", cause)
        place = f"line {first['line']}, near {first['highlight']!r}: " if first.get("line") else ""
        raise FormatError(f"{place}{cause}; if the SQL is sound, pass its --dialect") from None
    except errors.SqlglotError:
        raise FormatError("a quote or a comment is never closed") from None
    except (ArithmeticError, AssertionError, AttributeError, LookupError, TypeError, ValueError):
        raise FormatError("this cannot be read as SQL") from None  # sqlglot trips on some mistakes


def _with_widths(tokens: list[Token], engine: Engine) -> list[Token]:
    """Make FLOAT mean single precision and DOUBLE double, whatever the engine calls them."""
    for token in tokens if engine.singles is not None else ():
        if token.token_type in (TokenType.FLOAT, TokenType.DOUBLE):
            is_single = token.text.upper() in (engine.singles or ())
            token.token_type = TokenType.FLOAT if is_single else TokenType.DOUBLE
    return tokens


def _cut(tokens: Sequence[Token]) -> list[list[Token]]:
    """The groups that were cut out, each after those within it, and last what is left."""
    groups: list[list[Token]] = []
    kept: list[Token] = []
    # For each open group: what closes it, where it starts if it can stand alone, and its height.
    opened: list[tuple[TokenType, int | None, int]] = []
    for token in tokens:
        kind, before = token.token_type, kept[-1].text.upper() if kept else ""
        kept.append(token)
        if kind is TokenType.CASE and before != ".":
            opened.append((TokenType.END, len(kept) - 1, 1))
        elif kind is TokenType.L_PAREN:
            start = len(kept) - 1 - (before in _CHOICES)
            is_value = before in _CHOICES or before in _BEFORE_A_VALUE
            opened.append((TokenType.R_PAREN, start if is_value else None, 1))
        elif opened and kind is opened[-1][0] and before != ".":
            _, first, height = opened.pop()
            if first is not None and height >= _LEVELS:
                groups.append(kept[first:])
                name = f"{_GRAFT}{len(groups) - 1}"
                kept[first:] = [
                    Token(TokenType.VAR, name, token.line, token.col, token.start, token.end)
                ]
            elif opened:
                opened[-1] = (*opened[-1][:2], max(opened[-1][2], height + 1))
        if len(opened) > 2 * MAX_DEPTH:
            raise LimitError(f"line {token.line}: the SQL is nested more than {MAX_DEPTH:,} deep")
    return [*groups, kept]


def _grafted(tree: Expression, groups: Sequence[Expression]) -> Expression:
    for column in list(tree.find_all(exp.Column)) if groups else ():
        if column.name.startswith(_GRAFT):
            group = groups[int(column.name[1:])]
            if column is tree:
                return group
            column.replace(group)
    return tree
