"""Hard files, and refusals whose flags make the second try work."""

import gzip
import io
import json
import shlex
from compression import zstd

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from oracles import lstsq

import fastgd
from fastgd.cli.main import main
from fastgd.cli.reading import text
from fastgd.cli.reading.dialect import Dialect


def fitted(run, *arguments, **options):
    return json.loads(run("fit", *arguments, "--json", **options))


def second_try(run, *arguments, **options):
    """The refusal, and the fit with the flags that it gives."""
    refusal = run("fit", *arguments, fails=True, **options)
    return refusal, fitted(run, *arguments, *shlex.split(refusal.partition("To go on, add: ")[2]))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("key", "values", "coef"),
    [
        ("store-id", ["1", "2"], "store-id"),
        ("Store.Id", ["1", "2"], "Store.Id"),
        ("g", ["01", "1"], "g=1"),
        ("_town", ["a", "b%20c"], "_town=b c"),
    ],
)
def test_folders_add_columns(run, tmp_path, suffix, key, values, coef):
    for level, value in enumerate(values):
        folder = tmp_path / "set" / f"{key}={value}"
        folder.mkdir(parents=True)
        table = pl.DataFrame({"x": [1.0, 2, 4], "y": [2.0 + 10 * level, 4 + 10 * level, 8 + 10 * level]})
        getattr(table, f"write_{suffix}")(folder / f"part.{suffix}")
    assert fitted(run, "set", "--save", "m.json")["coef"] == pytest.approx({coef: 10, "x": 2})
    assert_allclose(np.array(run("predict", "m.json", folder).split()[1:], float), [12, 14, 18])


def test_a_folder_that_all_text_files_share_is_no_input(run, tmp_path):
    (tmp_path / "lr=0.1").mkdir()
    result = fitted(run, "lr=0.1/log.csv", content="x,y\n1,2\n2,4\n3,6\n", name="lr=0.1/log.csv")
    assert (list(result["coef"]), len(result["left_out"])) == (["x"], 1)


def test_what_is_left_out_is_said(run):
    summary = run("fit", "data.csv", content="# made today\nSales\n,tv,sales\n1,230,22\n# gap\n2,44,10\n3,17,9\n")
    assert "Left out: 2 lines above the table; 1 line of comment within the table; 'column0', a row index." in summary
    assert list(fitted(run, "data.csv", "--columns", "column0")["coef"]) == ["column0"]


def test_rows_that_start_with_a_hash_are_data(run):
    content = "colour,x,y\n#f00,1,1\n#0f0,2,5\n#f00,3,3\n#0f0,4,7\n"
    assert fitted(run, "data.csv", content=content)["coef"] == pytest.approx({"colour=#f00": -3, "x": 1})
    assert "'#DIV/0!' at line 3" in run("fit", "data.csv", content="x,y\n1,2\n#DIV/0!,3\n2,5\n", fails=True)


@pytest.mark.parametrize("header", ["", "y x\n"])
def test_prose_is_an_error_with_the_lines_to_skip(run, header):
    prose = "Dataset 7, of 36 rows\n\n1 response variable\nB0 -0.26 0.23\nResidual\nData: below it\n" * 10
    content = prose + header + "".join(f"  {2 * x + 1}  {x}\n" for x in range(36))
    assert "--skip 60" in run("fit", "data.csv", content=content, fails=True)
    assert list(fitted(run, "data.csv", "--skip", 60)["coef"].values()) == pytest.approx([0.5])


def test_spaces_in_names_match_pandas(run, tmp_path):
    content = " bmi ,age  group,y\n1, old,3\n2, new,4\n4, old,9\n5, new,10\n"
    run("fit", "data.csv", "--save", "m.json", content=content)
    table = pd.read_csv(io.StringIO(content))
    assert_allclose(fastgd.load(tmp_path / "m.json").predict(table), table.y)
    fastgd.fit(table, "y").save(tmp_path / "m.json")
    assert_allclose(np.array(run("predict", "m.json", "data.csv").split()[1:], float), table.y)


