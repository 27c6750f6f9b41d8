from hypothesis import given
from hypothesis import strategies as st

from tastemap.ranking.catalogue import Catalogue
from tastemap.ranking.filters import Filters
from tastemap.records import Item

labels = st.lists(st.sampled_from("abc"), max_size=2)
items = st.builds(
    lambda key, genres, tags, hidden: Item(
        key, f"{key * 7 % 10}", "".join(tags) or None, genres, None, None, {"tag": tags}, hidden
    ),
    st.integers(1, 9),
    labels,
    labels,
    st.booleans(),
)


@given(st.lists(st.lists(items, unique_by=lambda item: item.key), max_size=5))
def test_indexes_follow_any_run_of_changes(rounds):
    catalogue, truth = Catalogue(), {}
    for changed in rounds:
        catalogue = catalogue.with_changes(changed)
        truth |= {item.key: item for item in changed}
        shown = [truth[key] for key in sorted(truth) if not truth[key].hidden]
        by_id = sorted(truth, key=lambda key: truth[key].item_id)

        assert catalogue.eligible(Filters(("a",))).keys.tolist() == [
            i.key for i in shown if "a" in i.genres
        ]
        tagged = catalogue.eligible(Filters(attributes=(("tag", ("b",)),))).keys.tolist()
        assert tagged == [i.key for i in shown if "b" in i.attributes["tag"]]
        assert catalogue.matching("C").tolist() == [
            k for k in by_id if "c" in (truth[k].title or "")
        ]
        assert catalogue.id_ranks[by_id].tolist() == list(range(len(truth)))
