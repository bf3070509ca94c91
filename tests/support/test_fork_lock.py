import subprocess
import sys

FORKING = """
import os, signal, threading
import rulec, rulec.predicting
from rulec.scoring import scorer

text, entered, prepare = "if x < 1 -> 1\\nelse -> 2", threading.Event(), scorer.Diagram
forking = threading.Event()
os.register_at_fork(before=forking.set)

def slowly(program):
    entered.set()
    forking.wait()
    return prepare(program)

scorer.Diagram = slowly
threading.Thread(target=rulec.predict, args=(rulec.parse(text), {"x": [0.0]})).start()
entered.wait()
if os.fork() == 0:
    signal.alarm(60)
    os._exit(int(rulec.predict(rulec.parse(text), {"x": [3.0]})[0]))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_a_child_scores_though_another_thread_was_preparing_a_spec():
    done = subprocess.run(
        [sys.executable, "-c", FORKING], capture_output=True, text=True, timeout=100
    )
    assert done.stdout == "2\n", done.stderr
