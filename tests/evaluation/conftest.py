import pytest
from click.testing import CliRunner

from recommender.api import Linkwright
from recommender.cli import main


@pytest.fixture
def linkwright(tmp_path, people_kb):
    return Linkwright(people_kb, data_dir=tmp_path / "data", embeddings="off")


@pytest.fixture
def run(tmp_path, people_kb, monkeypatch):
    """Runs a command in the temporary folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, status=0, kb=True, stdin=None):
        common = ["--data-dir", "data", "--no-embeddings", *(["--kb", str(people_kb)] * kb)]
        result = CliRunner().invoke(main, [*line.split(), *common], stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke
