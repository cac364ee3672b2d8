"""Files as other tools write them: which column is which, and what a cell means."""

import json
from collections import Counter
from datetime import UTC, datetime

import polars as pl
import pytest

import rankwise as rw
from rankwise.core.errors import InputError


def lists(run):
    return {str(query): [str(item) for item in run[query]] for query in run.queries.to_list()}


def likes(data):
    return sorted(data.likes().to_frame().select("user", "item").rows())


@pytest.mark.parametrize(
    ("read", "content", "used", "said"),
    [
        (rw.read_run, "query,qid,docno,score\nred hat,7,a,1\n", (7, "a"), "not taken from query"),
        (rw.read_run, "query,topic_id,doc,score\nred hat,7,a,1\n", (7, "a"), "query=topic_id"),
        (rw.read_run, "qid,docid,docno,score\n7,0,a,1\n", (7, "a"), "not taken from docid"),
        (rw.read_interactions, "user,product,sku\n7,Mug,a\n", (7, "a"), "item=sku"),
        (rw.read_interactions, "user_id,anonymous_id,item\n,7,a\n", (7, "a"), "mostly blank"),
        (rw.read_interactions, '{"user":{"id":7},"properties":{"sku":"a"}}', (7, "a"), "user.id"),
        (rw.read_items, "id,movie_id,genres\n0,7,a\n", (7, ["a"]), "item=movie_id"),
    ],
)
def test_of_several_columns_the_id_is_taken(read, content, used, said, saved, remark):
    assert read(saved(content)).to_frame().row(0)[:2] == used
    assert said in remark()


@pytest.mark.parametrize(
    "rows",
    [
        "a 1|b 3|c 4",
        "a 0|b 1|c 7",
        "a 11|b 12|c 13",
        "c 4|a 1|b 3",
        "a 3|b 2|c 1",
        "c 20|a 90|b 45",
        "c 0.1|a 0.9|b 0.5",
        "b 0.5 2|a 0.9 1|c 0.1 3",
        "b 2 0.5|a 1 0.9|c 3 0.1",
    ],
)
def test_with_no_header_ranks_are_told_from_scores(rows, saved):
    content = "".join(f"{query} {row}\n" for query in (7, 8) for row in rows.split("|"))
    assert lists(rw.read_run(saved(content.replace(" ", "\t"))))["8"] == ["a", "b", "c"]


def test_a_named_score_outranks_the_ranks_and_the_remark_says_which_led(saved, remark):
    path = saved("qid,docno,rank,score,second\n7,a,1,1,0.1\n7,b,2,2,0.9\n")
    assert rw.read_run(path)[7] == ["a", "b"] and "by rank" in remark()
    assert rw.read_run(path, columns="score=second")[7] == ["b", "a"] and "by score" in remark()


@pytest.mark.parametrize(
    ("column", "yes", "no"),
    [
        ("rating", "1", "-1"),
        ("rating", "1", "0"),
        ("label", "1", "0"),
        ("label:float", "1.0", "0.0"),
        ("is_click", "True", "False"),
        ("clicked", "yes", "no"),
        ("clicked", "1", ""),
        ("liked", "t", "f"),
        ("action", "like", "Dislike"),
    ],
)
def test_zero_and_negative_feedback_is_seen_and_not_liked(column, yes, no, saved, remark):
    path = saved(f"user,item,{column}\n1,a,{yes}\n1,b,{no}\n2,b,{yes}\n2,c,{no}\n3,a,{yes}\n")
    data = rw.read_interactions(path)
    assert likes(data) == [(1, "a"), (2, "b"), (3, "a")] and "2 not liked" in remark()
    assert lists(rw.Popular().fit(data).rank(n=5)) == {"1": [], "2": ["a"], "3": ["b"]}
    truth = rw.read_judgments(path).to_frame().filter(pl.col("grade") > 0) if no else None
    assert truth is None or truth.height == 3


def test_a_minimum_rating_can_keep_zeros_and_a_dislike_weighs_nothing(saved):
    path = saved("user,item,rating\n1,a,0\n1,b,-1\n1,c,4\n")
    assert likes(rw.read_interactions(path, min_rating=0)) == [(1, "a"), (1, "c")]
    assert rw.read_interactions(path, weight="rating").to_frame()["weight"].to_list() == [0, 0, 4]


def test_a_later_impression_does_not_undo_a_click_but_an_earlier_one_stays(saved):
    data = rw.read_interactions(saved("user,item,label,time\n1,a,0,3\n1,a,1,2\n1,a,0,1\n"))
    assert likes(data) == [(1, "a")] and data.events.time.to_list() == [2, 1]


