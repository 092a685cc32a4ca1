"""Analyses that use linked identities: friend transfer, temporal communities and shared images."""

from linkage.analyses.registry import ANALYSES, get_analysis
from linkage.analyses.results import Findings
from linkage.analyses.runner import analyse

__all__ = ["ANALYSES", "Findings", "analyse", "get_analysis"]
