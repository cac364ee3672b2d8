"""A file as people save it gives the clean file's result, or a message that names the cause."""

import gzip
import io

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rankwise as rw

TABLES = {
    "ratings": (
        rw.read_interactions,
        [
            ["userId", "movieId", "rating", "timestamp"],
            ["007", "10", "4.5", "1700000000"],
            ["7", "11", "3.0", "1700000100"],
            ["NA", "10", "2.5", "1700000200"],
            ["Zoë", "12", "5.0", "1700000300"],
        ],
    ),
    "items": (
        rw.read_items,
        [
            ["movieId", "title", "genres"],
            ["10", "Amélie", "Comedy|Romance"],
            ["11", "Heat", "Crime"],
            ["12", "Up", "(no genres listed)"],
        ],
    ),
    "run": (
        rw.read_run,
        [
            ["query", "item", "rank", "score"],
            ["é1", "a", "1", "0.9"],
            ["é1", "b", "2", "0.25"],
            ["q2", "a", "1", "-1.5"],
        ],
    ),
    "judgments": (
        rw.read_judgments,
        [["query", "item", "grade"], ["é1", "a", "2"], ["é1", "b", "0"], ["q2", "a", "0.5"]],
    ),
}


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def frame(rows):
    return pl.DataFrame(rows[1:], rows[0], orient="row")


def written(rows, how):
    buffer = io.BytesIO()
    getattr(frame(rows), how)(buffer)
    return buffer.getvalue()


def headed(rows, change):
    return [[change(name) for name in rows[0]], *rows[1:]]


SAVED = {
    "tabs": lambda rows: text(rows, "\t").encode(),
    "semicolons and decimal commas": lambda rows: text(rows, ";").replace(".", ",").encode(),
    "spaces after commas": lambda rows: text(rows, ", ").encode(),
    "windows": lambda rows: text(rows, end="\r\n").encode("cp1252"),
    "old mac": lambda rows: text(rows, end="\r").encode(),
    "byte-order mark": lambda rows: text(rows).encode("utf-8-sig"),
    "utf-16": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "all quoted": lambda rows: text([[f'"{cell}"' for cell in row] for row in rows]).encode(),
    "no last line break": lambda rows: text(rows).strip().encode(),
    "title": lambda rows: ("Export of 3 March\n\n" + text(rows)).encode(),
    "empty rows": lambda rows: text([*rows[:2], [""] * len(rows[0]), [], *rows[2:], []]).encode(),
    "saved index": lambda rows: text(
        [[str(at - 1) if at else "", *row] for at, row in enumerate(rows)]
    ).encode(),
    "columns reversed": lambda rows: text([row[::-1] for row in rows]).encode(),
    "shouted header": lambda rows: text(
        headed(rows, lambda n: n.replace("Id", "_id").upper())
    ).encode(),
    "line breaks in the header": lambda rows: text(
        headed(rows, lambda n: f'"{n}\n(new)"')
    ).encode(),
    "gzip": lambda rows: gzip.compress(text(rows).encode()),
    "parquet": lambda rows: written(rows, "write_parquet"),
    "json lines": lambda rows: written(rows, "write_ndjson"),
    "xlsx": lambda rows: written(rows, "write_excel"),
}


def as_text(noun):
    return noun.to_frame().cast({pl.Int64: pl.String})


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(kind, how, saved):
    read, rows = TABLES[kind]
    assert_frame_equal(as_text(read(saved(SAVED[how](rows)))), as_text(read(saved(text(rows)))))


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("library", ["to_pandas", "to_arrow", "lazy"])
def test_a_frame_from_any_library_reads_as_the_file(kind, library, saved):
    read, rows = TABLES[kind]
    clean = read(saved(text(rows)))
    assert_frame_equal(
        as_text(type(clean).from_frame(getattr(frame(rows), library)())), as_text(clean)
    )


def test_ids_are_the_text_that_was_typed(saved):
    found = rw.read_interactions(saved(text(TABLES["ratings"][1]))).to_frame()
    assert found["user"].to_list() == ["007", "7", "NA", "Zoë"]
    assert found["item"].to_list() == [10, 11, 10, 12]
    assert found["rating"].to_list() == [4.5, 3.0, 2.5, 5.0]


@pytest.mark.parametrize("separator", [",", "\t", "::", " "])
def test_without_a_header_the_first_row_is_data(separator, saved):
    rows = [["1", "10", "4", "100"], ["2", "11", "5", "200"], ["2", "12", "1", "300"]]
    assert rw.read_interactions(saved(text(rows, separator)), min_rating=0).to_frame().rows() == [
        (1, 10, 4.0, 100),
        (2, 11, 5.0, 200),
        (2, 12, 1.0, 300),
    ]


def test_a_repeated_pair_keeps_its_latest_rating(saved):
    path = saved("user,item,rating,time\n1,a,2,2024-03-01\n1,a,5,2024-01-01\n1,b,4,2024-01-01\n")
    assert rw.read_interactions(path, min_rating=4).likes().to_frame()["item"].to_list() == ["b"]
    assert rw.read_interactions(path, weight="count", min_rating=0).to_frame()[
        "weight"
    ].to_list() == [2, 1]


