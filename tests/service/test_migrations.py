import gzip
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from recommender.errors import InvalidInput
from recommender.services.operations.backups import back_up, restore
from recommender.storage import migrations, schema
from recommender.storage.tables import metadata
from tests.requests import Annotator, marked
from tests.service.support import ADA, ALICE, best_of, taught, teach
from tests.shared import DATA, needs_shared_data

FORMAT_1 = DATA / "stored" / "format-1"


def unpack(name, target):
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(gzip.decompress((FORMAT_1 / f"{name}.gz").read_bytes()))
    return target


def check_format_1(client):
    """All that the sample's notes say it holds."""
    with client.service.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    for user, iri in {"ann": "urn:x:ada", "bob": "urn:x:ms"}.items():
        annotator = Annotator(user, project=0)
        body = annotator.predict_body(marked("They called her [Enchantress] then."))
        reply = client.post("/linker/predict", data=body)
        assert best_of(annotator.suggestions(reply.data))["Enchantress"] == iri
    labels = client.get("/alignments/old/labels").json
    assert (labels["matches"], labels["exclusive"]["left"]) == ([["l1", "r1"]], ["l4"])
    ranked = client.post("/alignments/old/rank?wait=true").json["nodes"]
    assert ranked and not {"l1", "r1", "l4"} & {row["node"] for row in ranked}


@needs_shared_data
def test_format_1_opens_in_place(make_client, tmp_path):
    unpack("linkwright.db", tmp_path / "data" / "linkwright.db")
    check_format_1(make_client(kb=[FORMAT_1 / "people.csv"], run_worker=True))


@needs_shared_data
def test_a_backup_in_format_1_is_restored_and_left_as_it_is(make_client, tmp_path):
    backup = unpack("backup.db", tmp_path / "backup.db")
    before = backup.read_bytes()
    client = make_client(kb=[FORMAT_1 / "people.csv"], run_worker=True)
    restore(client.service.settings, backup)
    check_format_1(client)
    assert backup.read_bytes() == before
    back_up(client.service.settings, backup)
    assert backup.read_bytes() != before


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE facts SET value = '99' WHERE name = 'format'",
        "INSERT INTO alembic_version VALUES ('from_the_future')",
    ],
)
def test_a_newer_format_is_refused_by_name(make_service, tmp_path, change):
    make_service()
    with closing(sqlite3.connect(tmp_path / "data" / "linkwright.db")) as database, database:
        database.execute(change)
    with pytest.raises(InvalidInput, match="written by a newer Linkwright"):
        make_service()


REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "note", "format_1"

def upgrade():
    with op.batch_alter_table("owners", recreate="always") as table:
        table.add_column(sa.Column("note", sa.Text))
    {}
"""


def test_a_migration_happens_wholly_or_not_at_all(make_client, tmp_path, monkeypatch):
    teach(make_client(), ALICE)
    scripts = shutil.copytree(Path(migrations.__file__).parent, tmp_path / "migrations")
    monkeypatch.setattr(schema, "SCRIPTS", str(scripts))
    (scripts / "versions" / "note.py").write_text(REVISION.format("1 / 0"))
    with pytest.raises(ZeroDivisionError):
        make_client()
    (scripts / "versions" / "note.py").write_text(REVISION.format(""))
    assert taught(make_client(), ALICE) == taught(make_client(), ALICE) == ADA
