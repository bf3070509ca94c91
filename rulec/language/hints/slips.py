"""Habits from other languages and from prose, each with the spelling that rulec wants.

A pattern matches the text to replace; `rulec.language.hints.stuck` tries them in order, around
the token that the parser could not take. Words in capitals stand for the patterns in `PIECES`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import regex

from rulec.language.syntax.reading import STATEMENT_WORDS
from rulec.spec.printer import quoted

PIECES = {
    "NUMBER": r"-?[0-9][0-9_]*+(?:\.[0-9]++)?",
    "NAME": r"(?:`[^`]*`|(?<![\w.])[^\W\d]\w*\b)",
    "VALUE": r'(?:"[^"]*"|`[^`]*`|(?<![\w.])-?[\w.]+(?![\w.])(?:-[0-9]+-[0-9]+)?)',
    "WORD": rf"(?!(?:{'|'.join(STATEMENT_WORDS)}|and|or|not|in|is|as|then|where)\b)\w++",
    "SIGN": r"(?:[<>=!]=|(?<!-)[<>=≤≥≠])",
    "ISO": r"[0-9]{4}-[0-9]{2}-[0-9]{2}",
    "FRESH": r"(?<![\w.])",  # not in the middle of a word or number
    "ENDS": r"(?=\s*(?:->|:|\)|and\b|or\b|$))",  # the end of a comparison
}
Match: TypeAlias = regex.Match[str]
Spelling = str | Callable[[Match], str]


class Slip:
    """Each of `write` is a template, or a function of the match, for a right spelling."""

    def __init__(self, pattern: str, message: str, *write: Spelling, help: str | None = None):
        self.pattern = regex.sub("|".join(PIECES), lambda piece: PIECES[piece[0]], pattern)
        self.message = message
        self.write = write
        self.help = help


def _label(found: Match) -> str:
    return quoted(found[0])


def _requoted(found: Match) -> str:
    return quoted(found[0][1:-1])


def _name(found: Match) -> str:
    return quoted(found[0], "`")


_QUOTE_LABEL = "a label that is not one plain word goes in quotes"
_QUOTE_NAME = "a name that is not one plain word goes in backticks"

_SYMBOLS = (
    Slip(
        r'[“”„‘’«][^“”‘’»"]*[“”‘’»"]|"[^“”"]*[“”]',
        "these quotes are curly; labels take straight ones",
        _requoted,
    ),
    Slip(r"(?<!\w)'[^']*'", "labels take double quotes", _requoted),
    Slip(r"&&|(?<!\w)&|&(?!\w)|∧", "`and` is written as a word", "and"),
    Slip(r"\|\|?|∨", "`or` is written as a word", "or"),
    Slip(r"<>|=/=|/=|~=|\^=|!==|=!|!\s+=", "this sign is written `!=`", "!="),
    Slip(r"===", "this sign is written `=`", "="),
    Slip(r"(?<!\w)[!¬~](?=\s*[\w(`])", "`not` is written as a word", "not"),
    Slip(r"=\s*<|<\s+=|[≦⩽]", "this sign is written `<=`", "<="),
    Slip(r"(?<!=)=>(?=.*(?:->|=>|:\s*$))|>\s+=|[≧⩾]", "this sign is written `>=`", ">="),
    Slip(r":\s*->", "a branch ends in `->` or in `:`, not both", "->"),
    Slip(r"\s*\b(?i:then)\s*:?$", "a block opens with a colon", ":"),
    Slip(
        r"(?::\s*)?\b(?i:then|return)\b(?:\s*->)?|=+>|-{2,}>|[-–—−]\s+>|[–—−]>|[→⇒⟶➔]",
        "an outcome follows the arrow `->`",
        "->",
    ),
    Slip(
        r"(?<=(?:let|put)\s.*=.*[\w)]\s*)//(?=\s*[0-9(])",
        "division is written `/`",
        help="for a whole number, declare the step `integer rounded down`",
    ),
    Slip(
        r"(?<=[\w)])[²³]", "a power is written `^`", lambda found: f"^ {'²³'.index(found[0]) + 2}"
    ),
    Slip(r"(?<=^\s*)(?:--|%)|(?<!\S)(?://|/\*)", "a comment starts with `#`", "#"),
    Slip(r";$", "a statement ends with its line", "", help="delete the `;`"),
    Slip(r"\\$", "lines continue only inside brackets", help="put the condition in parentheses"),
    Slip(r"\*\*", "a power is written `^`", "^"),
    Slip(r"[×·⋅∗]", "multiplication is written `*`", "*"),
    Slip(r"[÷∕]", "division is written `/`", "/"),
    Slip(
        r"(?<=[\w)]\s)[–—](?=\s+[^\W\d]|\s+\()|(?<=[+*/=]\s*NAME\s)[–—](?=\s)",
        "subtraction is written `-`",
        "-",
    ),
    Slip(r"%in%|∈", "membership is written as a word", "in"),
    Slip(r"∉", "membership is written in words", "not in"),
)
_WORDS = (
    Slip(r"\b(?i:else\s+(?:if|when)|else?if)\b", "`else if` is written `elif`", "elif"),
    Slip(r"\b(?i:otherwise|default)(?=\s*(?:->|:))", "what is left goes to `else`", "else"),
    Slip(
        r"\b(?i:is\s+(not\s+)?(?:null|none|nan?|nil|blank|empty))\b",
        "an empty value is called `missing`",
        lambda found: "is not missing" if found[1] else "is missing",
    ),
    Slip(
        r"\b(?i:is[._]?(?:na|nan|null|missing|blank)|missing)\(\s*(NAME)\s*\)",
        "an empty value is tested with `is missing`",
        r"\1 is missing",
    ),
    Slip(
        r"(NAME)\s+(?:is\s+)?(?i:between)\s+(VALUE)\s+(?i:and)\s+(VALUE)",
        "a range is written with signs",
        r"\2 <= \1 <= \3",
    ),
    Slip(
        r"\b(?!and|or|not|in|is|missing)(?i:and|or|not|in|is|(?<=(?:is|not)\s+)missing)\b",
        "keywords are in lower case",
        lambda found: found[0].lower(),
    ),
)
_NUMBERS = (
    Slip(
        r"FRESH(?!ISO\b)([0-9]{4})[/.-]([0-9]{1,2})[/.-]([0-9]{1,2})\b",
        "a date is written year-month-day, with two digits for the month and the day",
        lambda found: f"{found[1]}-{found[2]:0>2}-{found[3]:0>2}",
    ),
    Slip(
        r"FRESH(?:[0-9]{1,2}[/.-]){2}[0-9]{2,4}\b",
        "a date is written year-month-day",
        help="for example: 2024-02-29",
    ),
    Slip(r"(ISO)[T ][0-9]{2}:[0-9:.]*[0-9]Z?", "a date has no time of day", r"\1"),
    Slip(
        r"\p{Sc}\s*([0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?)",
        "a number has no currency sign",
        lambda found: found[1].replace(",", "_"),
    ),
    Slip(
        r"FRESH-?[1-9][0-9]{0,2}(?:[, '][0-9]{3})+(?:\.[0-9]+)?(?![0-9])",
        "digits are grouped with `_`, or not at all",
        lambda found: regex.sub("[, ']", "_", found[0]),
    ),
    Slip(r"(?<![\w.,])(-?[0-9]+),([0-9]++)(?!,)", "the decimal mark is a point", r"\1.\2"),
    Slip(
        r"FRESH(NUMBER)\s*%(?!\s*[0-9])",
        "a percentage could mean two numbers, depending on the data",
        lambda found: f"{float(found[1].replace('_', '')) / 100:.15g}",
        r"\1",
    ),
    Slip(r"(?<=(?:SIGN|->)\s*)(?:[-−]\s+|–)(NUMBER)", "a negative number starts with `-`", r"-\1"),
)
_EVERYWHERE = _SYMBOLS + _WORDS + _NUMBERS
_IN_A_SET = Slip(
    r'(?<=\{(?:[^}]*,)?\s*)(?!(?:\w+|NUMBER|ISO)\s*[,}])[^\s,{}":][^,{}":]*?(?=\s*[,}])',
    _QUOTE_LABEL,
    _label,
)
_AND_FOR_COMMA = Slip(r"\s+and\b(?=\s+NAME\s*=)", "values are parted by commas", ",")

_DASH = Slip(
    r"FRESH(?!ISO)([0-9.]+)[-–]([0-9.]+)",
    "this could be a range or a subtraction, and neither is written so",
    help="write a range with signs, as in `120 <= x <= 129`, and a subtraction with spaces",
)
_IN_FORMULAS = (
    Slip(r"(?<=[-+*/^]\s*)\[([^][]*)\]", "a formula takes round brackets", r"(\1)"),
    Slip(
        r"(?<=[\w)]\s*)%(?=\s*[\w(])|\bmod\b",
        "there is no remainder",
        help="take away a step that is `integer rounded down`",
    ),
    Slip(r"FRESH(NUMBER)\s+x\s+(?=[\w(])", "multiplication is written `*`", r"\1 *"),
    Slip(
        r"(?<=[-+*/^]\s*)NUMBER ?(?=WORD|°)(?![0-9_])°?\p{L}*",
        "a number has no unit or suffix",
        help="write out the number alone; to multiply, write `*`",
    ),
)

IN_EXAMPLES = (*_EVERYWHERE, _AND_FOR_COMMA)
IN_DECLARATIONS = (
    *_EVERYWHERE,
    _IN_A_SET,
    Slip(r"(?<=put\s+NAME\s*),", "each name is declared on a line of its own"),
    Slip(r'(?<=put\s+)(?!NAME\s*:)[^\s:`"][^:`{]*?(?=\s*:)', _QUOTE_NAME, _name),
    Slip(
        r"(?<=put\s+NAME)(?:\s*=|\s+(?:is|as|in)\b|(?=\s+[\w{]))",
        "a colon goes between the name and the type",
        ":",
    ),
    Slip(r"(?<=:\s*(?:ordered\s*)?)[\[(]([^\])]*)[\])]", "labels are listed in braces", r"{\1}"),
    Slip(r"\b(?:category|enum)\s*(\{.*\})", "a list of labels is a type by itself", r"\1"),
    Slip(
        r"(?<=:\s*\w+)\([0-9]+,\s*([0-9]+)\)(?<=decimal.*)",
        "a decimal takes only its places",
        r"(\1)",
    ),
    Slip(r"(?<!\bin\s*)[\[(][^,()]*,[^,]*[\])]", "a range follows the word `in`", r"in \g<0>"),
    Slip(
        r"(NUMBER)\s*(?:[-–—]|\.\.+|\bto\b)\s*(NUMBER)(?<!\[.*)",
        "a range is written in brackets",
        r"[\1, \2]",
    ),
    Slip(
        r"\?|\b(?:or\s+(?i:null|none|nan?|blank)|optional|nullable)\b",
        "a type that may be empty ends in `or missing`",
        "or missing",
    ),
    Slip(r"(or\s+missing)\s+(in\s.*[\])])", "`or missing` comes last", r"\2 \1"),
)
IN_CONDITIONS = (
    *_EVERYWHERE,
    _IN_A_SET,
    Slip(
        r"(?=`|WORD)(NAME)\s*(?:==?|\bin\b)?\s*(?:[\[({]\s*)?FRESH(?!ISO)"
        r"(NUMBER)\s*(?:[-–—]|\.\.+|\bto\b)\s*(NUMBER)(?:\s*[\]}]|(?<=\([^()a-z]*)\))?",
        "this range does not say whether its ends are included",
        r"\2 <= \1 <= \3",
        r"\2 <= \1 < \3",
    ),
    Slip(
        r"(?=`|WORD)(NAME)\s*(?:==?|\bin\b)?\s*FRESH(NUMBER)\+ENDS",
        "`or more` is written with a sign",
        r"\1 >= \2",
    ),
    Slip(
        r"(?<=(NAME)\s*SIGN\s*VALUE\s+(?:and|or)\s+)(SIGN\s*VALUE)",
        "each comparison names its input",
        r"\1 \2",
    ),
    Slip(r"(?<!!)==?\s*(VALUE(?:\s*,\s*VALUE)+)ENDS", "several values make a set", r"in {\1}"),
    Slip(r"(?<=\bin\s+)VALUE(?:\s*,\s*VALUE)*ENDS", "a set is written in braces", r"{\g<0>}"),
    Slip(r"!=(?=\s*\{)", "a set is tested with `not in`", "not in"),
    Slip(r"==?(?=\s*[{\[])", "a set or an interval is tested with `in`", "in"),
    Slip(r"\bis\s+(?=(?:not\s+)?in\b|SIGN)", "`is` goes only with `missing`", "", help="delete it"),
    Slip(r"\bis\s+not\b(?=\s+(?!missing\b)VALUE)", "`is` goes only with `missing`", "!="),
    Slip(r"\bis\b(?=\s+(?!(?:not|missing)\b)VALUE)", "`is` goes only with `missing`", "="),
    Slip(
        r"(?<=SIGN\s*VALUE\s*),(?=\s*NAME\s*SIGN)", "conditions are joined by a word", "and", "or"
    ),
    Slip(
        r"(?<=[<>≤≥]=?\s*)NUMBER ?(?=WORD|°)°?[\p{L}/]*(?=\s*(?:->|:|\)|and\b|or\b))",
        "a number has no unit or suffix",
        help="write out the number alone, in the unit that the data has",
    ),
    Slip(
        r"(?<=\b(?:when|if|elif|and|or|not|assume|require)\s+\(*)"
        r"(?![0-9])WORD(?:(?: +|[.$])WORD)+(?=\s*(?:SIGN|(?:not\s+)?in\b|is\b))",
        _QUOTE_NAME,
        _name,
    ),
    Slip(
        r"(?<=(?<![<>])=\s*)"
        r"(?:(?![0-9])WORD(?:[ '/.&-]WORD)+|[0-9]+[^\W\d]\w*|\w+[+-])(?:ENDS|(?=,))",
        _QUOTE_LABEL,
        _label,
    ),
    _DASH,
    *_IN_FORMULAS,
)
IN_LETS = (
    Slip(r"(?<=let\s+NAME\s*)(?::=|<-|==|:$)", "a step is defined with `=`", "="),
    Slip(r'(?<=let\s+)(?!NAME\s*[:=])[^\s:=`"][^:=`{]*?(?=\s*[:=])', _QUOTE_NAME, _name),
    *IN_DECLARATIONS,
)
IN_STEPS = (
    Slip(r"(?<=(?:=|\bof)\s*):$", "a step's block opens without a colon", "", help="delete it"),
    Slip(
        r"(?<=(?:let|put)\s+NAME\s*)=\s*(\{.*\})$",
        "a colon goes between the name and the type",
        r": \1",
    ),
    *_EVERYWHERE,
    _IN_A_SET,
    _DASH,
    *_IN_FORMULAS,
    Slip(
        r"(?<==\s*)NUMBER ?(?=WORD|°)(?![0-9_])°?\p{L}*",
        "a number has no unit or suffix",
        help="write out the number alone; to multiply, write `*`",
    ),
)
IN_OUTCOMES = (
    Slip(r"(?<=->.*=\s*)\{([^{}]*)\}(?<!\[.*)", "a list's members go in square brackets", r"[\1]"),
    *_EVERYWHERE,
    _AND_FOR_COMMA,
    Slip(r"(?<=\sas\s+)[^\s\[`][^\[]*?(?=\s*(?:$|\[))", _QUOTE_NAME, _name),
    _IN_A_SET,
    Slip(
        r"(?<=(?:->|=)\s*)(?<!\[.*)(?!(?:NAME|NUMBER|ISO)\s*(?:$|[,\[]|as\b))"
        r'[^\s"=,\[][^"=,\[]*?(?=\s*(?:$|,|\[|\sas\s))',
        _QUOTE_LABEL,
        _label,
    ),
)
