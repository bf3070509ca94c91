import pytest

import rulec


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "rules.sql").write_text(text)
        spec = rulec.import_file(tmp_path / "rules.sql", **options)
        assert rulec.parse(str(spec)) == spec, str(spec)
        return spec

    return read