@pytest.mark.parametrize(
    "cell", ['"sizes:\n10, 12, 14"', "x" * 200_000, '5" pipe', '"Big" store', '"' + "a\n" * 3000 + '"'], ids=range(5)
)
def test_odd_cells(run, small_chunks, cell):
    rows = [
        f"{x}, {'true' if x % 2 else 'false'},{cell if x % 50 == 0 else 'ok'},{2 * x + x % 2}\n" for x in range(900)
    ]
    result = fitted(run, "data.csv", "--drop", "note", content="x,on,note,y\n" + "".join(rows))
    assert (result["coef"], result["n_rows"]) == (pytest.approx({"x": 2, "on": 1}), 900)


def test_compression_goes_by_the_name_given(run, tmp_path):
    (tmp_path / "blob").write_bytes(gzip.compress(b"x,y\n1,2\n2,4\n3,6\n"))
    (tmp_path / "d.csv.gz").symlink_to("blob")
    assert fitted(run, "d.csv.gz")["coef"] == pytest.approx({"x": 2})
    (tmp_path / "d.csv.zst").write_bytes(zstd.compress(b"x,y\n1,3\n2,6\n3,9\n"))
    assert fitted(run, "d.csv.zst")["coef"] == pytest.approx({"x": 3})
    assert "d.zst" in run("fit", "d.zst", content=b"x,y\n1,2\n", name="d.zst", fails=True)
    assert "d.gz" in run("fit", "d.gz", content=gzip.compress(b"x,y\n" + b"1,2\n" * 999)[:-9], name="d.gz", fails=True)


@pytest.mark.parametrize("rows", [3, 3000])
def test_a_bad_cell_has_its_true_line(run, small_chunks, rows):
    content = 'note,x,y\n"two\nlines",1,2\n' + "ok,1,2\n\n" * rows + "ok,oops,3\n"
    assert f"'oops' at line {2 * rows + 4}" in run("fit", "data.csv", content=content, fails=True)
    content = "w,x,y\n" + "1,1,2\n\n" * rows + "-1,2,3\n"
    assert f"at line {2 * rows + 2}" in run("fit", "data.csv", "--weights", "w", content=content, fails=True)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_one_refusal_lists_every_fault(run, tmp_path, rng, small_chunks, suffix):
    n = 1200
    table = pd.DataFrame(
        {
            "sold on": pd.date_range("2020-01-01", periods=n),
            "name": [f"house {i}" for i in range(n)],
            "street": [f"street {i % 60}" for i in range(n)],
            "area": np.where(np.arange(n) % 100 == 7, np.nan, rng.normal(size=n)),
            "pool": np.where(np.arange(n) < 9, 1, np.nan),
            "y": rng.normal(size=n),
        }
    )
    getattr(table, f"to_{suffix}")(tmp_path / f"d.{suffix}", index=False)
    refusal, result = second_try(run, f"d.{suffix}")
    assert refusal.endswith("--missing drop --drop 'sold on' name pool --categorical street\n")
    assert result["r2"] == pytest.approx(
        fastgd.fit(table[["street", "area", "y"]].dropna(), "y", categorical="street").r2
    )


def test_new_marks_keep_the_usual_ones(run):
    refusal, result = second_try(run, "data.csv", content="x,y\n1,2\n2,4\n-,5\nNA,1\n3,6\ninf,3\n4,8\n")
    assert (result["coef"], result["n_dropped"]) == (pytest.approx({"x": 2}), 3)
    assert "--decimal" not in refusal


def test_text_in_the_last_column(run):
    refusal, result = second_try(run, "data.csv", content="x,y,kind\n1,2,a\n2,5,b\n3,6,a\n4,9,b\n")
    assert "--target y" in refusal
    assert result["coef"] == pytest.approx({"x": 2, "kind=b": 1})