def test_nor_does_an_impression_in_a_later_file_of_another_kind(saved, tmp_path):
    clicks, views = saved("user,item,label\n1,a,1\n1,b,0\n"), tmp_path / "views.parquet"
    pl.DataFrame({"user": [1, 2], "item": ["a", "b"], "clicked": [0, 1]}).write_parquet(views)
    assert likes(rw.read_interactions([clicks, views])) == [(1, "a"), (2, "b")]


def test_a_blank_label_is_no_click_though_its_files_other_rows_are_left_out(saved, tmp_path):
    clicks, views = saved("user,item,label\n1,a,1\n1,b,0\n"), tmp_path / "views.parquet"
    pl.DataFrame({"user": [1, 2], "item": ["a", "b"], "clicked": [0, None]}).write_parquet(views)
    assert likes(rw.read_interactions([clicks, views])) == [(1, "a")]


def test_a_column_of_other_labels_is_not_feedback(saved, remark):
    assert len(likes(rw.read_interactions(saved("user,item,label\n1,a,EMI\n1,b,0\n")))) == 2
    assert "liked" not in remark()


SHOP = (
    "InvoiceNo,StockCode,Quantity,InvoiceDate,CustomerID\n"
    "1,85A,6,2010-12-01 08:26:00,17850.0\n2,71,2,2010-12-01 09:00:00,\n"
    "C3,85A,-6,2010-12-02 10:00:00,17850.0\nC4,22,-1,2010-12-02 11:00:00,13047.0\n"
    "5,71,3,2010-12-03 12:00:00,13047.0\n"
)


def test_a_shops_guests_are_left_out_and_its_returns_counted(saved, remark):
    data = rw.read_interactions(saved(SHOP), weight="Quantity")
    assert data.likes().to_frame().select("user", "item", "weight").rows() == [(13047, "71", 3)]
    assert all(said in remark() for said in ["1 left out as guests", "2 returns", "17850.0"])
    with pytest.warns(match="guests"):
        assert len(rw.Interactions.from_frame(pl.read_csv(SHOP.encode())).likes()) == 1


def test_a_raw_shop_export_holds_what_known_customers_kept(shared):
    path = shared / "data/online-retail/export.csv.gz"
    raw = pl.read_csv(path, infer_schema=False).drop_nulls("CustomerID")
    kept = Counter()
    lines = raw.sort("InvoiceDate", maintain_order=True)
    for user, item, quantity in lines.select("CustomerID", "StockCode", "Quantity").rows():
        pair = int(float(user)), item
        kept[pair] = max(kept[pair] + int(quantity), 0)
    assert likes(rw.read_interactions(path)) == sorted(+kept)


@pytest.mark.parametrize(
    ("typed", "ids"),
    [
        (["11.0", "12.0"], [11, 12]),
        (["11", "12.00"], [11, 12]),
        (["99999", "1e+05"], [99999, 100000]),
        (["0.000000000000000000e+00", "2.040000000000000000e+02"], [0, 204]),
        (["7", "07"], ["7", "07"]),
        (["7", "+7"], ["7", "+7"]),
        (["0", "-7"], [0, -7]),
        (["1.0", "1.1"], ["1.0", "1.1"]),
        (["007", "7.0"], ["007", "7.0"]),
    ],
)
def test_ids_that_went_through_a_float_are_whole_again(typed, ids, saved):
    path = saved("user,item\n" + "".join(f"u,{item}\n" for item in typed))
    assert rw.read_interactions(path).to_frame()["item"].to_list() == ids


@pytest.mark.parametrize("typed", ["1.23457E+12", "1.2345678901234568e+18"])
def test_an_id_that_lost_digits_is_refused(typed, saved):
    with pytest.raises(rw.RankwiseError, match=r"line 3.*lost digits"):
        rw.read_interactions(saved(f"user,item\nu,5\nu,{typed}\n"))


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-19T14:05:00Z",
        "2024-03-19 15:05:00.000+01",
        "2024-03-19 09:05:00 -0500 EST",
        "2024-03-19T15:05+01:00[Europe/Paris]",
        "2024-03-19 14:05:00 UTC",
        "Tue, 19 Mar 2024 14:05:00 GMT",
        "Tue Mar 19 14:05:00 +0000 2024",
        "Tue Mar 19 2024 15:05:00 GMT+0100 (Central European Time)",
        "19/Mar/2024:14:05:00 +0000",
        "March 19th, 2024 2:05 PM",
        "19-Mar-24 14:05",
        "19.03.2024 14:05",
        "3/19/24 2:05:00 pm",
        "2024/3/19 14:05",
    ],
)
def test_times_as_programs_print_them(written, saved):
    data = rw.read_interactions(saved(f"user\titem\tcreated_at\n1\ta\t{written}\n"))
    assert data.time.to_list() == [datetime(2024, 3, 19, 14, 5)]


