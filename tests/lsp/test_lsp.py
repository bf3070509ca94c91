"""The language server, run as `rulec lsp` and driven by a real client."""

import asyncio
import json
import random
import subprocess
import sys

import pytest
import pytest_lsp
from lsprotocol import types
from pygls.protocol import default_converter

import rulec

pytestmark = pytest.mark.asyncio(loop_scope="module")
PUBLISH = types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS
DECLARED = 'input age: integer\ninput `home town`: {Oslo, "San José"}\noutput rate: {low, high}\n'


def make_client():
    """A client that queues what is published, so that a test cannot miss the second of a pair."""
    client = pytest_lsp.LanguageClient(converter_factory=default_converter)
    client.published = asyncio.Queue()
    client.feature(PUBLISH)(lambda params: client.published.put_nowait(params))
    return client


@pytest_lsp.fixture(
    scope="module",
    loop_scope="module",
    config=pytest_lsp.ClientServerConfig(
        [sys.executable, "-m", "rulec", "lsp"], client_factory=make_client
    ),
)
async def client(lsp_client: pytest_lsp.LanguageClient):
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    result = await lsp_client.initialize_session(types.InitializeParams(capabilities))
    lsp_client.legend = result.capabilities.semantic_tokens_provider.legend
    yield
    await lsp_client.shutdown_session()