def test_thousands(run):
    refusal, result = second_try(run, "data.csv", content='x,y\n1,"1,234"\n2,"2,468"\n3,"3,702"\n')
    assert "1.234 with --decimal , and 1234 with --thousands ," in refusal
    assert result["coef"] == pytest.approx({"x": 1234})
    assert fitted(run, "data.csv", "--decimal", ",")["coef"] == pytest.approx({"x": 1.234})
    for content in (
        'x,y\n0.5,617\n1,"1,234"\n2,"2,468"\n',
        "x;y\n0,5;617\n1;1.234\n2;2.468\n",
        "x;y\n1;1 234\n2;2 468\n",
    ):
        assert fitted(run, "data.csv", content=content)["coef"] == pytest.approx({"x": 1234})


def test_late_decimal_commas(run):
    _, result = second_try(run, "data.csv", content="x;y\n" + "1;2\n2;4\n" * 600 + "0,5;1\n")
    assert result["coef"] == pytest.approx({"x": 2})


def test_a_decimal_comma_is_not_taken_for_row_names(run):
    run("fit", "data.csv", "--save", "m.json", content="x,y\n1,2\n2,4\n3,6\n")
    content = "x\n1,5\n2,5\n3,5\n"
    assert "Pass --decimal ," in run("predict", "m.json", "data.csv", content=content, fails=True)
    assert_allclose(np.array(run("predict", "m.json", "data.csv", "--decimal", ",").split()[1:], float), [3, 5, 7])


def predicted(run, content, *flags):
    """By the model y = 2x."""
    run("fit", "data.csv", "--save", "m.json", content="x,y\n1,2\n2,4\n3,6\n")
    return [float(line) for line in run("predict", "m.json", "data.csv", *flags, content=content).split()[1:]]


def in_files(tmp_path, *contents):
    (tmp_path / "set").mkdir()
    for i, content in enumerate(contents):
        (tmp_path / "set" / f"{i}.csv").write_text(content)
    return "set"


@pytest.mark.parametrize("content", ['tags,x\n"1,2",1.125\n"3,4",2.250\n', "tags;x\n1,2;1.125\n3,4;2.250\n"])
def test_an_unused_column_does_not_set_the_decimal_mark(run, content):
    assert predicted(run, content) == pytest.approx([2.25, 4.5])


@pytest.mark.parametrize("rows", [2, 1200])
def test_a_detected_decimal_comma_makes_no_thousands_between_commas(run, rows):
    content = "x,y\n" + '"0,5",1\n' * rows + "1.125,2.250\n"
    assert f"'1.125' at line {rows + 2}" in run("fit", "data.csv", content=content, fails=True)


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (["x;y\n1,5;4\n2,5;6\n", "x;y\n1.200;2.401\n700;1.401\n"], {"x": 2}),
        (["x;y\n1,125;3,250\n3;7\n", "x;y\n1,5;4\n2,5;6\n"], {"x": 2}),
        (["b,x,y\ntrue,1,6\nfalse,2,5\n", "b,x,y\n1,3,10\n0,4,9\n"], {"b": 3, "x": 2}),
        (["", "x,y\n1,3\n2,5\n", "x,y\n"], {"x": 2}),
    ],
)
def test_files_are_read_as_one_table(run, tmp_path, contents, expected):
    result = fitted(run, in_files(tmp_path, *contents))
    assert (result["coef"], result["intercept"]) == (pytest.approx(expected), pytest.approx(1))


def test_a_mark_in_a_short_file(run, tmp_path):
    refusal, result = second_try(run, in_files(tmp_path, "x,y\n1,2\n2,4\n", "x,y\n-,8\n"))
    assert "--na=-" in refusal
    assert result["coef"] == pytest.approx({"x": 2})


