"""What a rehearsed policy does with each case, and what that costs."""

import math

import numpy as np
from numpy.typing import NDArray

from routing.learning.rehearsal import Heard, Rehearsal
from routing.routes import Route


def actions_taken(rehearsal: Rehearsal) -> list[tuple[int, str, str]]:
    """Return the row, label and action of each case that a model decides."""
    costs, taken = rehearsal.route.costs, []
    for said, rows in rehearsal.deciders():
        for row in np.flatnonzero(rows).tolist():
            label = costs.labels[said.label[row]]
            taken.append((row, label, costs.best_action(said.probabilities[row], label=label)))
    return taken


def cost_by_truth(
    rehearsal: Rehearsal, taken: list[tuple[int, str, str]], *, at: Route
) -> NDArray[np.float64]:
    """Return each case's whole cost for each label that might be true, shape (cases, labels).

    Two policies can be compared only `at` one set of prices. An action that those prices do not
    know costs what their own action for the same label would. People are taken to be right.
    """
    costs, spec = at.costs, at.policy.costs
    places = {action: place for place, action in enumerate(costs.actions)}
    reviews = (costs.review, rehearsal.route.costs.review, 0.0)
    after_review = [
        costs.matrix[places[action], place] if (action := costs.action_for(label)) else 0.0
        for place, label in enumerate(costs.labels)
    ]
    reviewed = next(filter(math.isfinite, reviews)) + np.array(after_review)
    table = np.tile(reviewed, (len(rehearsal.tier), 1))
    for row, label, action in taken:
        known = action if action in places else costs.action_for(label)
        table[row] = costs.matrix[places[known]] if known else 0.0
    calls = np.cumsum([0.0, *(spec.teachers.get(teacher.slug, 0.0) for teacher in at.teachers)])
    student = spec.student if math.isfinite(rehearsal.threshold) else 0.0
    return table + (calls[rehearsal.asked] + student * rehearsal.heard.student.answered)[:, None]


def best_beliefs(heard: Heard) -> NDArray[np.float64]:
    """Return, for each case, the probabilities of the last tier that answered it."""
    beliefs = heard.student.probabilities
    for said in heard.teachers:
        beliefs = np.where(np.asarray(said.answered)[:, None], said.probabilities, beliefs)
    return beliefs