class Buffer:
    """A file in an editor that counts columns in UTF-16."""

    def __init__(self, client, name):
        self.client, self.uri, self.version, self.text = client, f"file:///{name}.rules", 0, ""
        self.id = types.TextDocumentIdentifier(self.uri)

    def send(self, text):
        self.text, self.version = text, self.version + 1
        if self.version == 1:
            item = types.TextDocumentItem(self.uri, "rules", 1, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        else:
            self.client.text_document_did_change(
                types.DidChangeTextDocumentParams(
                    types.VersionedTextDocumentIdentifier(self.version, self.uri),
                    [types.TextDocumentContentChangeWholeDocument(text)],
                )
            )

    async def published(self):
        while True:
            params = await asyncio.wait_for(self.client.published.get(), 60)
            if (params.uri, params.version) == (self.uri, self.version):
                return list(params.diagnostics)

    async def type(self, text):
        self.send(text)
        return await self.published()

    def offset(self, position):
        lines = self.text.split("\n")
        before = lines[position.line].encode("utf-16-le")[: 2 * position.character]
        return sum(len(each) + 1 for each in lines[: position.line]) + len(
            before.decode("utf-16-le")
        )

    def at(self, range):
        return self.text[self.offset(range.start) : self.offset(range.end)]

    def edited(self, edits):
        text = self.text
        for edit in sorted(edits, key=lambda each: each.range.start, reverse=True):
            start, end = self.offset(edit.range.start), self.offset(edit.range.end)
            text = text[:start] + edit.new_text + text[end:]
        return text

    async def fixed(self, line, title):
        here = types.Range(types.Position(line, 0), types.Position(line, 0))
        params = types.CodeActionParams(self.id, here, types.CodeActionContext([]))
        actions = await self.client.text_document_code_action_async(params)
        action = next(each for each in actions if title in each.title)
        return self.edited(action.edit.changes[self.uri])

    async def hover(self, line, column=2):
        params = types.HoverParams(self.id, types.Position(line, column))
        answer = await self.client.text_document_hover_async(params)
        return answer and answer.contents.value

    async def completions(self, text):
        self.send(text)
        *above, last = text.split("\n")
        end = types.Position(len(above), len(last.encode("utf-16-le")) // 2)
        return await self.client.text_document_completion_async(
            types.CompletionParams(self.id, end)
        )


@pytest.fixture
def buffer(client, request):
    return Buffer(client, f"file{abs(hash(request.node.name))}")


async def test_findings_follow_the_text(buffer):
    (overlap,) = await buffer.type("when x <= 4 -> a\nwhen x >= 4 -> b\n")
    assert (overlap.code, buffer.at(overlap.range)) == ("overlap", "x >= 4")
    assert [buffer.at(each.location.range) for each in overlap.related_information] == ["x <= 4"]
    assert "witness: x = 4" in overlap.message
    assert await buffer.type("when x <= 4 -> a\nwhen x > 4 -> b\n") == []


async def test_columns_after_wide_characters_and_a_misspelt_name(buffer):
    text = (
        'input 気分: category\ninput größe: real\nif 気分 = "😀😀" and grösse < 2 -> 1\nelse -> 2\n'
    )
    (error,) = await buffer.type(text)
    assert (error.code, buffer.at(error.range)) == ("type", "grösse")
    assert await buffer.fixed(2, "größe") == text.replace("grösse", "größe")


async def test_adding_the_missing_branch_closes_the_gap(buffer):
    (gap,) = await buffer.type("when x < 4 -> a\nwhen x > 4 -> b\n")
    assert gap.code == "gap"
    assert await buffer.type(await buffer.fixed(0, "Add")) == []


async def test_deleting_a_dead_branch(buffer):
    await buffer.type("if x < 9 -> a\nelif x < 4 -> b\nelse -> c\n")
    assert await buffer.fixed(1, "Delete") == "if x < 9 -> a\nelse -> c\n"


async def test_declaring_the_inferred_inputs(buffer):
    await buffer.type("# Title\n\nif x < 9 and ok -> a\nelse -> c\n")
    assert await buffer.fixed(2, "Declare") == (
        "# Title\n\ninput ok: boolean\ninput x: real\n\nif x < 9 and ok -> a\nelse -> c\n"
    )


async def test_hover_shows_the_exact_region(buffer):
    buffer.send("if x <= 4 -> a\nelif x <= 7:\n    if x < 2 -> b\n    else -> c\nelse -> d\n\n")
    assert "when 4 < x <= 7 -> c as R3" in await buffer.hover(3)
    assert await buffer.hover(2) == "No input reaches this branch."
    assert await buffer.hover(5) is None


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("when a", ["age", "`home town`"]),
        ("when 3 < ", ["age", "`home town`"]),
        ("when `home town` = ", ["Oslo", '"San José"']),
        ("when `home town` not in {Oslo, ", ["Oslo", '"San José"']),
        ("when age < 3 -> ", ["low", "high"]),
        ("when age < ", []),
        ("when age is ", ["missing", "not missing"]),
        ("require age < 3 -> ", ["rate"]),
        ("when # a", []),
    ],
)
async def test_completion_in_text_that_does_not_parse(buffer, typed, offered):
    assert [item.label for item in await buffer.completions(DECLARED + typed)] == offered


STEPS = """\
input age: integer in [18, 60]
input job: {clerk, cook}
let points = sum of
    if age > 40   -> 5
    if job = cook -> 2
let reasons = list of
    if age < 21 -> young
output grade: ordered {low, high} =
    when points <= 7 -> low
    when points >= 8 -> high
"""


async def test_blocks_are_checked_first_and_the_arithmetic_follows(buffer):
    assert [each.code for each in await buffer.type(STEPS)] == ["unused"]
    dead, _ = await buffer.published()
    assert (dead.code, dead.range.start.line) == ("empty", 9)


async def test_hover_shows_what_a_step_can_be(buffer):
    buffer.send(STEPS)
    assert "let points: integer" in (shown := await buffer.hover(2))
    assert "least:    0\ngreatest: 7" in shown
    assert await buffer.hover(8, 10) == shown
    assert "greatest: low" in await buffer.hover(7)
    assert "{young} = list of" in await buffer.hover(5)
    assert "when job = cook -> 2" in await buffer.hover(4)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("let x = 2 * ", "age points min max exp ln logistic"),
        ("let x = min(age, ", "age points min max exp ln logistic"),
        ("let x =\n    if ", "age job points reasons grade"),
        ("let x =\n    if grade = ", "low high"),
        ("let x: {a, b} =\n    if age < 3 -> ", "a b"),
        ("require young in ", "reasons"),
        ("require reasons is not ", "empty"),
        ("assume ", "age job"),
        ("independent ", "grade points reasons"),
        ("independent grade of ", "age job"),
        ("example age = 1 -> grade = ", "low high"),
    ],
)
async def test_completion_among_steps(buffer, typed, offered):
    await buffer.type(STEPS)
    items = await buffer.completions(STEPS + typed)
    assert sorted(item.label for item in items) == sorted(offered.split())


