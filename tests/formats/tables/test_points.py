"""Scorecards: rows of characteristic, band and points."""

import openpyxl
import pytest

import rulec
from tests.steps import oracle

PLAIN = """Characteristic,Band,Points
Base points,,500
age,< 26,-10
age,>= 26,12
age,missing,0
home,"rent, for free",-5
home,own,7
"""
SCORECARDPY = """,variable,bin,points
0,basepoints,,500.0
1,age,"[-inf,26.0)",-10.0
2,age,"[26.0,inf)",12.0
3,age,missing,-0.0
4,home,"rent%,%for free",-5.0
5,home,own,7.0
"""
OPTBINNING = """\
,Variable,Bin id,Bin,Count,Count (%),Non-event,Event,Event rate,WoE,IV,JS,Coefficient,Points
0,age,0,"(-inf, 26.00)",5,0.5,2,3,0.6,-0.4,0.1,0.01,-1,240
1,age,1,"[26.00, inf)",5,0.5,3,2,0.4,0.4,0.1,0.01,-1,262
2,age,2,Special,0,0,0,0,0,0,0,0,-1,250
3,age,3,Missing,0,0,0,0,0,0,0,0,-1,250
0,home,0,['rent' 'for free'],5,0.5,2,3,0.6,-0.4,0.1,0.01,-1,245
1,home,1,['own'],5,0.5,3,2,0.4,0.4,0.1,0.01,-1,257
2,home,2,Special,0,0,0,0,0,0,0,0,-1,250
3,home,3,Missing,0,0,0,0,0,0,0,0,-1,250
"""
HEADED = """Our scorecard,,,
Factor,Attribute,Score,Notes
Intercept,,500,
age,,,
,under 26,-10,
,26+,+12,
,N/A,0,
home,own,7,
,otherwise,-5,
Total,,519,
"""
ENDS = """feature,lower,upper (exclusive),category,points
constant,,,,500
age,,26,,-10
age,26,,,12
age,,,missing,0
home,,,rent,-5
home,,,own,7
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "card.csv").write_text(text)
        spec = rulec.import_file(tmp_path / "card.csv", **options)
        assert rulec.parse(str(spec)) == spec
        return spec

    return read


def scores(spec, rows):
    return [oracle.score(spec, {"age": age, "home": home})["score"] for age, home in rows]


@pytest.mark.parametrize("text", [PLAIN, SCORECARDPY, OPTBINNING, HEADED, ENDS], ids=range(5))
def test_layouts(read, text):
    rows = [(25.9, "rent"), (26, "own"), (None, "own")]
    assert scores(read(text), rows) == [485, 519, 507]


def test_it_reads_as_a_step_for_each_characteristic(read):
    assert str(read(PLAIN)).endswith(
        """let home_points =
    when home in {rent, "for free"} -> -5  # row 6
    when home = own                 -> 7  # row 7

output score = 500 + age_points + home_points
"""
    )


def test_a_special_code_goes_before_its_band(read):
    rows = [(-9, "own"), (-8, "own"), (999, "own")]
    assert scores(read(PLAIN + 'age,"-9, 999",3\n'), rows) == [510, 497, 510]
    assert scores(read(SCORECARDPY + "6,age,30,3\n"), [(30, "own")]) == [510]
    with pytest.raises(oracle.NoAnswer):  # a likely slip, for check to show
        scores(read(PLAIN + "age,30,3\n"), [(30, "own")])


def test_what_optbinning_leaves_out_is_said(read):
    assert "Special" not in str(read(OPTBINNING))
    assert "Special bins" in str(read(OPTBINNING.replace("Special,0", "Special,4")))


def test_a_cut_that_optbinning_rounded_needs_consent(read):
    text = 'Bin,WoE\n"(-inf, 11.43)",1\n"[11.43, inf)",2\nMissing,0\n'
    with pytest.raises(rulec.FormatError, match=r"row 2: the cut 11\.43 was rounded.*show_digits"):
        read(text)
    assert "Bin < 11.43" in str(read(text, rounded_cuts=True))
    assert "Bin < 11.4312" in str(read(text.replace("11.43", "11.4312")))


def test_merged_characteristics_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    rows = [["age", "< 26", 1], [None, ">= 26", 2], ["home", "own", 10], [None, "rent", 20]]
    for row in [["What", "When", "Worth"], *rows]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "card.xlsx")
    spec = rulec.import_file(tmp_path / "card.xlsx", layout="points")
    assert scores(spec, [(30, "rent")]) == [22]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("age,,4", "row 8: 'age' has points but no band"),
        ("age,> 90,", "row 8, Points: there is no outcome"),
        ("age,> 90,decline", "row 8, Points"),
        ("base points,,", "row 8, Points: there is no outcome"),
        ("age,Special,4", "row 8, age"),
    ],
)
def test_what_is_unclear_is_refused(read, row, message):
    with pytest.raises(rulec.FormatError, match=message):
        read(PLAIN + row)
