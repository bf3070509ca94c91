import pytest

from rulec.data.sources import batches


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes as a file, and return its path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def batch_size(monkeypatch):
    """Cut files into batches of about this many bytes."""

    def resize(size):
        monkeypatch.setattr(batches, "BATCH_BYTES", size)
        monkeypatch.setattr(batches, "BATCH_CELLS", size // 4)

    return resize
