"""Semantic tokens: the Pygments lexer's classes, in the protocol's encoding."""

from __future__ import annotations

from lsprotocol import types
from pygments.token import Comment, Keyword, Name, Number, Operator, String

from rulec.language.highlight import classified
from rulec.lsp.document import Document

_NAMES = {
    Comment.Single: "comment",
    Keyword: "keyword",
    Keyword.Constant: "keyword",
    Keyword.Type: "type",
    Name.Builtin: "function",
    Name.Label: "function",
    Name.Variable: "variable",
    Number: "number",
    Operator: "operator",
    Operator.Word: "keyword",
    String: "string",
    String.Symbol: "enumMember",
}
LEGEND = types.SemanticTokensLegend(list(dict.fromkeys(_NAMES.values())), [])
_CODES = {kind: LEGEND.token_types.index(name) for kind, name in _NAMES.items()}


def semantic_tokens(document: Document) -> types.SemanticTokens:
    """Five numbers a token: line and start, each relative to the last token; length; type; 0."""
    data: list[int] = []
    last_line = 0
    for number, line in enumerate(document.lines):
        counted, step = 0, document.position(number + 1, 1).character
        for offset, kind, text in classified(line):
            if kind in _CODES:
                step += document.units(line[counted:offset])
                data += [number - last_line, step, document.units(text), _CODES[kind], 0]
                last_line, counted, step = number, offset, 0
    return types.SemanticTokens(data)
