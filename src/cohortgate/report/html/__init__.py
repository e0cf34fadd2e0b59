"""`report.html`: Python chooses what to show and where it goes, and the templates only write it out."""

from cohortgate.report.html.comparison_page import comparison_report
from cohortgate.report.html.goal_page import goal_report
from cohortgate.report.html.result_page import result_report

REPORT_FILE = "report.html"

__all__ = ["REPORT_FILE", "comparison_report", "goal_report", "result_report"]
