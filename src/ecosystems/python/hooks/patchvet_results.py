"""Makes one result of all that pytest reports of a test.

PYTEST_DONT_REWRITE: the fork server imports this before pytest can rewrite it.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import patchvet_observing as observing
import pytest
from patchvet_collecting import Selector, failure_of, skip_reason
from patchvet_session import Session, as_expected, code_hash, shorten

if TYPE_CHECKING:
    from collections.abc import Generator

# All the cases of a test have one function.
_code_hash = functools.lru_cache(maxsize=1)(code_hash)


class Reporter(Selector):
    """One plugin with the Selector, since each that pytest registers delays a warm run."""

    def __init__(self, run: Session) -> None:
        super().__init__(run)
        self._result: dict[str, Any] = {}
        self._subtests = observing.Subtests()
        self._expected: dict[str, Any] = {}  # The failure that an xfail mark hid from the report.
        self._teardown_error: dict[str, Any] = {}  # One that `_result` has no room for.
        self._previous: tuple[str, dict[str, Any]] = ("", {})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        """One result for a test's set-up, call, subtests and teardown together."""
        run, is_canary = self._run, item in self._canary
        # A canary test has no fixtures, so its teardown is that of the test before.
        test = self._previous[0] if is_canary else self.id_of(item)
        result = self._result = {"status": "", "seconds": 0.0}
        self._subtests, self._expected, self._teardown_error = observing.Subtests(), {}, {}
        run.start(test)
        run.unhandled.test = "" if is_canary else test
        started = observing.cpu_seconds()
        outcome = yield
        result["cpu_seconds"] = observing.cpu_seconds() - started
        run.unhandled.test = ""
        run.unhandled.flush()
        if outcome.excinfo is not None:  # The session is being ended from within the test.
            error = outcome.excinfo[1]
            code = str(getattr(error, "returncode", None))
            result.update(run.describe(error), kind="exit", exit_code=code)
        elif not result["status"]:
            result.update(status="skipped", message="its body was never run")
        self._subtests.sum_up(result)
        if is_canary:
            run.send("canary", status=result["status"])
        else:
            self._previous = (test, result)
            if result["status"] != "passed":
                result["code"] = _code_hash(getattr(item, "function", None))
        run.report(*self._previous)
        if self._teardown_error:
            run.report(test, self._teardown_error)
        if run.should_stop:
            item.session.shouldfail = "stopping at the first new failure"

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self) -> None:
        """Before 8.4, pytest sets its hooks for unhandled errors anew for each phase."""
        self._run.unhandled.watch()

    pytest_runtest_teardown = pytest_runtest_setup

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self, item: pytest.Item) -> None:
        """A plugin may have a test run several times, and the last one counts."""
        self._run.unhandled.watch()
        self._subtests, self._expected = observing.Subtests(), {}
        if hasattr(item, "addExpectedFailure"):
            self._follow_test_case(item)

    def _follow_test_case(self, item: Any) -> None:
        """The item is unittest's result. Versions and plugins differ in what it does with subtests.

        Without addSubTest, the first subtest that fails or skips would end the test.
        """
        usual = type(item)

        def add_subtest(test: Any, subtest: Any, error: Any) -> None:
            skips = error and isinstance(error[1], (pytest.skip.Exception, pytest.xfail.Exception))
            status = "skipped" if skips else "failed" if error else "passed"
            self._subtests.add(status, observing.description_of(subtest))
            if status == "failed" and len(self._subtests.labels["failed"]) == 1:
                item.addError(test, error)

        def add_skip(test: Any, reason: str) -> None:
            if observing.is_subtest(test):
                self._subtests.add("skipped", observing.description_of(test))
            else:
                usual.addSkip(item, test, reason)

        def add_expected_failure(test: Any, error: Any, *more: Any) -> None:
            if isinstance(error, tuple):  # Twisted has a class of its own.
                self._expected = self._run.describe(error[1])
            usual.addExpectedFailure(item, test, error, *more)

        item.addSubTest, item.addSkip, item.failfast = add_subtest, add_skip, False
        item.addExpectedFailure = add_expected_failure

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[Any]
    ) -> Generator[None, Any, None]:
        """Puts the exception into the report. unittest's support sets it only during this hook."""
        outcome = yield
        self._result["marked"] = item.get_closest_marker("skip") is not None
        if call.excinfo is None or outcome.excinfo is not None:
            return
        report, error = outcome.get_result(), call.excinfo.value
        if report.skipped and not hasattr(report, "wasxfail"):
            return
        report.patchvet_error = fields = self._run.describe(error)
        # For these, pytest's text says much more than the exception's.
        if type(error).__module__ in ("doctest", "_pytest.doctest", "_pytest.fixtures"):
            fields["message"] = shorten(str(report.longrepr))
            fields["kind"] = "exception" if "Fixture" in fields["exception"] else "assertion"
        if type(error).__name__ == "MultipleDoctestFailures":
            fields["exception"] = type(error.failures[0]).__name__  # type: ignore[attr-defined]
            for failure in error.failures:  # type: ignore[attr-defined]
                self._subtests.add("failed", failure.example.source.partition("\n")[0])

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, Any, None]:
        """Sees each report before any other plugin."""
        if self._is_canary(report):
            self._take_canary(report)
        elif self._result:
            self._take(report)
        yield

    def _is_canary(self, report: pytest.TestReport) -> bool:
        return any(report.nodeid == item.nodeid for item in self._canary)

    def _take(self, report: pytest.TestReport) -> None:
        """The first failure decides; else a skip; else a call that passed."""
        result = self._result
        if hasattr(report, "context"):
            self._take_subtest(report)
            return
        result["seconds"] += report.duration
        if result["status"] == "failed":
            if report.failed and report.when == "teardown":
                self._teardown_error = failure_of(report)
        elif report.failed:
            # A strict mark calls it a pass even where a subtest has failed.
            result.update(self._expected or failure_of(report))
        elif hasattr(report, "wasxfail") and (report.skipped or self._expected):
            result.update(as_expected(self._expected or failure_of(report)))
        elif report.skipped:
            marker = "skip" if result.get("marked") else ""
            result.update(status="skipped", exception=marker, message=skip_reason(report))
        elif report.passed and report.when == "call":
            result["status"] = "passed"

    def _take_subtest(self, report: pytest.TestReport) -> None:
        """Of the fixture `subtests`. The test's own report comes later, and may say it passed."""
        expected = hasattr(report, "wasxfail") and report.skipped
        expected = expected and failure_of(report)["exception"] != "XFailed"
        status = (
            "failed" if report.failed or expected else "skipped" if report.skipped else "passed"
        )
        self._subtests.add(status, (report.head_line or "")[len(report.location[2]) :].strip())
        if expected:
            self._expected = self._expected or failure_of(report)
        elif report.failed and self._result["status"] != "failed":
            self._result.update(failure_of(report))

    def _take_canary(self, report: pytest.TestReport) -> None:
        """Keeps the failure that is meant to be from pytest's exit code and other plugins."""
        if report.when == "teardown":
            self._teardown_error = failure_of(report) if report.failed else {}
        elif not self._result["status"] and (report.when == "call" or not report.passed):
            self._result["status"] = report.outcome
        if report.when != "teardown":
            report.outcome, report.longrepr = "passed", None

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: pytest.TestReport) -> tuple[str, str, str] | None:
        """Nor is a canary test counted in what pytest prints."""
        return ("", "", "") if self._is_canary(report) and not report.failed else None

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> None:
        """Or in its percentages."""
        session.testscollected -= len(self._canary)
