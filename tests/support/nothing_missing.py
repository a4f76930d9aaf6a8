"""A pytest plugin that fails a test which would be skipped because something is not installed."""

import re

import pytest


def _fail_if_missing(report):
    is_a_skip = report.skipped and not hasattr(report, "wasxfail")
    if is_a_skip and re.search("could not import|not installed", reason := report.longrepr[-1]):
        report.outcome, report.longrepr = "failed", reason
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_missing((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_missing((yield))
