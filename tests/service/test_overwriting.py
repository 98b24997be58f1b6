import os
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from kb.plumbing import replacing
from recommender.cli import main
from recommender.errors import InvalidInput
from recommender.overwriting import check_outputs, starts_with

OURS = starts_with("document,begin")
READ_OR_KEPT = {"config", "data_dir"}
SUFFIXES = {"--output": ".csv", "--json": ".json", "--plot": ".png"}


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "links.csv"
    path.write_text("document,begin,end\n", encoding="utf-8-sig")
    return path


def test_an_earlier_output_is_replaced_only_by_force(earlier):
    with pytest.raises(InvalidInput, match="--force"):
        check_outputs([earlier], [], OURS, force=False)
    check_outputs([earlier], [], OURS, force=True)


def test_a_foreign_file_is_never_replaced(earlier):
    earlier.write_bytes(b"id,label\n\xff")
    with pytest.raises(InvalidInput, match="no earlier output"):
        check_outputs([earlier], [], OURS, force=True)


def test_an_input_is_known_under_any_name(earlier, tmp_path):
    (tmp_path / "soft").symlink_to(earlier)
    (tmp_path / "hard").hardlink_to(earlier)
    for read in earlier, tmp_path / "soft", tmp_path / "hard", tmp_path:
        with pytest.raises(InvalidInput, match="one of the inputs"):
            check_outputs([earlier], [read], OURS, force=True)


def test_what_holds_nothing_needs_no_force(tmp_path):
    (tmp_path / "empty").touch()
    outputs = [None, Path("-"), Path(os.devnull), tmp_path / "empty", tmp_path / "new"]
    check_outputs(outputs, [], OURS, force=False)


def test_a_failed_write_leaves_the_old_file_and_no_draft(earlier, tmp_path):
    before = earlier.read_bytes()
    with pytest.raises(ZeroDivisionError), replacing(earlier) as draft:
        draft.write_text(f"{1 / draft.write_text('')}")
    assert (earlier.read_bytes(), list(tmp_path.iterdir())) == (before, [earlier])


def test_a_replaced_file_keeps_its_links_and_permissions(earlier, tmp_path):
    earlier.chmod(0o640)
    (tmp_path / "latest").symlink_to(earlier)
    with replacing(tmp_path / "latest") as draft:
        draft.write_text("new")
    assert (earlier.read_text(), earlier.stat().st_mode & 0o777) == ("new", 0o640)


def output_options(command=main, words=()):
    """Every option of every command that names a file which need not exist yet."""
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from output_options(command.get_command(None, name), (*words, name))
        return
    for option in command.params:
        written = isinstance(option.type, click.Path) and not option.type.exists
        if written and isinstance(option, click.Option) and option.name not in READ_OR_KEPT:
            yield " ".join(words), option.opts[0]


@pytest.mark.parametrize(("command", "option"), list(output_options()))
def test_no_command_writes_over_a_foreign_file(command, option, people_kb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mine = tmp_path / f"mine{SUFFIXES[option]}"
    mine.write_text("my own notes")
    Path("letter.txt").write_text("By Ada Lovelace.")
    inputs = ["letter.txt", "--kb", str(people_kb), "--no-embeddings"]
    if command.startswith("align"):
        Path("gold.tsv").write_text("http://example.org/ada\thttp://example.org/ada\n")
        gold = ["--gold", "gold.tsv"] if "simulate" in command else []
        inputs = [str(people_kb), str(people_kb), *gold]
    result = CliRunner().invoke(main, [*command.split(), *inputs, option, str(mine), "--force"])
    assert "no earlier output" in result.output
    assert (result.exit_code, mine.read_text()) == (1, "my own notes")
