"""Holds a page's sentences against the results.

A claim is a message with a check. Every sentence among the verdicts and the findings must be one,
so no new sentence goes unchecked there.
"""

from tests.report.claims import bulletin, technical
from tests.report.claims.matching import CHECKS, faults_in_claims

__all__ = ["CHECKS", "bulletin", "faults_in_claims", "technical"]
