"""Run `python -m benchmarks [--quick] [NAME ...]` from the top of the checkout."""

from argparse import ArgumentParser
from compileall import compile_dir
from importlib import import_module
from pathlib import Path

from benchmarks.harness import print_table
from rulec.support.compiling import job

names = sorted(path.stem.removeprefix("time_") for path in Path(__file__).parent.glob("time_*.py"))
parser = ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(names)}")
parser.add_argument("--quick", action="store_true", help="leave out the largest sizes")
arguments = parser.parse_args()
# Installed packages are byte-compiled, so start-up is timed with rulec the same.
compile_dir(Path(__file__).parent.parent / "rulec", quiet=1)
job.spent = float("inf")  # so that a small warm-up compiles, and no timed call has to
for name in arguments.names or names:
    print(f"\n### {name.capitalize()}\n")
    print_table(import_module(f"benchmarks.time_{name}").run(arguments.quick))