@pytest.mark.parametrize(("methods", "status"), [(["shutdown", "exit"], 0), (["exit"], 1)])
async def test_the_exit_status_says_whether_it_was_shut_down(methods, status):
    sent = [{"id": 0, "method": "initialize", "params": {"capabilities": {}, "processId": None}}]
    sent += [{"method": each} | ({"id": 1} if each == "shutdown" else {}) for each in methods]
    bodies = [json.dumps({"jsonrpc": "2.0"} | each) for each in sent]
    stream = "".join(f"Content-Length: {len(each)}\r\n\r\n{each}" for each in bodies)
    command = [sys.executable, "-m", "rulec", "lsp"]
    done = subprocess.run(command, input=stream.encode(), capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (status, b"")


async def test_completion_replaces_an_open_quote(buffer):
    items = await buffer.completions(DECLARED + 'when `home town` = "San J')
    assert buffer.edited([items[1].text_edit]).endswith('= "San José"')


async def test_completion_remembers_undeclared_inputs_and_labels(buffer):
    text = "if city = Oslo -> a\nelif city in {Rome, Bern} -> b\n"
    await buffer.type(text)
    items = await buffer.completions(text + "elif city = ")
    assert [item.label for item in items] == ["Oslo", "Rome", "Bern"]


async def test_formatting(buffer, client):
    params = types.DocumentFormattingParams(buffer.id, types.FormattingOptions(4, True))
    buffer.send('if x=="😀"->a\nelse->"😀"')
    edits = await client.text_document_formatting_async(params)
    assert buffer.edited(edits) == rulec.format_text(buffer.text)
    buffer.send("if x <")
    assert not await client.text_document_formatting_async(params)


async def test_semantic_tokens(buffer, client):
    buffer.send('# é\nif `😀` = "😀" -> yes\n')
    answer = await client.text_document_semantic_tokens_full_async(
        types.SemanticTokensParams(buffer.id)
    )
    seen, line, column = [], 0, 0
    for down, along, length, kind, _ in zip(*[iter(answer.data)] * 5, strict=True):
        line, column = line + down, along if down else column + along
        span = types.Range(types.Position(line, column), types.Position(line, column + length))
        seen.append(f"{buffer.at(span)} {client.legend.token_types[kind]}")
    assert seen == [
        *("# é comment", "if keyword", "`😀` variable", "= operator"),
        *('"😀" string', "-> operator", "yes enumMember"),
    ]


def satisfiability(variables):
    rng = random.Random(1)
    clauses = (
        " and ".join(f"{rng.choice(['', 'not '])}v{at}" for at in rng.sample(range(variables), 3))
        for _ in range(variables * 43 // 10)
    )
    return "if " + " -> 1\nelif ".join(clauses) + " -> 1\n"


async def test_a_hard_file_blocks_nothing(buffer):
    found = await buffer.type(satisfiability(300))
    assert [each.message for each in found if each.code == "undecided"] == ["still checking…"]
    assert await buffer.completions(buffer.text + "elif v")
    assert await buffer.type("-> 1\n") == []


async def test_the_full_check_settles_what_the_quick_one_could_not(buffer):
    text = satisfiability(120)
    assert "undecided" in {each.code for each in await buffer.type(text)}
    expected = sorted(each.kind for each in rulec.check(rulec.parse(text)).findings)
    assert "undecided" not in expected
    assert sorted(each.code for each in await buffer.published()) == expected
