"""The figures that have a target, for two cores."""

import json
import random
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from functools import partial
from itertools import islice
from statistics import median, quantiles
from timeit import repeat

from lxml import etree
from xxhash import xxh3_128_digest

from benchmarks.speed import service
from benchmarks.speed.inputs import ARTICLE_TOKENS
from benchmarks.speed.rig import READER, Rig

ANNOTATORS, EDITS, ARTICLES = 8, 6, 20

Line = tuple[str, str, str]
"""What was measured, the figure, and its target."""


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.9995 else f"{seconds:.1f} s"


def _train_floor(body: bytes) -> None:
    for document in json.loads(body)["documents"]:
        xxh3_128_digest(document["xmi"].encode())


def _predict_floor(body: bytes) -> None:
    etree.fromstring(json.loads(body)["document"]["xmi"].encode())


def _against(rig: Rig, seconds: float, *floors: Callable[[], None]) -> str:
    """The floor runs in this process, so unlike the service it pays for no HTTP."""
    clock = time.process_time if rig.cpu else time.perf_counter
    floor = sum(median(repeat(step, timer=clock, number=1, repeat=5)) for step in floors)
    return f"{duration(seconds)}, {seconds / floor:.1f}x the floor of {floor * 1000:.1f} ms"


def help_text(rig: Rig) -> Iterator[Line]:
    yield "`--help`", duration(median(rig.command("--help").seconds for _ in range(5))), "300 ms"


def restart(rig: Rig) -> Iterator[Line]:
    server, body = rig.trained(), READER.predict_body(rig.author.unread(ARTICLE_TOKENS))
    server.kill()
    started = time.perf_counter()
    server.start()
    rig.call("POST", "/linker/predict", body)
    yield "Restart to the first prediction", duration(time.perf_counter() - started), "5 s"
    rig.stop()  # It may still be loading the embedding model.


def predict_floor(rig: Rig) -> Iterator[Line]:
    for tokens in service.TOKENS[1:]:
        seconds = service.predict("linker", rig, tokens).seconds
        floor = partial(_predict_floor, READER.predict_body(rig.author.unread(tokens)))
        yield f"Predict, {tokens:,} tokens", _against(rig, seconds, floor), ""


def book(rig: Rig) -> Iterator[Line]:
    rig.trained()
    document, replies = rig.author.annotated(200_000), []
    body = READER.predict_body(replace(document, annotations=()))
    figure = rig.timed(lambda b: replies.append(rig.call("POST", "/linker/predict", b)), [body])
    # A prediction that runs out of time answers with what it has, so count that too.
    offered = {(s.begin, s.end, (s.label,)) for s in READER.suggestions(replies[0])}
    found = len(offered.intersection(document.annotations)) / len(document.annotations)
    measured = f"{duration(figure.seconds)}, {figure.megabytes:.0f} MB, {found:.0%} of links found"
    yield "Predict, 200,000 tokens", measured, "well inside 30 s"


def edit_floor(rig: Rig) -> Iterator[Line]:
    figure, (train, predict) = service.later_edits(rig, 500)
    floors = partial(_train_floor, train), partial(_predict_floor, predict)
    what = f"Edit with 500 articles ({len(train) / 1e6:.0f} MB)"
    yield what, _against(rig, figure.seconds, *floors), "3x"


def team(rig: Rig, embeddings: str | None = None) -> Iterator[Line]:
    server = rig.trained(embeddings=embeddings)
    users = [f"member{number}" for number in range(ANNOTATORS)]
    work = [list(islice(service.edits(rig, user, ARTICLES), EDITS + 1)) for user in users]
    for edits in work:
        service.send(rig, edits.pop(0))

    def annotate(user: str, edits: list[tuple[bytes, bytes]]) -> list[float]:
        rng, seconds = random.Random(user), []
        for edit in edits:
            time.sleep(rng.uniform(1, 5))  # Pauses of 3 s let refits start.
            started = time.perf_counter()
            service.send(rig, edit)
            seconds.append(time.perf_counter() - started)
        return seconds

    megabytes = server.megabytes()
    with ThreadPoolExecutor(ANNOTATORS) as pool:
        runs = list(map(partial(pool.submit, annotate), users, work))
        while wait(runs, timeout=1).not_done:
            megabytes = max(megabytes, server.megabytes())
    slow = quantiles([s for run in runs for s in run.result()], n=20, method="inclusive")[-1]
    for user in users:
        rig.forget(user)
    off = (embeddings or rig.embeddings) == "off"
    what = f"{ANNOTATORS} annotators, embeddings {'off' if off else 'on'}"
    yield f"{what}: 95th percentile of an edit", duration(slow), "1 s"
    yield f"{what}: peak PSS of the service", f"{megabytes:.0f} MB", "500 MB" if off else "1,000 MB"


def team_without_embeddings(rig: Rig) -> Iterator[Line]:
    if rig.embeddings != "off":
        yield from team(rig, "off")


GUIDES: dict[str, Callable[[Rig], Iterator[Line]]] = {
    "guide help": help_text,
    "guide annotators": team,
    "guide predict": predict_floor,
    "guide edit": edit_floor,
    "guide book": book,
    "guide restart": restart,
    "guide annotators without embeddings": team_without_embeddings,
}
