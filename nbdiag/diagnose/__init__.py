"""From an exception to its report."""

from __future__ import annotations

from nbdiag.diagnose import notebook_state
from nbdiag.diagnose.outline import outline
from nbdiag.report import Report
from nbdiag.source import sites_of

_NEVER_ABOUT_TENSORS = (
    NameError,
    ImportError,
    OSError,
    KeyError,
    RecursionError,
    StopIteration,
    SyntaxError,
    ExceptionGroup,
)


def diagnose(error: BaseException) -> Report:
    sites = sites_of(vars(BaseException)["__traceback__"].__get__(error))
    is_plain = issubclass(type(error), _NEVER_ABOUT_TENSORS) or (
        type(error) is AttributeError and sites and sites[-1].unit
    )
    if is_plain or not any(site.unit for site in sites):
        report = outline(error, sites)
    else:
        from nbdiag.diagnose.investigate import investigate
        from nbdiag.diagnose.scene import Scene, with_lost_frames

        sites = with_lost_frames(error, sites)
        report = outline(error, sites)
        report = investigate(report, Scene(error, report.message, sites))
    return report._replace(remarks=(*notebook_state.remarks(error, sites), *report.remarks))