def test_text_files_inside_and_outside_a_keyed_folder(run, tmp_path):
    (tmp_path / "run=1").mkdir()
    (tmp_path / "run=1/p.csv").write_text("x,y\n1,2\n2,4\n")
    result = fitted(run, "run=1/p.csv", "data.csv", content="x,y\n3,6\n")
    assert (result["coef"], result["n_rows"], len(result["left_out"])) == (pytest.approx({"x": 2}), 3, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2,5\n2,4,5\n3,6,5\n", "decimal commas in quotes"),
        ("x,y\n10,1,5\n30,2,7\n", "decimal commas in quotes"),
        ("name,y\na,1,5\nb,2,7\n", "decimal commas in quotes"),
        ("Calibration data\n100 1 3.1\n200 2 4.9\n400 3 9.2\n", "--skip 1"),
        ("g,x,y\na,1,2\nb,2,4\n# a,5,100\na,3,6.1\n", "line 4 could be a comment"),
        ("g,x,y\na,1,2\nb,2,4\n#a,5,100\na,3,6.1\n", "line 4 could be a comment"),
        ("g x y\na 1 2\nb 2 4\n# 5 100\na 3 6.1\n", "line 4 could be a comment"),
        ("id,x\n#1,1\n#2\n#3,3\n", "line 3 has 1 field,"),
        ("x,y\nm,kg\n1,2\n2,4\n3,6\n", "a row of units"),
        (",y\n2001,3.1\n2002,4.9\n", "--columns column0"),
        ("x,y\n", "data.csv: there are no rows"),
        ("x;y\n0,5;1\n1.5;3\n", "both decimal commas and decimal points"),
        ("g,y\nOslo,1\noslo,2\nRome,3\nRome,4\n", "'Oslo' and 'oslo'"),
        ('x,z,y\n1,3,"$1,200"\n2,1,$900\n', "Mend 'y'"),
        ("x,z,y\n1,3,12 kg\n2,1,9 kg\n", "Mend 'y'"),
        ("x,y,day\n1,3,2020-01-02\n2,1,2020-01-03\n", "--target y"),
    ],
)
def test_refusals_name_their_cause(run, content, message):
    assert message in run("fit", "data.csv", content=content, fails=True)


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (",0,1\n0,1.5,3\n1,2.5,5\n2,4.5,9\n", "--header"),
        ("x;y\n1,125;2,250\n3;6\n", "--decimal ,"),
        ("x,y\n-,-\n-,-\n3,6\n4,8\n5,10\n", "--na=- --missing drop"),
        ("x,y\nnone,none\nnone,none\n3,6\n4,8\n5,10\n", "--na none --missing drop"),
        ("Sales, by month\nx,y\n1,2\n2,4\n4,8\n", "--skip 1"),
        ("Sales, 2024\nx,y\n1,2\n2,4\n4,8\n", "--skip 1"),
        ("My report\nx y\n1 2\n2 4\n4 8\n", "--skip 1"),
        (",Report,\n,x,y\n,1,2\n,2,4\n,4,8\n", "--skip 1"),
        ("# Created by Bob, 2024\n1,2\n2,4\n4,8\n", ""),
        ("# run 12\n1 2\n2 4\n4 8\n", ""),
        (",Unnamed: 0,x,y\n0,0,1,2\n1,1,4,8\n2,2,3,6\n", ""),
        ("   x   y\n0  5  10\n1  3   6\n2  4   8\n", ""),
        ("x y\n1 5 10\n2 3 6\n3 4 8\n", ""),
        ('"x","y"\n"7",5,10\n"2",3,6\n"9",4,8\n', ""),
    ],
)
def test_the_flags_advised_give_the_slope(run, content, flags):
    if flags:
        assert flags in run("fit", "data.csv", content=content, fails=True)
    assert list(fitted(run, "data.csv", *flags.split(), content=content)["coef"].values()) == pytest.approx([2])


def test_predict_keeps_rows_that_start_with_a_hash_and_reports_comments(run, capfd):
    assert predicted(run, "id,x\n1,1\n#,3\n# checked\n4,4\n") == pytest.approx([2, 6, 8])
    main(["predict", "m.json", "data.csv"])
    assert "left out 1 line of comment" in capfd.readouterr().err


def test_numeric_marks_apply_to_parquet(run, tmp_path):
    pl.DataFrame({"x": [1.0, np.inf, 3, -np.inf], "y": [2, 5, 6, 1]}).write_parquet(tmp_path / "d.parquet")
    assert second_try(run, "d.parquet")[1]["coef"] == pytest.approx({"x": 2})