def test_a_column_can_be_both_the_rating_and_the_weight(saved):
    path = saved("user,item,rating\n1,a,2\n1,b,4\n")
    likes = rw.read_interactions(path, min_rating=4, weight="rating").likes().to_frame()
    assert likes.select("item", "rating", "weight").rows() == [("b", 4, 4)]


def test_netflixs_layout(saved):
    path = saved("1:\n1488844,3,2005-09-06\n822109,5,2005-05-13\n2:\n822109,4,2005-09-05\n")
    found = rw.read_interactions(path).to_frame().select("user", "item", "rating")
    assert found.rows() == [(1488844, 1, 3), (822109, 1, 5), (822109, 2, 4)]


def test_dates_that_could_go_either_way_name_the_flag(saved, cli):
    days = ["01/02/2024", "02/01/2024", "03/01/2024", "04/01/2024", "05/01/2024"]
    saved("user,item,date\n" + "".join(f"1,{at},{day}\n" for at, day in enumerate(days)), "log.csv")
    split = ["split", "log.csv", "--by", "time", "--out", "parts"]
    assert "--dates" in cli(*split, status=2).err
    for order, latest in [("day-first", 0), ("month-first", 4)]:
        cli(*split, "--dates", order)
        assert pl.read_csv("parts/test.csv")["item"].to_list() == [latest]


LETOR = (
    "2 qid:7 1:0.5 5000000000:3 # docid = a\n0 qid:8 0:1e-2 #docid = b\n1 qid:7 1:-1 # docid = c\n"
)


@pytest.mark.parametrize(
    "content",
    [
        LETOR.encode(),
        LETOR.replace("\n", "\r\n").encode("utf-16"),
        ("# made today\n\n" + LETOR.replace(" qid", "\tqid").replace("\n", " \n\n")).encode(
            "utf-8-sig"
        ),
        gzip.compress(LETOR.encode()),
    ],
)
def test_letor_rows_keep_their_numbers_and_gather_by_query(content, saved):
    found = rw.read_letor(saved(content)).to_frame()
    assert found.columns == ["query", "item", "grade", "0", "1", "5000000000"]
    assert found.rows() == [
        (7, "a", 2, 0, 0.5, 3),
        (7, "c", 1, 0, -1, 0),
        (8, "b", 0, pytest.approx(0.01), 0, 0),
    ]


@pytest.mark.parametrize("place", [0, 20, 40])
@pytest.mark.parametrize("header", [[], [["user", "item", "rating"]]])
def test_numbers_typed_with_spaces_among_tabs_are_a_row(place, header, saved):
    rows = [[str(100 + at), str(at % 7 + 1), str(at % 5 + 1)] for at in range(41)]
    lines = [("  " if at == place else "\t").join(row) for at, row in enumerate(rows)]
    text = "".join(f"{line}\n" for line in [*map("\t".join, header), *lines])
    found = rw.read_interactions(saved(text, "mine.txt"), min_rating=0).to_frame()
    assert sorted(found.rows()) == [tuple(map(int, row)) for row in rows]


def test_letor_values_equal_scikit_learns(shared):
    from sklearn.datasets import load_svmlight_file

    path = shared / "data/clueweb09/S1.txt.gz"
    values, grade, _ = load_svmlight_file(path, dtype="float32", query_id=True)
    documents = rw.read_letor(path)
    assert (documents.values == values.toarray()).all() and (documents.grade == grade.clip(0)).all()


@pytest.mark.parametrize(
    ("read", "content", "cause"),
    [
        (rw.read_interactions, "", "empty"),
        (rw.read_interactions, "user,item\n", "no rows"),
        (rw.read_interactions, "visitor,sku,rating\n1,2,3\n", r"visitor, sku.*--columns"),
        (rw.read_interactions, "user,item,rating\n1,2,3\n1,3,good\n", r"line 3.*good"),
        (rw.read_interactions, "user,item,rating\n1,2,3\n2,2,3\n1", "line 4"),
        (rw.read_interactions, "user,item\n" + "1,2\n" * 9 + "3;4\n", "line 11.*';'.*','"),
        (
            rw.read_interactions,
            "user\titem\n" + "1\t2\n" * 9 + "Total 9\n",
            "line 11.*spaces.*tabs",
        ),
        (rw.read_interactions, gzip.compress(b"user,item\n" + b"1,2\n" * 99)[:-9], "cut off"),
        (rw.read_interactions, b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a table"),
        (rw.read_interactions, 'user;item\n1;2\n"a;b\n"c', "line 3"),
        (rw.read_interactions, LETOR, "LETOR"),
        (rw.read_run, "query,item,score\n1,a,2\n1,a,1\n", r"line 3.*twice"),
        (rw.read_letor, "2 qid:1 1:0.5\n1 qid:1 1:\n", "line 2"),
        (rw.read_letor, "2 qid:1 1:0.5 1:0.7\n", "twice"),
        (rw.read_documents, "query,grade,bm25,site\n1,0,2.5,news\n", r"site.*--ignore"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(read, content, cause, saved):
    with pytest.raises(rw.RankwiseError, match=cause) as raised:
        read(saved(content, "mine.txt"))
    assert "mine.txt" in str(raised.value)
