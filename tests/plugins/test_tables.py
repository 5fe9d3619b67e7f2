"""CSV and JSON, judged by Python's own readers and writers."""

import csv
import json
import random

import pytest

ROWS = [{"name": "béta", "z": 1.5, "count": 3}, {"name": "a b", "z": -2250.25, "count": 12000}]
CLEAN = "name,z,count\nbéta,1.5,3\na b,-2250.25,12000\n"
SAVED = {
    "clean": CLEAN.encode(),
    "Excel UTF-8": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "German Excel": "name;z;count\r\nbéta;1,5;3\r\na b;-2.250,25;12.000\r\n".encode("cp1252"),
    "French": "name;z;count\nbéta;1,5;3\na b;\u22122\u00a0250,25;12\u00a0000".encode(),
    "thousands": 'name,z,count\nbéta,1.5,3\na b,"-2,250.25","12,000"\n'.encode(),
    "separator line": ("sep=|\n" + CLEAN.replace(",", "|")).encode(),
    "title and padding": ("Run 4,,,\n,,,\n" + CLEAN.replace("\n", ",\n") + ",,,\n").encode(),
    "comments and spaces": ("# run 4\n" + CLEAN.replace(",", " , ") + "  \n# end\n").encode(),
    "all quoted": ('"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"').encode(),
}
TEXTS = [
    "=1+1",
    "+a",
    "-b",
    "@c",
    "\t=d",
    " =e",
    "'=f",
    "'g",
    "007",
    "1,5",
    'h"i;',
    "j\nk",
    " l ",
    "",
]


def convert(plenor, content, source, target, **flags):
    (plenor.folder / source).write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    plenor("convert", source, "-o", target, **flags)
    return (plenor.folder / target).read_text(encoding="utf-8")


def read_csv(plenor, content, **flags):
    return json.loads(convert(plenor, content, "in.csv", "out.json", **flags))


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(plenor, way):
    assert read_csv(plenor, SAVED[way]) == ROWS


def test_numbers_without_a_header_get_numbered_columns(plenor):
    expected = [{"column_1": 1.0, "column_2": 25}, {"column_1": 0.5, "column_2": 4}]
    assert read_csv(plenor, "1.0e+00  25\n5.0e-01  4\n") == expected


def test_a_missing_number_is_null_and_an_identifier_is_text(plenor):
    expected = [{"id": "007", "z": None}, {"id": "12", "z": 2.0}, {"id": "13", "z": None}]
    assert read_csv(plenor, "id,z\n007,\n12,2\n13,#N/A\n") == expected


def test_a_stray_word_among_numbers_is_pointed_out(plenor):
    (plenor.folder / "in.csv").write_text("a,z\n1,2\n2,about 3\n3,4\n")
    assert "'about 3' in line 3" in plenor("convert", "in.csv", "-o", "out.json").stderr


def test_the_decimal_option_settles_a_doubtful_number(plenor):
    assert read_csv(plenor, "a;z\n1;1,250\n", csv_decimal="comma") == [{"a": 1, "z": 1.25}]
    assert read_csv(plenor, "a;z\n1;1,250\n", csv_decimal="point") == [{"a": 1, "z": 1250}]


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("bad.csv", "", "empty"),
        ("bad.csv", "a;z\n1;1,250\n", "--csv-decimal"),
        ("bad.csv", "a,b\n1,2\n\n3\n4,5\n", "line 4"),
        ("bad.csv", "z\n1,5\n2,5\n", "line 2"),
        ("bad.csv", 'a,b\n1,"2\n3,4\n', "line 2"),
        ("bad.csv", "a,a\n1,2\n", "'a'"),
        ("bad.csv", "a,b\n1,\0\n", "zero byte"),
        ("bad.json", '[{"a": 1},\n{"a"', "line 2"),
        ("bad.json", "[" * 100_000, "nested"),
        ("bad.json", '["a\\u0000"]', "u0000"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(plenor, name, text, cause):
    (plenor.folder / name).write_text(text)
    message = plenor.fails(1, "convert", name, "-o", "out.json")
    assert name in message
    assert cause in message


def test_text_stays_text_in_a_spreadsheet_and_reads_back_unchanged(plenor):
    table = [{"=name": text} for text in TEXTS]
    written = convert(plenor, json.dumps(table), "in.json", "out.csv")
    cells = [row[0] for row in csv.reader(written.splitlines(keepends=True))]
    assert len(cells) == len(TEXTS) + 1
    assert not any(cell.strip().startswith(tuple("=+-@0123456789")) for cell in cells)
    assert read_csv(plenor, written) == table


@pytest.mark.parametrize(
    "target, flags", [("out.csv", {}), ("out.tsv", {}), ("out.csv", {"csv_decimal": "comma"})]
)
def test_numbers_keep_their_values_and_types(plenor, target, flags):
    rng = random.Random(3)
    reals = [rng.gauss(0, 1) * 10.0 ** rng.randint(-300, 300) for _ in range(200)]
    table = [{"i": rng.getrandbits(64) - 2**63, "r": real, "whole": 2.0} for real in reals]
    written = convert(plenor, json.dumps(table), "in.json", target, **flags)
    assert repr(json.loads(convert(plenor, written, target, "back.json"))) == repr(table)


def test_a_lone_column_with_decimal_commas_reads_back(plenor):
    table = [{"z": 1.5}, {"z": -0.25}]
    written = convert(plenor, json.dumps(table), "in.json", "out.csv", csv_decimal="comma")
    assert json.loads(convert(plenor, written, "out.csv", "back.json")) == table


def test_a_tree_keeps_its_values_and_order(plenor):
    tree = {"z": [1, 2], "a": {"on": True, "off": None, "é\n": [0.5, 1e300]}, "l": [[], {}, "x", 1]}
    assert repr(json.loads(convert(plenor, json.dumps(tree), "in.json", "out.json"))) == repr(tree)


def test_pythons_nan_and_infinity_are_read_and_written_as_standard_json(plenor):
    text = '[{"v": NaN, "t": "NaN"}, {"v": -Infinity}, {"v": 1}]'
    assert convert(plenor, text, "in.json", "out.csv") == 'v,t\nNaN,\'NaN\n-inf,""\n1.0,""\n'
    written = json.loads(convert(plenor, text, "in.json", "out.json"))
    assert [row["v"] for row in written] == [None, "-Infinity", 1]


def test_a_tree_does_not_go_into_csv(plenor):
    (plenor.folder / "in.json").write_text('{"a": {"b": 1}}')
    assert "tree" in plenor.fails(2, "convert", "in.json", "-o", "out.csv")
