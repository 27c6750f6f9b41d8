from hypothesis import given
from hypothesis import strategies as st

from tastemap.ranking.cluster_names import name_clusters
from tastemap.records import Item


def cluster(titles, genres=(), year=None):
    return [Item(1, title, title=title, genres=tuple(genres), year=year) for title in titles]


def test_what_all_clusters_share_names_none():
    clusters = [
        cluster(["Alien"], ["Drama", "Sci-Fi"], 1979),
        cluster(["Heat"], ["Drama", "Crime"], 1995),
        cluster(["Ran"], ["Drama"]),
    ]
    assert name_clusters(clusters) == ["Sci-Fi · 1970s", "Crime · 1990s", "Like Ran"]


def test_clusters_with_the_same_traits_are_told_apart_by_a_title_that_has_them():
    one = cluster(["Amadeus (1984)"], ["Drama"]) + cluster(["Thing, The (1982)"] * 9, ["Horror"])
    others = [cluster([title], ["Musical"]) for title in "abc"]
    names = name_clusters([one, cluster(["Saw"], ["Horror"]), *others])
    assert names[:2] == ["Horror · like The Thing", "Horror · like Saw"]


def test_with_no_genres_the_words_of_titles_name_a_cluster():
    colours = ["RED", "PINK", "BLUE", "IVORY"]
    things = ["ALARM CLOCK", "SET OF 4 CANDLES"]
    clusters = [cluster([f"{colour} {thing}" for colour in colours]) for thing in things]
    assert name_clusters(clusters) == ["Alarm clock", "Candles"]


_TEXTS = st.sampled_from(["a", "A", "like a", "a · like a", "cluster 1", "1990s"])


@given(st.lists(st.builds(cluster, st.lists(_TEXTS), st.lists(_TEXTS, unique=True))))
def test_every_cluster_has_a_name_of_its_own(clusters):
    names = name_clusters(clusters)
    assert all(names) and len(set(names)) == len(clusters)
