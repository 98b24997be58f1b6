from dataclasses import replace

from recommender.documents import Document
from recommender.linking.annotation_stats import AnnotationStats
from recommender.linking.model import Model
from tests.requests import marked


def plain(text):
    """Marked-up text with no tokens or sentences, which the linker then cuts itself."""
    document = marked(text)
    return Document(document.text, document.annotations)


def suggest(linker, text, trained_on=(), fit=False, **options):
    """Maps each suggested span's text to its candidates' ids."""
    document = plain(text) if isinstance(text, str) else text
    found = mentions(linker, document, trained_on, fit, **options)
    return {document.text[m.begin : m.end]: [c.id for c in m.candidates] for m in found}


def mentions(linker, text, trained_on=(), fit=False, **options):
    document = plain(text) if isinstance(text, str) else text
    documents = [plain(one) if isinstance(one, str) else one for one in trained_on]
    model = Model.from_bytes(linker.fit(documents).to_bytes()) if fit else Model()
    return linker.suggest(document, AnnotationStats(documents), model, **options)


def best(linker, text, *args, **options):
    found = suggest(linker, text, *args, **options)
    return {span: ids[0] if ids else None for span, ids in found.items()}


def blank(document):
    return replace(document, annotations=())
