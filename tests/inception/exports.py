"""Project exports, made to order."""

import json
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from recommender.inception.schema import Schema
from recommender.inception.xmi import write_xmi
from tests.requests import marked

ENTITY = "webanno.custom.Entity"


def feature(name, type_="kb:<ANY>", many=False, **more):
    mode = "ARRAY" if many else "NONE"
    return {"name": name, "uiName": name.title(), "type": type_, "multi_value_mode": mode} | more


def layer(name, *features, **more):
    return {"name": name, "type": "span", "anchoring_mode": "TOKENS", "features": features} | more


def record(user, document, begin, end, label, action="REJECTED", **more):
    place = {"document_name": document, "layer_name": ENTITY, "feature": "concept"}
    what = {"begin": begin, "end": end, "label": label, "action": action}
    return {"user": user} | place | what | more


def xmi(source, layer_name=ENTITY, feature_name="concept"):
    return write_xmi(marked(source), Schema(layer_name, feature_name))


def zipped(files):
    packed = BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    packed.seek(0)
    return packed


def pack(files, **manifest):
    """An export of the files, by default with the layer ENTITY and its feature `concept`."""
    stated = {"name": "Letters", "layers": [layer(ENTITY, feature("concept"))]} | manifest
    return zipped({"exportedproject.json": json.dumps(stated)} | files)
