"""Fuzz one reader: python -m tests.fuzz TARGET MINUTES OUT [SEED_FOLDER ...]

Anything but a RulecError is a fault, as is running out of time or memory. OUT gets one small input
and a traceback for each kind of fault. A mutant that ends in a new way is mutated further.
The targets are in targets.py.
"""

import faulthandler
import logging
import multiprocessing
import os
import random
import resource
import signal
import sys
import time
import traceback
import warnings
from pathlib import Path

import rulec
from tests.fuzz.seeds import seeds
from tests.fuzz.targets import TARGETS

CPU_SECONDS, STUCK_SECONDS, MEMORY_BYTES = 4, 120, 3 * 2**30


class Hang(BaseException):
    pass


def interrupt(_, frame):
    files = [each.f_code.co_filename for each, _ in traceback.walk_stack(frame)]
    if not any("numba" in file or "importlib" in file for file in files):  # those are done once
        raise Hang


def attempt(target, data, path):
    """How the input ends, and the traceback if that is a fault."""
    path.write_bytes(data)
    faulthandler.dump_traceback_later(STUCK_SECONDS, exit=True)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS, CPU_SECONDS)
    try:
        return target.run(path), None
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        signal.setitimer(signal.ITIMER_PROF, 0)
        frames = [(each.f_code, line) for each, line in traceback.walk_tb(error.__traceback__)]
        ours = [each for each in frames if "/rulec/" in each[0].co_filename] or frames
        code, line = ours[-1]
        if isinstance(error, rulec.RulecError):
            return (
                code.co_name,
                line,
                *(each.kind for each in getattr(error, "findings", ())[:1]),
            ), None
        if isinstance(error, (Hang, RecursionError)):  # they stop anywhere
            code, line = ours[min(5, len(ours) - 1)]
        kind = f"{type(error).__name__}-{Path(code.co_filename).stem}-{line}"
        return kind, traceback.format_exc(-25)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def shrunk(target, data, path, kind):
    size, end = len(data) // 2, time.process_time() + 2
    while size > 1 and time.process_time() < end:
        for at in range(len(data) - size, -1, -size):
            less = data[:at] + data[at + size :]
            if time.process_time() < end and attempt(target, less, path)[0] == kind:
                data = less
        size //= 2
    return data


def work(name, end, out, folders, runs, accepted):
    logging.disable()
    warnings.simplefilter("error", RuntimeWarning)
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, interrupt)
    target, rng, path = TARGETS[name], random.Random(), out / "input"
    waiting, good, refused, endings = seeds(name, folders), [], [], set()
    rng.shuffle(waiting)
    while time.time() < end:
        is_seed = bool(waiting) and (not good or rng.random() < 0.3)
        if is_seed:
            data = waiting.pop()
        else:
            pool = refused if refused and rng.random() < 0.15 else good
            data = target.mutate(rng, min(rng.choices(pool, k=2), key=len), rng.choice(good))
        ending, fault = attempt(target, data, path)
        runs.value += 1
        if fault:
            if not (out / ending).exists():
                (out / f"{ending}.log").write_text(fault, errors="replace")
                (out / ending).write_bytes(shrunk(target, data, path, ending))
        elif isinstance(ending, frozenset):
            accepted.value += 1
            if is_seed or ending not in endings:
                good.append(data)
        elif ending not in endings:
            refused.append(data)
        endings.add(ending)


def main(name, minutes, out, *folders):
    (out := Path(out)).mkdir(parents=True, exist_ok=True)
    start, runs, accepted = time.time(), multiprocessing.Value("q"), multiprocessing.Value("q")
    end = start + 60 * float(minutes)
    while time.time() < end:  # a worker that dies leaves its input behind
        arguments = (name, end, out, [*map(Path, folders)], runs, accepted)
        (worker := multiprocessing.Process(target=work, args=arguments)).start()
        worker.join()
        if worker.exitcode:
            (out / "input").replace(out / f"died-{worker.exitcode}-{runs.value}")
    cpu = os.times().children_user + os.times().children_system
    print(
        f"{name}: {(time.time() - start) / 60:.1f} min, {cpu / 60:.1f} CPU min, {runs.value} runs, "
        f"{accepted.value} accepted, {len([*out.glob('*.log'), *out.glob('died-*')])} faults"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
