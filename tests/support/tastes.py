"""Simulated ratings with a known answer: four groups of users, each with its own twenty items."""

import random

GENRES = ["Horror", "Comedy", "Western", "Musical"]
WORDS = ["haunted crypt", "silly prank", "dusty saddle", "singing chorus"]
PER_GROUP = 20


def item_id(group, number):
    return f"{GENRES[group].lower()}-{number:02}"


def group_of(id_):
    return GENRES.index(id_.partition("-")[0].title())


def planted_items():
    return [
        {
            "item_id": item_id(group, number),
            "title": f"The {WORDS[group]} {number}",
            "genres": [GENRES[group]],
            "year": 1980 + number,
            "attributes": {"shelf": number % 4, "tags": ["all", "odd" if number % 2 else "even"]},
        }
        for group in range(4)
        for number in range(PER_GROUP)
    ]


def planted_ratings(users=600, seed=0):
    """User `u7` is in group 7 % 4. Each loves ten of its items and dislikes two others."""
    chance, rows = random.Random(seed), []
    for user in range(users):
        group = user % 4
        loved = [(group, n, chance.choice([4, 5])) for n in chance.sample(range(PER_GROUP), 10)]
        others = chance.sample([g for g in range(4) if g != group], 2)
        disliked = [(g, chance.randrange(PER_GROUP), chance.choice([1, 2])) for g in others]
        rows += [
            {"user_id": f"u{user}", "item_id": item_id(g, n), "rating": rating}
            for g, n, rating in loved + disliked
        ]
    return rows


def plant(site, **options):
    site.send_json("/v1/items", planted_items())
    site.send_json("/v1/ratings", planted_ratings())
    return site.train(**options)
