import subprocess
import sys

import pytest

from tests.servers.support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads memory from /proc")


def speed(*names):
    command = [sys.executable, "-m", "benchmarks.speed", "--embeddings=off"]
    command += [f"--only={name}" for name in names]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_the_chosen_rows_are_measured():
    done = speed("predict, matcher", "guide help")
    assert done.returncode == 0, done.stderr
    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines() if " | " in line]
    header, matcher, _, guide = rows
    figures = dict(zip(header, matcher, strict=True))
    assert figures["Feature"] == "HTTP predict, matcher"
    assert float(figures["Growth"].removesuffix("x")) > 0
    assert float(figures["Peak MB"].replace(",", "")) > 20
    assert guide[0] == "`--help`"


def test_an_unknown_row_gets_the_list_of_rows():
    done = speed("nonsense")
    assert done.returncode == 2
    assert "HTTP lookup" in done.stderr
