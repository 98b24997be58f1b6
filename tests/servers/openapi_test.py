"""Requests that schemathesis makes from the OpenAPI description cause no server error."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.alignment.support import family
from tests.requests import marked
from tests.service.support import ADA, ALICE

pytestmark = pytest.mark.servers

# Made-up names would all end at a 404.
KNOWN_NAMES = """
[parameters]
"path.recommender" = "linker"
"path.name" = "kin"

[[operations]]
include-name = "DELETE /alignments/{name}"
parameters = { "path.name" = "spare" }

[[operations]]
include-name = "POST /knowledge-bases/{name}/refresh"
parameters = { "path.name" = "people" }
"""


def test_no_request_is_a_server_error(start_server, people_kb, tmp_path):
    (tmp_path / "linkwright.toml").write_text("[recommenders.linker]\nreconcile = true")
    (tmp_path / "schemathesis.toml").write_text(KNOWN_NAMES)
    server = start_server("--kb", people_kb, "--config", tmp_path / "linkwright.toml")
    graphs = json.dumps({"left": family("l:"), "right": family("r:")}).encode()
    assert server.call("/alignments/kin?wait=true", graphs, "PUT")[0] < 300
    assert server.call("/linker/train", ALICE.train_body([marked(f"[Ada|{ADA}]")]))[0] == 204

    checks = "not_a_server_error,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    command += ["--checks", checks, "--phases", "examples,coverage,fuzzing"]
    command += ["--max-examples", "20", "--generation-deterministic", "--request-timeout", "120"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Traceback" not in server.log.read_text()
