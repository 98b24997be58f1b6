import shutil

import numpy as np
import pytest

from recommender.linking.embeddings import Embeddings
from recommender.linking.embeddings.conversion import convert
from recommender.linking.embeddings.encoder import Encoder, open_model
from recommender.linking.linker import Linker
from tests.conftest import eventually
from tests.linking.support import best, mentions
from tests.requests import Annotator, marked

SYNONYMS = [
    ("tumour", "neoplasm"),
    ("kidney", "renal"),
    ("heart", "cardiac"),
    ("failure", "arrest"),
]


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    """A real sentence-transformers model, in which synonyms share a vector."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = ["[UNK]", *(word for pair in SYNONYMS for word in pair)]
    tokenizer = Tokenizer(models.WordLevel({w: n for n, w in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    vectors = np.random.default_rng(0).normal(size=(len(SYNONYMS) + 1, 128)).repeat(2, axis=0)[1:]
    folder = tmp_path_factory.mktemp("model")
    SentenceTransformer(modules=[StaticEmbedding(tokenizer, vectors.astype("f4"))]).save(
        str(folder)
    )
    return str(folder)


@pytest.fixture(scope="module")
def converted(model_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted")
    assert Embeddings(model_folder, folder).load()
    return folder


@pytest.fixture
def open_embeddings(model_folder, converted, tmp_path):
    """On one folder, in which the model is already converted, as that takes many seconds."""
    shutil.copytree(converted, tmp_path, dirs_exist_ok=True)
    return lambda: Embeddings(model_folder, tmp_path)


NAMES = ("renal neoplasm", "cardiac neoplasm", "renal arrest", "cardiac arrest")


def test_a_synonym_is_found_by_meaning_once_the_names_are_encoded(make_kb, open_embeddings):
    kb, embeddings = make_kb(*NAMES), open_embeddings()
    linker = Linker(kb, embeddings=embeddings)
    assert "renal neoplasm" not in best(linker, "a [kidney tumour]").values()
    embeddings.encode_knowledge_base(kb)
    [mention] = mentions(linker, "a [kidney tumour]")
    assert mention.candidates[0].explanation == "close in meaning to the label 'renal neoplasm'"
    assert embeddings.status(kb)["state"] == "ready"


def test_encoding_resumes_and_a_changed_knowledge_base_costs_only_its_new_names(
    make_kb, open_embeddings
):
    names, steps = [f"renal {number}" for number in range(2_500)], []
    kb = make_kb(*names)

    def note(done, total):
        steps.append(done)

    first = open_embeddings()
    first.encode_knowledge_base(kb, note, should_stop=lambda: bool(steps))
    assert (first.status(kb)["state"], first.status(kb)["encoded"]) == ("encoding", 1_024)
    open_embeddings().encode_knowledge_base(kb, note)
    open_embeddings().encode_knowledge_base(make_kb(*names, "heart"), note)
    assert steps == [1_024, 2_048, 2_500, 2_501]


def test_damaged_vectors_are_rebuilt(make_kb, open_embeddings, tmp_path):
    kb, embeddings = make_kb(*NAMES), open_embeddings()
    embeddings.encode_knowledge_base(kb)
    next(tmp_path.glob("*/vectors")).write_bytes(b"half a record")
    linker = Linker(kb, embeddings=embeddings)
    assert best(linker, "a [renal neoplasm]") == {"renal neoplasm": "renal neoplasm"}
    embeddings.encode_knowledge_base(kb)
    assert best(linker, "a [kidney tumour]") == {"kidney tumour": "renal neoplasm"}


def test_without_the_model_linking_works_and_the_status_says_why(make_kb, tmp_path):
    kb, embeddings = make_kb(*NAMES), Embeddings(str(tmp_path / "no" / "model"), tmp_path)
    embeddings.encode_knowledge_base(kb)
    assert (
        best(Linker(kb, embeddings=embeddings), "[renal neoplasms]")["renal neoplasms"] == NAMES[0]
    )
    assert embeddings.status(kb)["state"] == "missing"
    assert "no/model" in embeddings.status(kb)["error"]


def test_a_damaged_copy_of_the_model_is_converted_again(make_kb, open_embeddings, tmp_path):
    next(tmp_path.glob("*/model/network.onnx")).write_bytes(b"half a network")
    kb, embeddings = make_kb(*NAMES), open_embeddings()
    embeddings.encode_knowledge_base(kb)
    linker = Linker(kb, embeddings=embeddings)
    assert best(linker, "a [kidney tumour]") == {"kidney tumour": "renal neoplasm"}


def test_the_server_links_by_meaning_and_reports_to_nobody(start_server, model_folder, tmp_path):
    (tmp_path / "kb.csv").write_text(
        "id,label\n" + "".join(f"x:{n},{name}\n" for n, name in enumerate(NAMES))
    )
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "ORT_DISABLE_TELEMETRY": "0"}
    server = start_server("--kb", tmp_path / "kb.csv", "--embeddings", model_folder, env=home)
    alice = Annotator("alice")

    def reason(mention):
        status, reply = server.call("/linker/predict", alice.predict_body(marked(f"[{mention}]")))
        assert status == 200
        return "".join(suggestion.explanation for suggestion in alice.suggestions(reply)[:1])

    assert reason("renal neoplasms") == "spelt like the label 'renal neoplasm'"
    eventually(lambda: reason("kidney tumour") == "close in meaning to the label 'renal neoplasm'")
    # ONNX Runtime's telemetry would keep its device id and its events there.
    assert not list(tmp_path.rglob("Microsoft"))


def test_word_classes_outlive_the_model_and_reach_longer_words(
    model_folder, open_embeddings, tmp_path
):
    assert Embeddings(model_folder, tmp_path / "new").word_classes() is None
    classes = open_embeddings().word_classes()
    assert classes.of("kidney") == classes.of("renal") != classes.of("heart")
    assert classes.of("tumours") == classes.of("neoplasms") != classes.of("hearts")


def test_a_vector_is_the_models_own_whatever_it_is_encoded_with(tmp_path):
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer, set_seed

    set_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(w for p in SYNONYMS for w in p)]
    BertTokenizer({word: n for n, word in enumerate(words)}).save_pretrained(tmp_path)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "initializer_range": 0.2}
    config = BertConfig(num_hidden_layers=1, num_attention_heads=2, vocab_size=len(words), **sizes)
    BertModel(config).save_pretrained(tmp_path)
    convert(str(tmp_path), tmp_path / "converted")

    encoder, texts = Encoder(open_model(tmp_path / "converted")), [*NAMES, "heart", "kidney"]
    together = encoder.encode([*texts, "unreadable"])
    alone = np.array([encoder.encode_cached([text])[0] for text in texts])
    exact = SentenceTransformer(str(tmp_path)).encode(texts, normalize_embeddings=True)
    assert np.allclose(together[:-1], alone, atol=1e-6)
    assert (exact @ alone.T).argmax(axis=1).tolist() == list(range(len(texts)))
    assert (alone * exact).sum(axis=1).min() > 0.999
    assert not together[-1].any()
