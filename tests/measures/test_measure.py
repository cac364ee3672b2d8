import pytest

from rankwise.core.errors import SettingError
from rankwise.measures.measure import Measure, parse_measures


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NDCG@10", ("ndcg", 10, {})),
        ("map", ("map", None, {"rel": 1})),
        ("Precision( rel = 2.5 ) @5", ("p", 5, {"rel": 2.5})),
        ("err(top=4)@10", ("err", 10, {"top": 4})),
        ("eild@20", ("eild", 20, {"discount": "log", "rel": None})),
        ("epd(discount=none,rel=1)@20", ("epd", 20, {"discount": "none", "rel": 1})),
        ("alpha_nDCG(alpha=0.3)@20", ("alpha-ndcg", 20, {"alpha": 0.3, "rel": 1})),
    ],
)
def test_text_parses_and_keeps_its_spelling(text, expected):
    measure = Measure.parse(text)
    assert (measure.name, measure.cutoff, measure.options) == expected
    assert measure.text == text


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ("ndgc@10", "Did you mean 'ndcg'"),
        ("ndcg@0", "cutoff"),
        ("ndcg@-1", "Cannot read"),
        ("ndcg@1" + "0" * 30, "Cannot read"),
        ("", "Cannot read"),
        ("ild@1", "no pair"),
        ("ndcg(rel=2)@10", "takes no options"),
        ("p(top=2)@10", "takes rel"),
        ("p(rel=1,rel=2)@10", "once"),
        ("p(rel=0)@5", "above 0"),
        ("err(top=nan)@5", "above 0"),
        ("rbp(p=1)", "between 0 and 1"),
        ("eild(discount=exp)@5", "log, none"),
    ],
)
def test_bad_text_is_refused_with_the_remedy(text, fragment):
    with pytest.raises(SettingError, match=fragment):
        Measure.parse(text)


def test_only_the_same_text_counts_once():
    assert [m.text for m in parse_measures(["p@5", "P@5", "p@5"])] == ["p@5", "P@5"]
    with pytest.raises(SettingError, match="at least one"):
        parse_measures([])
