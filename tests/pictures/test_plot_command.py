import subprocess
import sys

import matplotlib
import pytest

import rulec
from rulec.pictures.draw.canvas import save

SIGNATURES = {"svg": b"<?xml", "png": b"\x89PNG", "pdf": b"%PDF"}


@pytest.mark.parametrize("format", SIGNATURES)
def test_each_format_is_the_same_on_every_run(cli, examples, tmp_path, format):
    for name in "ab":
        assert cli("plot", examples / "flawed.rules", "-o", f"{name}.{format}").returncode == 0
    first, second = ((tmp_path / f"{name}.{format}").read_bytes() for name in "ab")
    assert first == second and first.startswith(SIGNATURES[format])


@pytest.mark.parametrize(
    ("arguments", "sign"),
    [
        (["flawed.rules"], "gap 1"),
        (["flawed.rules", "--kind", "tree"], "gap: no answer"),
        (["flawed.rules", "--row", "age=70", "--row", "bmi=3"], "never reached"),
        (["loans.rules"], "not missing"),
        (
            ["loans.rules", "--x", "age", "--y", "score", "--at", "income=missing"],
            "at income = missing",
        ),
        (["textbook.rules", "--data", "textbook.csv"], "X2"),
        (["flawed.rules", "flawed.rules"], "same outcome"),
    ],
)
def test_the_kind_follows_the_spec_and_the_options(cli, examples, tmp_path, arguments, sign):
    arguments = [examples / each if "." in each else each for each in arguments]
    assert cli("plot", *arguments, "-o", "out.svg").returncode == 0
    assert sign in (tmp_path / "out.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "out.jpg"], ".svg, .png or .pdf"),
        (["-o", "no/out.svg"], "cannot write"),
        (["-o", "out.svg", "--kind", "tree", "--x", "age"], "no use for --x"),
        (["-o", "out.svg", "--at", "age"], "INPUT=VALUE"),
        (["-o", "out.svg", "--at", "age=17"], "integer in [18, 100]"),
        (["-o", "out.svg", "--tolerance", "1"], "two specs"),
    ],
)
def test_bad_usage_is_refused_and_nothing_is_written(cli, examples, tmp_path, arguments, message):
    done = cli("plot", examples / "loans.rules", *arguments)
    assert done.returncode == 2 and message in done.stderr
    assert not list(tmp_path.iterdir())


def test_published_tables_can_be_drawn(cases):
    for path in sorted((cases / "published").glob("*.rules")):
        spec = rulec.load(path)
        assert rulec.plot_tree(spec).texts and rulec.plot_regions(spec).texts


def test_global_settings_are_left_alone(examples, tmp_path):
    def settings():  # reading the backend would itself choose one
        return {
            name: matplotlib.rcParams[name] for name in matplotlib.rcParams if name != "backend"
        }

    before = settings()
    ax = rulec.plot_regions(rulec.load(examples / "flawed.rules"))
    save(ax.figure, tmp_path / "out.svg")
    assert settings() == before
    assert ax.figure.canvas.manager is None
    assert ax._repr_png_()[0].startswith(SIGNATURES["png"])


def test_without_matplotlib_notebooks_work_and_pictures_name_the_extra(examples):
    script = f"""
import sys
sys.modules["matplotlib"] = None
import rulec
from rulec.cli.main import main
spec = rulec.load({str(examples / "flawed.rules")!r})
for shown in spec, rulec.check(spec), rulec.diff(spec, spec):
    assert "<div" in shown._repr_html_()
sys.argv = ["rulec", "plot", spec.source.file, "-o", "out.svg"]
main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 2 and "[plot]" in done.stderr, done.stderr
