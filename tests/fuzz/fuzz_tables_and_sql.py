"""Fuzz the readers of decision tables and SQL: any text gives a sound spec or a RulecError.

python -m tests.fuzz.fuzz_tables_and_sql table|sql [-max_total_time=60]
"""

import logging
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["rulec.formats"]):
    import rulec.formats.sql.reading
    import rulec.formats.tables.reading

import rulec

SEEDS = {
    "table": [
        'Title\nRule,age,region,-> y,Notes\n1,< 18,"a, b",1.5,x\n2,18-64,not a,2,\n3,else,,N/A,',
        "leaf,n: integer,d: date or missing,output y: {a},assume n > 1\nR1,[1..5),missing,a,",
        "s \\ t;<= 60;60,5-80;> €80\n>= 740;0,125;;1\nunder 7 kg;x;2024-01-01;true",
    ],
    "sql": [
        "CREATE TABLE t (a INT NOT NULL, b DECIMAL(4, 1), d DATE); SELECT CAST(CASE "
        "WHEN a BETWEEN 1 AND 2.5 OR NOT b IN (1, NULL) THEN 1 END AS DOUBLE) AS y FROM t",
        "CASE c WHEN 'x' THEN -1 ELSE IF(e IS NULL, 1e3, NULL) END",
        "CASE WHEN COALESCE(d, '2024-01-01') < DATE '2024-02-01' AND f IS NOT TRUE THEN 'a' END",
    ],
}


def main():
    format, folder = sys.argv.pop(1), Path(tempfile.mkdtemp(prefix="rulec-fuzz-"))
    logging.disable()
    (corpus := folder / "corpus").mkdir()
    for number, seed in enumerate(SEEDS[format]):
        (corpus / str(number)).write_text(seed)

    def read(data):
        (path := folder / "input").write_text(data.decode(errors="ignore"), encoding="utf-8")
        try:
            spec = rulec.import_file(path, format)
        except rulec.RulecError:
            return
        assert rulec.parse(str(spec)) == spec

    atheris.Setup([*sys.argv, str(corpus)], read)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
