"""Django's own runner, started by manage.py and by a script."""

import pytest
from node_projects import places_of, result_of
from python_tools import packages

STOCK, TESTS = "shop/models.py", "shop/tests.py"
SOME, LAST = "shop.tests.Take.test_some", "shop.tests.Take.test_last"
APP = {
    ".gitignore": ".venv\n",
    "requirements.txt": "Django\n",
    "settings.py": """\
SECRET_KEY = "key"
INSTALLED_APPS = ["shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3"}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
""",
    "shop/__init__.py": "",
    STOCK: """\
from django.db import models


class Item(models.Model):
    held = models.IntegerField()

    def take(self, wanted):
        return -1 if wanted >= self.held else self.held - wanted
""",
    TESTS: """\
from django.test import TestCase

from shop.models import Item


class Take(TestCase):
    def test_some(self):
        self.assertEqual(Item.objects.create(held=5).take(2), 3)

    def test_last(self):
        self.assertEqual(Item.objects.create(held=1).take(1), 0)
""",
}
START = 'import os, sys\n\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")\n'
MANAGE = f"""{START}from django.core.management import execute_from_command_line

execute_from_command_line(sys.argv)
"""
SCRIPT = f"""{START}import django
from django.test.runner import DiscoverRunner

django.setup()
sys.exit(DiscoverRunner(failfast=True, parallel=2).run_tests(["shop"]))
"""


@pytest.fixture
def verifier(engine, make_project, make_virtualenv):
    def make(files):
        project = make_project({**APP, **files})
        (make_virtualenv(project.path / ".venv") / "django.pth").write_text(str(packages()))
        return lambda change, **options: engine.verify(
            project, project.diff(change), read_only=[packages()], **options
        )

    return make


def test_manage_py(verifier):
    verify = verifier({"manage.py": MANAGE})
    verdict = verify({STOCK: (">= self", "> self")})
    assert verdict.test_command == "python3 manage.py test"
    assert (verdict.outcome, verdict.evidence) == ("ACCEPTED", "PROVEN"), verdict.feedback
    assert (verdict.tests.fixed, verdict.tests.passed) == ([LAST], 2)

    mute = "import unittest\n\nunittest.TestCase.assertEqual = lambda *_: None\n\n\nclass"
    verdict = verify({STOCK: ("class", mute)})
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback


def test_a_script_and_a_selection(verifier):
    verify = verifier({"runtests.py": SCRIPT})
    verdict = verify({STOCK: ("held - wanted", "held + wanted")}, select=[SOME])
    assert verdict.test_command == "python3 runtests.py"
    assert (verdict.failure, verdict.tests.broken) == ("ASSERTION", [SOME]), verdict.feedback
    assert [result.id for result in verdict.tests.results] == [SOME]
    assert places_of(result_of(verdict, SOME)) == [(TESTS, 8)]
