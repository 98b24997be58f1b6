"""A small edition in TEI."""

from pathlib import Path

PERSONS = """<listPerson>
  <person xml:id="p1">
    <persName type="alt" xml:id="p1b">Enchantress of Number</persName>
    <persName type="reg" xml:id="n1"><surname>Lovelace</surname>, <forename>Ada</forename
    ></persName>
    <birth when="1815-12-10"/><death>27 November 1852</death>
    <idno type="GND">119232022</idno>
    <note>Worked with <ref target="#p2">Babbage</ref>.</note>
  </person>
  <person xml:id="p2">
    <persName xml:id="n2">Charles Babbage</persName>
    <idno type="GND">118505459</idno>
    <idno>https://www.wikidata.org/wiki/Q46633</idno>
  </person>
  <person xml:id="p3">
    <persName>Mary Somerville</persName>
    <idno>http://www.wikidata.org/entity/Q268702</idno>
  </person>
  <person xml:id="p4"><persName>Florence</persName></person>
</listPerson>"""
PLACES = """<listPlace>
  <place xml:id="l1">
    <placeName>Ockham Park (Okham Park)</placeName>
    <listPlace><place xml:id="l2"><placeName>Temple of Bacchus</placeName></place></listPlace>
  </place>
  <place xml:id="l3"><placeName>Florence</placeName></place>
</listPlace>"""
WORKS = """<listBibl><bibl xml:id="w1">
  <author ref="#p3">Somerville</author><title>Mechanism of the Heavens</title><date when="1831"/>
</bibl></listBibl>"""


def tei(body, header=""):
    return (
        '<TEI xmlns="http://www.tei-c.org/ns/1.0">\n'
        f"<teiHeader><fileDesc><title>To Charles Babbage</title></fileDesc>{header}</teiHeader>\n"
        f"<text><body>{body}</body></text></TEI>\n"
    )


def write(path, content, encoding="utf-8"):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(encoding))
    return path


def write_registers(folder):
    for name, entries in {"persons": PERSONS, "places": PLACES, "works": WORKS}.items():
        write(folder / f"{name}.xml", tei(entries))
    return folder
