"""What the network is told about a candidate: the names and places of its inputs.

Numba builds these into `kernels.py`, and notices no change until that file is saved too.
"""

TABLES = ("near", "far", "after", "before")  # co-occurrence, its second hop, and what follows what
RECENCIES = ("even", "mild", "sharp")  # how much more a history's later rows count
RANKS = (16, 32, 64, 128, 256)  # at which the history is projected

# These are sums over the history's rows, so one row's part can be taken out of them.
SUMS = (
    *(f"{name}_{recency}" for name in (*TABLES, "cosine", "sequence") for recency in RECENCIES),
    *(f"rank_{rank}" for rank in RANKS),
    "votes",  # the share of the history that has it among its neighbours
    "high_votes",  # the same, with the first neighbours counting most
)
SIGNALS = (*SUMS, "closest")  # these have no natural scale, and are squashed
FACTS = ("degree", "vector_length", "bought_again", "week_trend", "season_trend")  # per item
OWN = ("own", "times_bought", "days_since", "rows_since", "browsed")  # of the history's own items
NAMES = (
    *SIGNALS,
    *FACTS,
    *OWN,
    "degree_gap",
    "history_length",
    "history_degree",
    "history_repeats",
    "disliked",
)

COSINE, SEQUENCE, RANK, VOTES, CLOSEST, FACT, OWNED, DEGREE_GAP, DISLIKED = map(
    NAMES.index,
    (
        *("cosine_even", "sequence_even", "rank_16", "votes", "closest"),
        *("degree", "own", "degree_gap", "disliked"),
    ),
)
N_SIGNALS, WIDTH = len(SIGNALS), len(NAMES)

FAMILIES = {  # as people are told of them, each with the starts of its inputs' names
    "Had by the same people": ("near", "far", "votes", "high_votes", "closest"),
    "Overall taste": ("cosine", "rank", "vector_length"),
    "What follows what": ("after", "before", "sequence"),
    "Popularity": ("degree",),
    "Selling now": ("week_trend", "season_trend"),
    "Repeats": (*OWN, "bought_again"),
    "Dislikes": ("disliked",),
}
