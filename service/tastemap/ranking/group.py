"""One list for several people."""

from collections.abc import Sequence

import numpy as np

from tastemap.ranking.serving_model import ServingModel
from tastemap.records import Floats, History

CLOSE_TO_DISLIKED = 0.15  # of the strongest pull that a member's dislikes have on any item
VETO = 3  # more than the whole range of the other scores


def group_scores(serving: ServingModel, members: Sequence[tuple[Floats, History]]) -> Floats:
    """The mean of the members' scores, each on the same scale, so that each counts the same.

    What one of them is predicted to rate low sinks below everything else, and what is close to
    something that one of them did rate low sinks further.
    """
    model, keys = serving.model, np.arange(len(members[0][0]))
    total = np.zeros(len(keys), np.float32)
    predicted_low, near_disliked = np.zeros((2, len(keys)), bool)
    for scores, history in members:
        scaled = _scaled(scores, history)
        total += np.copysign(np.sqrt(np.abs(scaled)), scaled)  # so that a shared liking wins
        rated = serving.rated_part(history)
        if model.predictor:
            predicted_low |= (
                model.preferences(History(keys, model.predict(rated, keys, rough=True))) < 0
            )
        if (low := model.preferences(rated) < 0).any():
            overall, against = (
                serving.rough_scores(serving.taste(rows), len(keys))
                for rows in (rated, rated.where(low))
            )
            near_disliked |= (overall < 0) & (_scaled(against, history) < -CLOSE_TO_DISLIKED)
    vetoes: Floats = (predicted_low + 2 * near_disliked).astype(np.float32)
    return total / len(members) - VETO * vetoes


def _scaled(scores: Floats, history: History) -> Floats:
    """Within −1 to 1, by the strongest score among unseen items."""
    strongest = np.abs(np.delete(scores, history.items)).max(initial=0)
    return np.asarray(np.clip(scores / (strongest or 1), -1, 1))