def times_of(cells, saved):
    rows = "".join(f"1,{item},{cell}\n" for item, cell in enumerate(cells))
    return rw.read_interactions(saved(f"user,item,time\n{rows}")).time.to_list()


def by_python(cell):
    moment = datetime.fromisoformat(cell.replace(" UTC", "Z").replace(" -", "-"))
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


ISO_CLOCKS = [" 23:05", " 23:05:07", "T23:05:07.250", " 23:05:07.25", "T23:05:07.123456789"]
ISO_ZONES = ["", "Z", " UTC", "+01", "-03", "+05:30", "-03:30", " -0500"]


@pytest.mark.parametrize("clock", ISO_CLOCKS)
@pytest.mark.parametrize("zone", ISO_ZONES)
def test_an_iso_time_is_read_by_its_own_form_and_not_by_the_first(clock, zone, saved):
    others = [clock + each for each in ISO_ZONES] + [each + zone for each in ISO_CLOCKS]
    for other in others:
        cells = [f"2024-02-29{clock}{zone}", f"2024-12-31{other}"]
        assert times_of(cells, saved) == list(map(by_python, cells)), cells


def test_a_short_year_among_iso_times_is_not_the_first_century(saved):
    cells = ["2024-03-19 14:05:00", "24-03-24 14:05:00"]
    assert times_of(cells, saved)[1] == datetime(2024, 3, 24, 14, 5)


@pytest.mark.parametrize("wrong", ["2024-02-30 14:05:00+01", "2024-03-19 14:05:00+99"])
def test_an_impossible_iso_time_is_refused_by_its_line(wrong, saved):
    with pytest.raises(InputError, match=r"line 3.*is not a time"):
        times_of(["2024-03-19 14:05:00+01", wrong], saved)


@pytest.mark.parametrize(
    ("header", "cells", "moment"),
    [
        ("date,time", "2024-03-19,14:05:00", datetime(2024, 3, 19, 14, 5)),
        ("Order Time,Order Date", "2:05 PM,19/03/2024", datetime(2024, 3, 19, 14, 5)),
        ("event_date,event_time", "20240319,14:05", datetime(2024, 3, 19, 14, 5)),
        ("date,watch_time", "20240319,95", datetime(2024, 3, 19)),
        ("date,note", "45370.25,x", datetime(2024, 3, 19, 6)),
        ("date,ts", "2024-03-19,1710857100", 1710857100),
        ("reviewTime,unixReviewTime", '"03 19, 2024",1710857100', 1710857100),
    ],
)
def test_of_several_times_the_finest_is_taken(header, cells, moment, saved):
    assert rw.read_interactions(saved(f"user,item,{header}\n1,a,{cells}\n")).time[0] == moment


@pytest.mark.parametrize(
    "cell",
    [
        "Film Noir|War",
        "Film Noir; War",
        "Film Noir, War",
        "Film Noir > War",
        "Film Noir|War|WAR",
        "[Film Noir, War]",
        "['Film Noir', 'War']",
        "['Film Noir' 'War']",
        "[u'Film Noir', u'War']",
        '["Film Noir","W\\u0061r"]',
        "('Film Noir', 'War')",
        "{'Film Noir', 'War'}",
        '{"Film Noir",War}',
        'c("Film Noir", "War")',
        "array(['Film Noir', 'War'], dtype=object)",
        "[['Film Noir', 'War'], ['War']]",
        "[{'id': 5, 'name': 'Film Noir'}, {'id': 7, 'name': 'War'}]",
        '{"Film Noir": 12, "War": 3}',
        '{"/m/01": "Film Noir", "/m/02": "War"}',
        ["Film Noir", "War"],
        [["Film Noir"], ["War"]],
        [{"id": 5, "name": "Film Noir"}, {"id": 7, "name": "War"}],
        {"Film Noir": 12, "War": 3},
    ],
    ids=str,
)
def test_tags_in_any_notation(cell, saved):
    rows = [{"item": 1, "genres": cell}, {"item": 2, "genres": None}]
    paths = [saved("".join(json.dumps(row) + "\n" for row in rows))]
    if isinstance(cell, str):
        paths.append(saved(pl.DataFrame(rows).write_csv(), "items.csv"))
        paths.append(saved(f"item,genres\n1,{json.dumps(cell)}\n2,[]\n", "spark.csv"))
    for path in paths:
        assert rw.read_items(path).tags.to_lists() == [["Film Noir", "War"], []]


