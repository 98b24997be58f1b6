"""XMI files: read them, and write those that INCEpTION imports."""

from functools import lru_cache

from cassis import TypeSystem
from cassis.typesystem import (
    TYPE_NAME_BOOLEAN,
    TYPE_NAME_DOUBLE,
    TYPE_NAME_STRING,
    TYPE_NAME_STRING_ARRAY,
)

from recommender.documents import Document
from recommender.inception import cas
from recommender.inception.schema import PREDICTED, SENTENCE, TOKEN, Schema, tag_of


def write_xmi(document: Document, schema: Schema) -> bytes:
    """The document with its annotations. INCEpTION cuts it into tokens if it has none."""
    writer = cas.Writer.blank(document.text, schema.layer)
    for kind, spans in ((SENTENCE, document.sentences), (TOKEN, document.tokens)):
        tag = tag_of(kind)
        for span in cas.unit_spans(document.text, spans):
            writer.add(tag, span, {})
    places = cas.unit_spans(document.text, ((a.begin, a.end) for a in document.annotations))
    for annotation, span in zip(document.annotations, places, strict=True):
        writer.label(writer.add(tag_of(schema.layer), span, {}), schema, annotation.labels)
    return writer.finish()


@lru_cache(16)
def write_type_system(schema: Schema, predicting: bool = False) -> str:
    """The least that describes what `write_xmi` writes, and with `predicting` its suggestions."""
    types = TypeSystem()
    for name in dict.fromkeys((SENTENCE, TOKEN, schema.layer)):
        types.create_type(name)
    features = {schema.feature: TYPE_NAME_STRING_ARRAY if schema.multi_valued else TYPE_NAME_STRING}
    if predicting:
        features[PREDICTED] = TYPE_NAME_BOOLEAN
        features[f"{schema.feature}_score"] = TYPE_NAME_DOUBLE
        features[f"{schema.feature}_score_explanation"] = TYPE_NAME_STRING
    for name, holds in features.items():
        types.create_feature(schema.layer, name, holds)
    return str(types.to_xml())
