"""What a rehearsed policy does with each case, and what that costs."""

import math

import numpy as np
from numpy.typing import NDArray

from routing.learning.rehearsal import Heard, Rehearsal
from routing.routes import Route


def decisions_of(rehearsal: Rehearsal) -> tuple[NDArray[np.intp], NDArray[np.object_]]:
    """Return the label and the action that models give each case. People's action is blank."""
    costs, cases = rehearsal.route.costs, len(rehearsal.tier)
    labels, actions = np.zeros(cases, dtype=np.intp), np.full(cases, "", dtype=object)
    for said, rows in rehearsal.deciders():
        labels[rows] = said.label[rows]
        best = costs.best_actions(said.probabilities[rows], said.label[rows])
        actions[rows] = np.array(costs.actions, dtype=object)[best]
    return labels, actions


def cost_by_truth(
    rehearsal: Rehearsal, labels: NDArray[np.intp], actions: NDArray[np.object_], *, at: Route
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
    for row in np.flatnonzero(actions).tolist():
        own = actions[row] in places
        action = actions[row] if own else costs.action_for(costs.labels[labels[row]])
        table[row] = costs.matrix[places[action]] if action else 0.0
    calls = np.cumsum([0.0, *(spec.teachers.get(teacher.slug, 0.0) for teacher in at.teachers)])
    student = spec.student if math.isfinite(rehearsal.threshold) else 0.0
    return table + (calls[rehearsal.asked] + student * rehearsal.heard.student.answered)[:, None]


def best_beliefs(heard: Heard) -> NDArray[np.float64]:
    """Return, for each case, the probabilities of the last tier that answered it."""
    beliefs = heard.student.probabilities
    for said in heard.teachers:
        beliefs = np.where(np.asarray(said.answered)[:, None], said.probabilities, beliefs)
    return beliefs
