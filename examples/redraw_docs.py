"""Redraw docs/images/. It needs the `plot` extra, and Chromium for the picture of the report."""

import re
import runpy
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import rulec
from rulec.pictures.draw.canvas import save
from rulec.pictures.fitting import save_learning_plot

EXAMPLES = Path(__file__).resolve().parent
DOCS = EXAMPLES.parent / "docs"
PENGUINS = EXAMPLES / "penguins.csv"


def draw_all():
    """Write each picture into the current folder."""
    loans = rulec.load(EXAMPLES / "loans.rules")
    lending = rulec.load(EXAMPLES / "lending.rules")
    eased = rulec.parse(str(loans).replace("40_000", "30_000"))
    guess = rulec.parse(
        re.search(r"```rules\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.S)[1]
    )
    inputs = ["bill_length_mm", "flipper_length_mm"]
    fit = rulec.fit(PENGUINS, "species", inputs=inputs)
    small = rulec.prune(fit.spec, leaves=3)
    pictures = {
        "regions": rulec.plot_regions(rulec.load(EXAMPLES / "flawed.rules")),
        "diff": rulec.plot_diff(loans, eased, at={"age": 30}),
        "tree": rulec.plot_tree(loans, row={"score": 640, "income": 25_000, "age": 30}),
        "guess": rulec.plot_regions(guess, PENGUINS),
        "pruned": rulec.plot_tree(small),
        "graph": rulec.plot_steps(lending),
        "scorecard": rulec.plot_tree(lending, step="score"),
    }
    for name, ax in pictures.items():
        save(ax.figure, f"{name}.png")
    save_learning_plot(fit, "learning.png", PENGUINS, "species")
    runpy.run_path(str(EXAMPLES / "study_time.py"))
    Path("study_time.png").rename("steps.png")

    Path("loans.rules").write_text(str(loans).replace("score >= 700", "score >= 710"))
    page = Path("report.html").resolve()
    page.write_text(rulec.report(rulec.load("loans.rules")), encoding="utf-8")
    flags = "--headless --no-sandbox --disable-background-networking --hide-scrollbars"
    shot = ["--window-size=1400,1100", "--screenshot=report.png", page.as_uri()]
    subprocess.run(
        [shutil.which("chromium"), *flags.split(), *shot], check=True, capture_output=True
    )


with TemporaryDirectory() as folder, chdir(folder):
    draw_all()
    for path in Path().glob("*.png"):
        picture = Image.open(path).convert("RGB")
        picture.thumbnail((1100, 1100), Image.LANCZOS)
        picture.quantize(256, Image.MAXCOVERAGE, kmeans=1, dither=Image.NONE).save(
            DOCS / "images" / path.name, optimize=True
        )
