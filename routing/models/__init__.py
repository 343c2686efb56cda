"""The tables of the cascade. docs/architecture.md draws them."""

from routing.models.cases import Answer, Case, CaseText, Decision, Embedding, Source
from routing.models.logs import Change, Event, Tally
from routing.models.questions import Option, Policy, Question, Teacher, Wording
from routing.models.students import Calibration, Certificate, Loop, Score, Student
from routing.models.work import Ask, Referral, StandingVerdict

__all__ = [
    "Answer",
    "Ask",
    "Calibration",
    "Case",
    "CaseText",
    "Certificate",
    "Change",
    "Decision",
    "Embedding",
    "Event",
    "Loop",
    "Option",
    "Policy",
    "Question",
    "Referral",
    "Score",
    "Source",
    "StandingVerdict",
    "Student",
    "Tally",
    "Teacher",
    "Wording",
]
