"""The command line, on files as people save them."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import descent, finish, lstsq, start_python

import fastgd

ROWS = np.random.default_rng(0).normal(size=(40, 3)).round(3)
CLEAN = "a,b,y\n" + "".join(f"{a},{b},{y}\n" for a, b, y in ROWS)
BODY = CLEAN.partition("\n")[2]


def theta(output):
    result = json.loads(output)
    return [result["intercept"], *result["coef"].values()]


def numbered(prefix, lines):
    return "".join(prefix.format(i) + line for i, line in enumerate(lines.splitlines(keepends=True), 1))


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "runs of spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \n "),
    "comma and space": CLEAN.replace(",", ", "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": "\ufeff" + CLEAN,
    "bom, no header": "\ufeff" + BODY,
    "bom, spaces": "\ufeff" + BODY.replace(",", " "),
    "no header": BODY,
    "no last newline": CLEAN.strip(),
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"\n',
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "title": "Sales, by month\n\n" + CLEAN,
    "padded title": "Sales in 2024,,\n,,\n" + CLEAN,
    "title over spaces": "Sales of the year 2024\n" + CLEAN.replace(",", "  "),
    "excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas, no header": BODY.replace(",", ";").replace(".", ","),
    "decimal commas, spaces": CLEAN.replace(",", " ").replace(".", ","),
    "decimal commas, quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"').replace(".", ",") + '"',
    "padded quotes": '"' + CLEAN.strip().replace(",", '", "').replace("\n", '"\n"') + '"\n',
    "minus signs": CLEAN.replace("-", "−"),
    "rows end in a delimiter": "a,b,y\n" + BODY.replace("\n", ",\n"),
    "header ends in a delimiter": "a,b,y,\n" + BODY,
    "R's row names": '"a" "b" "y"\n' + numbered('"{}" ', BODY.replace(",", " ")),
    "R's row names, unquoted": "a\tb\ty\n" + numbered("car{}\t", BODY.replace(",", "\t")),
    "R's write.csv": '"","a","b","y"\n' + numbered('"{}",', BODY),
    "pandas' index": ",a,b,y\n" + numbered("{},", BODY),
    "pandas' index, saved again": "Unnamed: 0,a,b,y\n" + numbered("{},", BODY),
    "comments above spaces": "# 1958 to 2020, in ppm\n#\n# see 'the \"notes\n" * 24 + BODY.replace(",", "   "),
    "1500 comments": "# a, b, c\n" * 1500 + CLEAN,
    "comments within": CLEAN[:-1].replace("\n", "\n# checked, twice, today\n#---\n") + "\n# end\n",
    "numpy's header": "# a b y\n" + BODY.replace(",", " "),
    "header that starts with #": "#" + CLEAN,
    "end-of-file mark": CLEAN + "\x1a",
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_dialects_give_the_clean_result(run, content):
    output = run("fit", "data.csv", "--json", content=content)
    assert_allclose(theta(output), lstsq(ROWS[:, :2], ROWS[:, 2]))
    assert json.loads(output)["n_rows"] == 40


@pytest.mark.parametrize("form", [form for form in SAVED_AS if form != "empty rows"])
def test_dialects_give_the_clean_predictions(run, form):
    run("fit", "data.csv", "--save", "m.json", content=SAVED_AS[form])
    predictions = np.array(run("predict", "m.json", "data.csv").split()[1:], float)
    expected = np.c_[np.ones(40), ROWS[:, :2]] @ lstsq(ROWS[:, :2], ROWS[:, 2])
    assert_allclose(predictions, expected)


UNSETTLED = {
    "cp1252": (CLEAN.replace("a", "größe").encode("cp1252"), ["--encoding", "cp1252"]),
    "utf-16": (CLEAN.encode("utf-16"), ["--encoding", "utf-16"]),
    "own mark": (CLEAN + "1,none,3\n", ["--na", "none", "--missing", "drop"]),
    "own mark, spaces": ((CLEAN + "1,none,3\n").replace(",", " "), ["--na", "none", "--missing", "drop"]),
    "a row of marks": (CLEAN + ",,\nNA,NA,NA\n", ["--missing", "drop"]),
    "#N/A first": (CLEAN + "#N/A,2,3\n", ["--missing", "drop"]),
    "? in a first row": ("1,?,3\n" + BODY, ["--missing", "drop"]),
    "word in a first row": ("1,x,3\n" + BODY, ["--no-header", "--na", "x", "--missing", "drop"]),
    "numbered columns": ("0,1,2\n" + BODY, ["--header"]),
    "short header": ("a,b\n" + BODY, ["--skip", "1", "--no-header"]),
    "row index": ("," + CLEAN.strip().replace("\n", "\n7,"), ["--drop", "column0"]),
}


@pytest.mark.parametrize(("content", "flags"), UNSETTLED.values(), ids=UNSETTLED)
def test_what_cannot_be_settled_names_its_flag(run, content, flags):
    assert flags[0] in run("fit", "data.csv", content=content, fails=True)
    assert_allclose(theta(run("fit", "data.csv", "--json", *flags)), lstsq(ROWS[:, :2], ROWS[:, 2]))


@pytest.mark.parametrize("delimiter", [",", " "])
@pytest.mark.parametrize("count", [2, 999, 5000])
def test_an_extra_field_is_an_error_with_its_line(run, delimiter, count):
    content = "a,y\n" + "1,2\n" * count + "1,2,3\n" + "3,4\n"
    assert f"line {count + 2}" in run("fit", "data.csv", content=content.replace(",", delimiter), fails=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,y,note\n" + "1,2,ok\n" * 1500 + '2,3,"open\n' + "3,5,ok\n" * 9, "quote in line 1502"),
        ("a y note\n1 2 ok\n 5 ok\n3 4 ok\n", "line 3 has 2 fields"),
    ],
)
def test_rows_are_never_swallowed_or_shifted(run, content, message):
    assert message in run("fit", "data.csv", "--drop", "note", content=content, fails=True)


def test_marks_flags_and_line_breaks_in_text(run):
    content = (
        'a,on,kind,note,y\n1,True,p,"two\nlines",1\n2,False,q,,3\n-999.0,True,p,,9\n3,True,  NA ,,9\n4,False,p,,2\n'
    )
    flags = "--drop note --na -999 --na NA --missing drop --json --save m.json"
    result = json.loads(run("fit", "data.csv", *flags.split(), content=content))
    assert (list(result["coef"]), result["n_rows"], result["n_dropped"]) == (["a", "on", "kind=q"], 3, 2)
    output = run("predict", "m.json", "data.csv", content="a,on,kind\n1,true,p\nNA,NA,NA\n,,\n4,false,p\n")
    assert_allclose(np.array(output.split()[1:], float), [1, np.nan, np.nan, 2])


def test_partitioned_parquet(run, tmp_path):
    table = pd.DataFrame({"town": ["a b", "c", "a b", "c", None], "dose": [-1, -1, 0.5, 2, 2], "y": [0, 3, 3, 9, 7]})
    table.to_parquet(tmp_path / "set", partition_cols=["town", "dose"])
    result = json.loads(run("fit", "set", "--missing", "drop", "--json"))
    assert (result["coef"], result["n_dropped"]) == (pytest.approx({"town=c": 3, "dose": 2}), 1)


def test_late_decimals_levels_and_gaps(run, rng, small_chunks):
    table = pd.DataFrame({"x": np.r_[np.arange(9000) % 9, 0.5], "kind": "m", "y": rng.normal(size=9001)})
    table.loc[8314, "kind"] = "a"
    content = table.to_csv(index=False, float_format="%.17g")
    assert_allclose(
        theta(run("fit", "data.csv", "--json", content=content)), lstsq(np.c_[table.x, table.kind == "m"], table.y)
    )
    table.loc[[700, 8000], "x"] = np.nan
    errors = run("fit", "data.csv", content=table.to_csv(index=False), fails=True)
    assert "'x' has 2 missing values, the first at line 702" in errors


def test_gzip_parquet_folders_and_odd_names(run, tmp_path, small_chunks):
    table, expected = pd.read_csv(io.StringIO(CLEAN)), lstsq(ROWS[:, :2], ROWS[:, 2])
    (tmp_path / "d1.csv").write_text("a,b,y\n1,2,3\n")
    assert_allclose(theta(run("fit", "d[1].csv", "--json", content=CLEAN, name="d[1].csv")), expected)
    assert_allclose(theta(run("fit", "d.gz", "--json", content=gzip.compress(CLEAN.encode()), name="d.gz")), expected)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/_SUCCESS").touch()
    table[:15].set_axis(np.arange(15) ** 2).to_parquet(tmp_path / "parts/0.parquet")
    table[15:][["y", "b", "a"]].to_csv(tmp_path / "parts/1.csv", index=False)
    assert_allclose(theta(run("fit", "parts", "--json")), expected)
    assert "different columns" in run("fit", "d1.csv", "e.csv", content="a,y\n1,2\n", name="e.csv", fails=True)


@pytest.mark.parametrize("codes", [[2, 10], [2**60, 2**60 + 1], ["1.1", "1.10"]])
def test_codes_as_categories(run, codes):
    content = "code,y\n" + f"{codes[0]},1\n{codes[1]},4\n" * 2
    result = json.loads(run("fit", "data.csv", "--categorical", "code", "--json", "--save", "m.json", content=content))
    assert result["coef"] == {f"code={codes[1]}": pytest.approx(3)}
    assert run("predict", "m.json", "data.csv").split()[1:] == ["1.0", "4.0", "1.0", "4.0"]


def test_model_and_descent_flags(run):
    content = pd.DataFrame(np.c_[ROWS, np.arange(40)], columns=list("abyw")).to_csv(index=False)
    output = run(
        "fit", "data.csv", "--json", "--columns", "b", "--weights", "w", "--degree", 2, "--ridge", 3, content=content
    )
    assert_allclose(theta(output), lstsq(ROWS[:, 1:2] ** [1, 2], ROWS[:, 2], np.arange(40), 3))
    flags = "--target y --drop w --method gd --lr 0.1 --batch-size 8 --epochs 3 --no-shuffle --scale range --json"
    assert_allclose(
        theta(run("fit", "data.csv", *flags.split())), descent(ROWS[:, :2], ROWS[:, 2], 0.1, 15, 8, scale="range")[-1]
    )
    assert "Add --method gd" in run("fit", "data.csv", "--lr", 0.1, fails=True)
    assert "--lr auto" in run("fit", "data.csv", "--method", "gd", "--lr", 50, fails=True)


def test_outputs(run, tmp_path):
    flags = "--drop b --method gd --save m.json --plot p.png --gif g.gif"
    assert "Fit of =y on 40 rows" in run("fit", "data.csv", *flags.split(), content=CLEAN.replace("y", "=y"))
    assert [(tmp_path / name).read_bytes()[:4] for name in ("p.png", "g.gif")] == [b"\x89PNG", b"GIF8"]
    run("predict", "m.json", "new.csv", "-o", "out.csv", content="note,a\nx,1\ny,2\n", name="new.csv")
    written = pd.read_csv(tmp_path / "out.csv", converters={0: float})
    assert written.to_dict("list") == {"predicted_=y": fastgd.load(tmp_path / "m.json").predict([1, 2]).tolist()}


def test_a_failed_run_leaves_files_whole(run, tmp_path, small_chunks):
    run("fit", "data.csv", "--save", "m.json", content=CLEAN)
    (tmp_path / "out.csv").write_text("old")
    (tmp_path / "bad.csv").write_text(CLEAN + BODY * 50 + "1,oops,2\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "'oops' at line 2042" in run("predict", "m.json", "bad.csv", "-o", "out.csv", fails=True)
    assert "two parameters" in run(
        "fit", "data.csv", "--method", "gd", "--save", "m.json", "--gif", "g.gif", fails=True
    )
    assert "overwritten" in run("fit", "data.csv", "--save", "data.csv", fails=True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        ("", "no rows"),
        ("a,y\n", "no rows"),
        ("a,a\n1,2\n", "two columns"),
        (bytes(range(256)), "text in this encoding"),
    ],
)
def test_unusable_files(run, content, message):
    assert message in run("fit", "data.csv", content=content, fails=True)


def test_as_a_program(tmp_path):
    (tmp_path / "data.csv").write_text(CLEAN)
    assert finish(start_python("-m", "fastgd", "fit", tmp_path / "data.csv")).startswith("Fit of y on 40 rows")


REAL = [
    ("winequality-red.csv", "quality", "", {"sep": ";"}, 0.360552),
    (
        "auto-mpg.data",
        "column0",
        "column8",
        {"sep": r"\s+", "names": [f"column{j}" for j in range(9)], "na_values": "?"},
        0.821478,
    ),
    ("diamonds.csv", "price", "", {}, 0.919791),
    ("housing.csv", "median_house_value", "", {}, 0.646464),
    ("kc_house_data.csv", "price", "id date", {}, 0.699747),
    ("day.csv", "cnt", "instant dteday casual registered", {}, 0.800244),
]


@pytest.mark.parametrize(("name", "target", "dropped", "reading", "r2"), REAL, ids=[case[0] for case in REAL])
def test_real_tables(run, reference, name, target, dropped, reading, r2):
    path = reference / "real" / name
    flags = ["--target", target, "--missing", "drop", "--json"] + ["--drop", *dropped.split()] * bool(dropped)
    assert json.loads(run("fit", path, *flags))["r2"] == pytest.approx(r2, abs=5e-7)
    table = pd.read_csv(path, **reading).drop(columns=dropped.split())
    for options in ({}, {"method": "cg"}, {"method": "gd", "lr": "auto", "scale": "standard", "tol": 1e-10}):
        assert fastgd.fit(table, target, missing="drop", **options).r2 == pytest.approx(r2, abs=5e-7)
