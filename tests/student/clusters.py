import numpy as np

from routing.student.embedding import LAYOUT
from routing.student.fitting import Examples, fit


class Clusters:
    """Generated embeddings, scattered about one centre for each option."""

    def __init__(self, options, *, scatter=1.0, seed=0):
        self.rng = np.random.default_rng(seed)
        self.scatter = scatter
        self.centres = self.rng.standard_normal((options, 16 * len(LAYOUT)))

    def around(self, labels):
        noise = self.scatter * self.rng.standard_normal((len(labels), self.centres.shape[1]))
        embeddings = (self.centres[labels] + noise).astype(np.float16)
        return Examples([""] * len(labels), embeddings, np.asarray(labels))

    def draw(self, count):
        return self.around(self.rng.integers(len(self.centres), size=count))

    def fit(self, examples):
        return fit(examples, descriptions=self.around(np.arange(len(self.centres))))


def answer(student, cases):
    return student.predict(cases.texts, cases.embeddings)


def accuracy(student, cases):
    return np.mean(answer(student, cases).labels == cases.labels)
