"""Say in plain words why the parser is stuck.

In order: the layout of lines and blocks, the common slips in `rulec.language.hints.slips`, a
bracket or quote left open, and last a list of what the parser expected.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator

import regex

from rulec.language.hints import slips
from rulec.language.syntax.mistakes import Mistake, cite
from rulec.language.syntax.reading import STATEMENT_WORDS, Stuck, grammar, read_syntax
from rulec.language.syntax.tokens import Token, span_of
from rulec.spec.blanks import STATEMENT
from rulec.spec.types import Span
from rulec.support.prose import closest, listed

_REACH = 200  # characters on each side of the stuck token in which a slip is looked for
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_JOINERS = ("and", "or", "+", "-", "*", "/")
_ENDS = ("_NEWLINE", "_DEDENT", "$END")
_DESCRIPTIONS = {
    "TERM": "a name or a value",
    "OPERATOR": "a sign such as `<=`",
    "_NEWLINE": "the end of the line",
}

_FORMS = {
    "input": "a declaration looks like `input age: integer in [18, 100] or missing`",
    "output": "a declaration looks like `output decision: {accept, refer}`",
    "example": "an example looks like `example age = 40, smoker = false -> accept`",
    "require": "a requirement looks like `require age < 18 -> decision != accept`",
    "let": "a step looks like `let ltv = 100 * amount / price`",
    "independent": "this claim looks like `independent price of sex within 0.01`",
    "monotone": "this claim looks like `monotone price increasing in age`",
}


def syntax_mistakes(stuck: Stuck) -> Iterator[Mistake]:
    """Why the parser is stuck, and what is wrong with any later line taken by itself."""
    yield _explain(stuck)
    lines = stuck.lines
    for number in range(stuck.token.line + 1, len(lines) + 1):
        if _first_word(lines[number - 1]) in STATEMENT_WORDS:
            try:
                read_syntax(lines, "start", range(number, number + 1))
            except Stuck as later:
                if later.token.type != "$END":  # else it merely goes on in the next line
                    yield _explain(later)


def _first_word(line: str) -> str:
    return next(iter(line.split(maxsplit=1)), "").rstrip(":")


def _tokens(lines: list[str], number: int) -> Iterator[Token]:
    for found in grammar().scanner.finditer(lines[number - 1].rstrip()):
        if not (text := found[2] or found[3]).startswith("#"):
            yield Token("", text, number, found.end(1) + 1)


def _explain(stuck: Stuck) -> Mistake:
    return (
        _indentation(stuck)
        or _run_on(stuck)
        or slip_at(stuck.token, stuck.start, stuck.lines)
        or _statement_start(stuck)
        or _branch_end(stuck)
        or _step_start(stuck)
        or _unclosed(stuck)
        or _unexpected(stuck)
    )


def _last_token_before(lines: list[str], number: int) -> Token:
    rows = (list(_tokens(lines, at)) for at in range(number - 1, 0, -1))
    return next((row[-1] for row in rows if row), Token("", "", 1, 1))


def _indentation(stuck: Stuck) -> Mistake | None:
    token, lines = stuck.token, stuck.lines
    if "_INDENT" in stuck.expected:
        at_end = token.type in _ENDS and token.column > next(_tokens(lines, token.line)).column
        colon = _last_token_before(lines, token.line + at_end)
        if colon.text != ":":
            what = "terms" if colon.text == "of" else "definition"
            advice = (
                "indent them beneath, each starting with `if` or `->`"
                if colon.text == "of"
                else "write a formula or a condition on this line, or indent a block beneath"
            )
            return Mistake("syntax", colon, f"this step has no {what}", advice)
        advice = "indent the branches that belong to it, or write `-> outcome` in its place"
        return Mistake("syntax", colon, "no indented block follows this colon", advice)
    if token.type != "_INDENT":
        return None
    first = next(_tokens(lines, token.line))
    if first.text in _JOINERS:
        return _continuation(first)
    last = _last_token_before(lines, token.line)
    if last.text in ("sum", "highest", "lowest", "list"):
        return Mistake(
            "syntax", last, f"`of` is missing after `{last.text}`", write=[f"{last.text} of"]
        )
    is_step = _first_word(lines[last.line - 1]) in ("let", "output")
    see = last, f"only a line that ends in `{'=' if is_step else ':'}` opens a block"
    message = "this line is indented, but no block has been opened"
    return Mistake("syntax", first, message, "line it up with the line above", see=see)


def _continuation(token: Token) -> Mistake:
    advice = f"put the whole {'condition' if token.text.isalpha() else 'formula'} in parentheses"
    return Mistake("syntax", token, "lines continue only inside brackets", advice)


def _run_on(stuck: Stuck) -> Mistake | None:
    """A bracket left open, so that the next statement was read as part of this one."""
    line = stuck.token.line
    if line > stuck.start and _first_word(stuck.lines[line - 1]) in STATEMENT_WORDS:
        return _never_closed(_open_brackets(stuck)[0])
    return None


def slip_at(token: Token, first_line: int, lines: list[str]) -> Mistake | None:
    """The known slip around a token, in the statement that starts on `first_line`."""
    row = list(_tokens(lines, token.line))
    if not row:
        return None
    offset = max(token.column - 1 - _REACH, 0)
    text = lines[token.line - 1][offset : min(row[-1].end, token.column + _REACH) - 1]
    start = token.column - 1 - offset
    # A slip may end with the token before the one that the parser could not take.
    earliest, latest = len(text[:start].rstrip()), start + len(token.text)
    lead = _first_word(lines[first_line - 1])
    table: tuple[slips.Slip, ...]
    is_defined = token.line > first_line or any(
        t.text == "=" and t.column < token.column for t in row
    )
    if lead in ("let", "output") and is_defined:
        table = slips.IN_STEPS
    elif lead == "let":
        table = slips.IN_LETS
    elif lead in ("input", "output"):
        table = slips.IN_DECLARATIONS
    elif lead != "require" and any(t.text == "->" and t.column < token.column for t in row):
        table = slips.IN_OUTCOMES
    else:
        table = slips.IN_EXAMPLES if lead == "example" else slips.IN_CONDITIONS
    for slip in table:
        for found in regex.finditer(slip.pattern, text):
            if found.start() < max(latest, start + 1) and found.end() >= earliest:
                write = [
                    _padded(found.expand(each) if isinstance(each, str) else each(found), found)
                    for each in slip.write
                ]
                columns = offset + found.start() + 1, offset + found.end() + 1
                span = Span(token.line, columns[0], token.line, columns[1])
                return Mistake("syntax", span, slip.message, slip.help, write=write)
    return None


def _padded(spelling: str, found: regex.Match[str]) -> str:
    """A replacement with the spaces that keep it apart from its neighbours."""
    if spelling in ("", ":", ",") or spelling.startswith("("):
        return spelling
    before, after = found.string[: found.start()][-1:], found.string[found.end() :][:1]
    return " " * (before not in " \t([{") + spelling + " " * (after not in " \t)]},:")


def _statement_start(stuck: Stuck) -> Mistake | None:
    token, word = stuck.token, stuck.token.text
    row = list(_tokens(stuck.lines, token.line))
    if "WHEN" not in stuck.expected or not row or row[0].column != token.column:
        return None
    if word in STATEMENT_WORDS:
        advice = "move it out to the left margin, above or below the branches"
        return Mistake("syntax", token, f"`{word}` cannot stand inside a block", advice)
    if word in _JOINERS and _last_token_before(stuck.lines, token.line).text == "of":
        return Mistake(
            "syntax", token, "a term starts with `if` or `->`", write=["->"] * (word == "+")
        )
    if word in _JOINERS:
        return _continuation(token)
    if token.type == "STRAY":
        return None
    message = f"a statement cannot start with {cite(word)}"
    texts = [each.text for each in row]
    follows = texts[1] if len(texts) > 1 else ""
    if follows not in ("<", "<=", ">", ">=", "=") and (
        meant := closest(word[:50], STATEMENT_WORDS)
    ):
        return Mistake("syntax", token, message, f"did you mean `{meant}`?", write=[meant])
    if follows == "." and texts[-1] == "rules":
        advice = "in Python, `rulec.load` reads a file and `rulec.parse` takes its text"
        return Mistake("syntax", token, "this looks like a file's name, not its text", advice)
    if follows == "=" and "->" not in texts and "LET" in stuck.expected:
        return Mistake(
            "syntax", token, "a step starts with `let` or `output`", write=[f"let {word}"]
        )
    if follows == ":" and len(texts) > 2:
        return Mistake("syntax", token, message, write=[f"input {word}"])
    if "->" in texts and word != "case":
        advice = "a branch starts with `when`, `if`, `elif` or `else`"
        return Mistake("syntax", token, message, advice, write=[f"when {word}"])
    if len(texts) == 1 and token.type == "TERM" and token.column > 1:
        return Mistake("syntax", token, "an outcome follows the arrow `->`", write=[f"-> {word}"])
    return Mistake(
        "syntax", token, message, f"it can start with {listed(STATEMENT_WORDS, 15, 'or')}"
    )


def _branch_end(stuck: Stuck) -> Mistake | None:
    token, lines = stuck.token, stuck.lines
    lead = _first_word(lines[stuck.start - 1])
    row = [each for each in _tokens(lines, token.line) if each.column < token.column]
    if lead not in ("when", "if", "elif", "else") or not row:
        return None
    if [each.text for each in row[:2]] == ["else", "takes"]:
        line = list(_tokens(lines, token.line))
        message = "this statement has one wording, and stands at the left margin"
        return Mistake("syntax", span_of(line[0], line[-1]), message, write=[STATEMENT])
    last, has_arrow = row[-1], any(each.text == "->" for each in row)
    if token.type == "_NEWLINE":
        if last.text in ("and", "or"):
            return _continuation(last)
        if last.text == "->":
            advice = "write it on this line; for a block beneath, end the line in `:` instead"
            return Mistake("syntax", last, "no outcome follows this arrow", advice)
        if "COLON" in stuck.expected and not has_arrow:
            return _no_ending(token, lines)
    elif last.text == ":" and "_NEWLINE" in stuck.expected:
        message = "an outcome follows `->`; a colon opens a block on the next line"
        return Mistake("syntax", last, message, write=[" ->"])
    elif not any(each.text in ("->", ":") for each in _tokens(lines, token.line)):
        if token.type == "TERM" and "COLON" in stuck.expected:
            return Mistake("syntax", token, "the arrow is missing", write=[f"-> {token.text}"])
    elif last.text == "else":
        return Mistake("syntax", last, "`else` takes no condition", write=["elif"])
    elif last.text in ("and", "or") and token.type == "TERM":
        # In `a < and b`, the parser took `and` for a label.
        return Mistake("syntax", last, f"a value is missing before `{last.text}`")
    return None


def _step_start(stuck: Stuck) -> Mistake | None:
    token, row = stuck.token, list(_tokens(stuck.lines, stuck.token.line))
    if token.type == "_NEWLINE" and row[-1].text in _JOINERS[2:]:
        return _continuation(row[-1])
    texts = [each.text for each in row if each.column < token.column]
    if texts[:1] not in (["let"], ["output"]) or "=" not in texts:
        return None
    body = texts[texts.index("=") + 1 :]
    if body[:1] in (["if"], ["when"]) or (not body and token.text == "->"):
        advice = "end this line at `=`, and indent the branches beneath it"
        return Mistake(
            "syntax", row[len(texts) - len(body)], "a block starts on its own line", advice
        )
    if body and token.type == "TERM" and "PLUS" in stuck.expected and body[1:] != ["of"]:
        advice = "join two values with a sign such as `*` or `<=`, and two tests with `and` or `or`"
        return Mistake("syntax", token, f"a sign is missing before {cite(token.text)}", advice)
    if body[1:] == ["of"]:
        advice = "end this line at `of`, and indent a line such as `-> a` for each term"
        return Mistake("syntax", token, "each term stands on its own line", advice)
    return None


def _no_ending(end: Token, lines: list[str]) -> Mistake:
    below = (next(_tokens(lines, at), None) for at in range(end.line + 1, len(lines) + 1))
    following, first = next(filter(None, below), None), next(_tokens(lines, end.line))
    if following and following.text in ("and", "or"):
        return _continuation(following)
    if following and (following.column > first.column or first.text not in STATEMENT_WORDS):
        advice = "a branch with a block beneath it ends in `:`"
        return Mistake("syntax", end, "a colon is missing here", advice, write=[":"])
    advice = "end it in `-> outcome`, or in `:` and an indented block"
    return Mistake("syntax", end, "this branch has no outcome", advice)


def _open_brackets(stuck: Stuck) -> list[Token]:
    opened: list[Token] = []
    place = stuck.token.line, stuck.token.column
    for number in range(stuck.start, stuck.token.line + 1):
        for token in _tokens(stuck.lines, number):
            if (token.line, token.column) >= place:
                break
            if token.text in _CLOSERS:
                opened.append(token)
            elif token.text in _CLOSERS.values():
                opened.pop()
    return opened


def _never_closed(bracket: Token) -> Mistake:
    advice = f"add `{_CLOSERS[bracket.text]}` where it should end"
    return Mistake("syntax", bracket, f"this `{bracket.text}` is never closed", advice)


def _unclosed(stuck: Stuck) -> Mistake | None:
    token, opened = stuck.token, _open_brackets(stuck)
    if token.type == "STRAY" and token.text[0] in '"`':
        message = f"this {'backtick' if token.text[0] == '`' else 'quote'} is never closed"
        return Mistake("syntax", token, message, "close it on the same line")
    if token.text in _CLOSERS.values():
        if not opened:
            message = f"this `{token.text}` closes nothing"
            return Mistake("syntax", token, message, "delete it", write=[""])
        if token.text != (closer := _CLOSERS[opened[-1].text]) and "TERM" not in stuck.expected:
            message = f"`{token.text}` cannot close `{opened[-1].text}`"
            return Mistake(
                "syntax", token, message, write=[closer], see=(opened[-1], "opened here")
            )
    elif opened and (token.type in _ENDS or token.text in ("->", ":")):
        return _never_closed(opened[-1])
    return None


def _unexpected(stuck: Stuck) -> Mistake:
    token = stuck.token
    if (token.type == "STRAY" and not token.text.isascii()) or not token.text.isprintable():
        character = token.text[0]
        described = f"U+{ord(character):04X} {unicodedata.name(character, '').lower()}".rstrip()
        plain = unicodedata.normalize("NFKC", character)
        message = f"the character {described} has no meaning here"
        if plain != character and plain.isascii():
            return Mistake("syntax", token, message, write=[plain])
        return Mistake("syntax", token, message, "delete it or, in a label, put it inside quotes")
    spellings = {type: f"`{text}`" for text, type in grammar().types.items()} | _DESCRIPTIONS
    # Arithmetic may follow or start any value, but is seldom what was meant.
    expected = stuck.expected - {
        "TAKES",
        "EMPTY",
        "PERCENT",
        "MINUS",
        "STAR",
        "SLASH",
        "CIRCUMFLEX",
        "PLUS",
    }
    if ("MINUS" in stuck.expected and "NOT" not in stuck.expected) or "PLUS" in stuck.expected:
        expected -= {"LPAR"}
    wanted = [spelling for type, spelling in spellings.items() if type in expected]
    if "PLUS" in stuck.expected and _first_word(stuck.lines[stuck.start - 1]) in ("let", "output"):
        wanted = [
            "a sign such as `*` or `<=`",
            *(x for x in wanted if x in ("`)`", "`,`", _DESCRIPTIONS["_NEWLINE"])),
        ]
    wanted.sort(key=lambda each: (each == _DESCRIPTIONS["_NEWLINE"], each[0] == "`", each))
    found = _DESCRIPTIONS["_NEWLINE"] if token.type in _ENDS else cite(token.text)
    message = f"expected {listed(wanted, most=12, last='or')}, found {found}"
    keywords = [each.strip("`") for each in wanted if each.strip("`").isalpha()]
    if token.type == "TERM" and (meant := closest(token.text[:50], keywords)):
        return Mistake("syntax", token, message, f"did you mean `{meant}`?", write=[meant])
    lead = _first_word(stuck.lines[stuck.start - 1])
    is_step = lead == "output" and any(x.text == "=" for x in _tokens(stuck.lines, stuck.start))
    return Mistake("syntax", token, message, _FORMS.get("let" if is_step else lead))