@pytest.mark.parametrize(
    ("header", "cell", "tags"),
    [
        ("tags", "[5 41]", ["5", "41"]),
        ("tags:token_seq", "a b", ["a", "b"]),
        ("tags", "R&amp;B, Pop", ["Pop", "R&amp;B"]),
        ("tags", "Hip-Hop/Rap", ["Hip-Hop/Rap"]),
        ("tags", "[Rock (live), Pop]", ["Pop", "Rock (live)"]),
        ("tags", "[\"Children's\", 'a, b']", ["Children's", "a, b"]),
    ],
)
def test_a_tag_keeps_its_own_marks(header, cell, tags, saved):
    assert rw.read_items(saved(f"item\t{header}\n1\t{cell}\n")).tags.to_lists() == [tags]


@pytest.mark.parametrize(
    "content",
    [
        '{"7": {"b": 0.5, "a": 0.9}, "8": {"c": 1}}',
        '{\n "7": {\n  "b": 0.5,\n  "a": 0.9\n },\n "8": {"c": 1}\n}',
        '{"7": {"b": 0.5, "a": 0.9}}\n{"8": {"c": 1}}',
        '{"7": ["a", "b"], "8": ["c"]}',
        '{"7": [["a", 0.9], ["b", 0.5]], "8": [["c", 1]]}',
        '{"7": [{"id": "a", "score": 2}, {"id": "b", "score": 1}], "8": [{"id": "c", "score": 1}]}',
        '{"user":7,"items":["a","b"],"scores":[2,1]}\n{"user":8,"items":["c"],"scores":[1]}',
        '{"qid": 7, "results": {"b": 0.5, "a": 0.9}}\n{"qid": 8, "results": {"c": 1}}',
        '[{"qid":7,"hits":[{"docid":"a"},{"docid":"b"}]},{"qid":8,"hits":[{"docid":"c"}]}]',
        '{"n": 3, "data": [{"user": 7, "recs": ["a", "b"]}, {"user": 8, "recs": ["c"]}]}',
        '{"user": [7, 7, 8], "item": ["a", "b", "c"], "rank": [1, 2, 1]}',
        '{"user": {"0": 7, "1": 8}, "items": {"0": ["a", "b"], "1": ["c"]}}',
        '{"columns": ["user", "item", "rank"], "data": [[7, "a", 1], [7, "b", 2], [8, "c", 1]]}',
        "customer_id,prediction\n7,a b\n8,c\n",
        "user,rec_2,rec_1\n7,b,a\n8,,c\n",
        "user,item_ids\n7,a|b\n8,c\n",
        "user,recommendations\n7,\"['a', 'b']\"\n8,['c']\n",
        "user,recommendations\n7,\"[('a', 0.9), ('b', 0.5)]\"\n8,\"[('c', 1.0)]\"\n",
        "user\titems\tscores\n7\t[a, b]\t[0.9, 0.5]\n8\t[c]\t[1]\n",
        "user\trecs\n7\t[('a', np.float32(0.9)), ('b', 0.5)]\n8\t[('c', 1.0)]\n9\t[]\n6\t\n",
        "user\trecs\n7\t[a:0.9,b:0.5]\n8\t[c:1]\n",
    ],
)
def test_a_run_that_is_nested_or_has_one_row_a_user(content, saved):
    path = saved(content)
    assert lists(rw.read_run(path)) == {"7": ["a", "b"], "8": ["c"]}


def test_a_line_of_a_user_and_then_items_with_no_header(saved, cli):
    path = saved("0 5 6 7\n1 6\n2 5 7\n3\n")
    assert likes(rw.read_interactions(path)) == [(0, 5), (0, 6), (0, 7), (1, 6), (2, 5), (2, 7)]
    assert rw.read_run(path)[2] == [5, 7]
    cli("split", path, "--test", 0.5, "--out", "parts")
    assert likes(rw.read_interactions(["parts/train.csv", "parts/test.csv"])) == likes(
        rw.read_interactions(path)
    )