def test_a_common_word_among_few_numbers_is_a_level(run):
    _, result = second_try(run, "data.csv", content="rooms,y\n" + "1,1\n2,3\n3+,8\n" * 3)
    assert result["coef"] == pytest.approx({"rooms=2": 2, "rooms=3+": 7})


@pytest.mark.parametrize("name", ["x", "# x"])
def test_the_first_name_in_a_header_of_numpy(run, name):
    result = fitted(run, "data.csv", "--columns", name, content="# x,z,y\n1,5,2\n2,1,4\n3,3,6\n")
    assert result["coef"] == pytest.approx({"# x": 2})


def test_decomposed_accents_match(run):
    run("fit", "data.csv", "--save", "m.json", content="caf\u00e9,y\n" + "th\u00e9,1\neau,3\n" * 2)
    output = run("predict", "m.json", "data.csv", content="id,cafe\u0301\n1,the\u0301\n")
    assert float(output.split()[1]) == pytest.approx(1)


def test_integers_that_float64_would_round_together(run):
    content = "tick,y\n" + "".join(f"{1_760_000_000_000_000_000 + i},{i}\n" for i in range(99))
    assert "Subtract an origin" in run("fit", "data.csv", content=content, fails=True)


def test_a_list_that_swallows_the_file(run, capfd):
    with pytest.raises(SystemExit):
        run("fit", "--columns", "a", "b", "data.csv")
    assert "Put FILE before --columns" in capfd.readouterr().err


@pytest.mark.parametrize("held", [True, False])
def test_files_get_the_digits_of_a_fit_in_memory(run, tmp_path, request, held):
    if not held:
        request.getfixturevalue("small_chunks")
    x = np.arange(21.0)
    table = pd.DataFrame({"x": x, "y": np.polyval(np.ones(6), x)})  # Wampler's first
    table[:9].to_csv(tmp_path / "a.csv", index=False)
    table[9:].to_csv(tmp_path / "b.csv", index=False)
    assert_allclose(list(fitted(run, "a.csv", "b.csv", "--degree", 5)["coef"].values()), 1, rtol=1e-13)


def test_a_wide_table(run, rng, small_chunks):
    table = pd.DataFrame(rng.normal(size=(30, 201))).add_prefix("c")
    result = fitted(run, "data.csv", content=table.to_csv(index=False))
    assert_allclose(list(result["coef"].values()), lstsq(table.values[:, :-1], table.values[:, -1])[1:], atol=1e-12)


CELLS = [
    "1",
    "2.5",
    " 3",
    "4 ",
    "",
    "NA",
    " NA",
    '""',
    '"5"',
    "x",
    '"a,b"',
    '"a""b"',
    'a"b',
    '"a" b',
    '"p\nq"',
    "# n",
    "1e",
]


@pytest.mark.parametrize("delimiter", [",", " "])
def test_both_parsers_read_the_same(tmp_path, rng, monkeypatch, delimiter):
    def outcome(keep_empty_rows):
        try:
            dialect = Dialect(delimiter.strip() or "whitespace", header=True, skip=0)
            file = text.TextFile(path, dialect)
            (chunk,) = file.chunks(dialect, file.types, kept, keep_empty_rows)
        except ValueError as error:
            return str(error)
        cells = [cells.replace("", None).to_list() for cells in chunk.cells]
        return chunk.table.rows(), cells, list(chunk.numbers), {name: bad.rows() for name, bad in chunk.unread.items()}

    path = tmp_path / "data.csv"
    for _ in range(150):
        rows = [delimiter.join(rng.choice(CELLS, rng.choice([3, 3, 3, 3, 3, 3, 2, 4, 0]))) for _ in range(2)]
        path.write_text("\n".join(["x,t,y", *["1,u,2"] * 4]).replace(",", delimiter) + "\n" + "\n".join(rows) + "\n")
        kept, keep_empty_rows = ["t"] * rng.integers(2), bool(rng.integers(2))
        with monkeypatch.context() as patch:
            patch.setattr(text.BlockParser, "parse", lambda *_: None)
            expected = outcome(keep_empty_rows)
        assert outcome(keep_empty_rows) == expected, rows
