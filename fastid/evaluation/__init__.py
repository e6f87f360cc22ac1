"""Measures results: against the truth, or from a sample that a clerk has marked."""

from fastid.evaluation.truth import MEANINGS, Evaluation, Reliability, evaluate

__all__ = ["MEANINGS", "Evaluation", "Reliability", "evaluate"]