def test_numbers_in_a_cell_are_a_list_only_with_one_row_a_user(saved):
    assert rw.read_run(saved("7\t5,16,2\n8\t3\n9\t4,1\n"))[7] == [5, 16, 2]
    assert rw.read_interactions(saved("user,item\n7,5 16 2\n7,3\n")).items.to_list()[1] == "5 16 2"


def test_a_slash_parts_tags_that_recur(saved):
    items = rw.read_items(saved("item,tags\n1,a/b\n2,b/c\n3,a\n"))
    assert items.tags.to_lists() == [["a", "b"], ["b", "c"], ["a"]]


def test_other_nouns_may_be_nested_too(saved):
    truth = rw.read_judgments(saved('{"7": {"a": 2, "b": 0}}'))
    assert truth.to_frame().rows() == [("7", "a", 2), ("7", "b", 0)]
    baskets = {"user": [1, 2], "items": [[5, 6], []], "time": [10, 20]}
    assert rw.Interactions.from_frame(baskets).to_frame().rows() == [(1, 5, 10), (1, 6, 10)]
    for content in ['{"a": ["x", "y"]}', '{"a": {"title": "A", "tags": ["x", "y"]}}']:
        assert rw.read_items(saved(content)).tags.to_lists() == [["x", "y"]]


@pytest.mark.parametrize("separator", [" ", ","])
def test_subtopics_are_kept_and_the_highest_grade_counts(separator, saved):
    rows = "7 1 204 1\n7 1 201 0\n7 2 204 0\n7 2 201 2\n7 2 209 -2\n"
    truth = rw.read_judgments(saved(rows.replace(" ", separator)))
    assert truth.to_frame().rows() == [(7, 204, 1), (7, 201, 2), (7, 209, 0)]
    _, entry, subtopic, grade = truth.subtopics
    assert [entry.tolist(), subtopic.tolist(), grade.tolist()] == [
        [0, 0, 1, 1, 2],
        [0, 1, 0, 1, 1],
        [1, 0, 0, 2, 0],
    ]
    assert truth.negative.tolist() == [False, False, True]


def test_ratings_are_grades_beside_queries_and_likes_beside_users(saved):
    for column, grades in [("query", [3, 0]), ("user", [1])]:
        truth = rw.read_judgments(saved(f"{column},doc,rating\n7,a,3\n7,b,0\n"))
        assert truth.grade.tolist() == grades


@pytest.mark.parametrize(
    ("read", "content", "cause"),
    [
        (rw.read_run, "user,thing,prediction,rank\n1,a,0.5,1\n", "no item column"),
        (rw.read_run, '{"7": {"a": 0.5},\n"8": {"a', "line 2.*cut off"),
        (rw.read_run, '{"7": ["a", "b", "a"]}', "row 1.*twice"),
        (rw.read_run, '{"a":' * 10**5, "JSON"),
        (rw.read_run, json.dumps([{"user": 1, f"k{n}": 1} for n in range(10_001)]), "limit"),
        (rw.read_interactions, "user,item\n,a\n,b\n", "line 2.*blank"),
        (rw.read_interactions, "user,item,label\n1,a,1\n1,b,0\n1,c,#REF!\n", "line 4.*label"),
        (rw.read_items, "item\ttags\n1\t[{'name': 'a', 'id'}]\n", "line 2.*JSON"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_rightly_is_refused(read, content, cause, saved):
    with pytest.raises(rw.RankwiseError, match=cause):
        read(saved(content))


def test_numbers_that_rise_down_every_list_with_no_header_are_refused(saved):
    path = saved("".join(f"{q},d{at},0.{at}\n" for q in (7, 8) for at in (1, 2, 3)))
    with pytest.raises(InputError, match="rank=3 if the lowest"):
        rw.read_run(path)
    assert [rw.read_run(path, columns=f"{role}=3")[7][0] for role in ("rank", "score")] == [
        "d1",
        "d3",
    ]


@pytest.mark.parametrize(("last", "rows"), [("Total,", 2), ("Total,23", 2), ("Total,11", 3)])
def test_a_last_row_of_totals_is_left_out_unless_it_could_be_a_users(last, rows, saved):
    assert len(rw.read_interactions(saved(f"user,item\na,11\nb,12\n{last}\n"))) == rows


@pytest.mark.parametrize("header", ["", "sku\n"])
def test_bare_ids_are_a_catalogue(header, saved):
    assert rw.read_items(saved(f"{header}a1\nb2\n")).ids.to_list() == ["a1", "b2"]
