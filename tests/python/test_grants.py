"""A repository only asks; and what `doctor` says of a host and a project."""

import json
import sys

import pytest

import patchvet
from projects import FIX, SHOP, command_line

ASKS_FOR_A_VARIABLE = '[sandbox]\nenv = ["SHOP_TOKEN", "MODE=test"]\n'
SHOW = ["sh", "-c", "echo $SHOP_TOKEN $MODE"]


def test_a_host_path_needs_a_grant(engine, shop, tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/file").write_text("shown")
    shop.commit({"patchvet.toml": f'[sandbox]\nread_only = ["{tmp_path}/data"]\n'})
    command = ["sh", "-c", f"cat {tmp_path}/data/file; touch {tmp_path}/data/new"]
    with pytest.raises(patchvet.InvalidArgumentError, match="--read-only"):
        engine.run(command, shop)
    for grant in ({"read_only": [tmp_path / "data"]}, {"config": shop.path / "patchvet.toml"}):
        result = engine.run(command, shop, **grant)
        assert (result.stdout, result.exit_code) == ("shown", 1)


def test_a_host_variable_needs_a_grant_and_is_not_reported(engine, shop, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "private")
    shop.commit({"patchvet.toml": SHOP["patchvet.toml"] + ASKS_FOR_A_VARIABLE})
    with pytest.raises(patchvet.InvalidArgumentError, match="--env SHOP_TOKEN"):
        engine.run(SHOW, shop)
    assert engine.run(SHOW, shop, env=["SHOP_TOKEN"]).stdout == "private test\n"
    assert engine.run(SHOW, shop, env={"SHOP_TOKEN": "a", "MODE": "b"}).stdout == "a b\n"
    verdict = engine.verify(shop, shop.diff(FIX), env=["SHOP_TOKEN"])
    assert {"SHOP_TOKEN", "MODE=test"} <= set(verdict.environment) and "private" not in repr(
        verdict
    )


@pytest.mark.parametrize(
    ("settings", "flag", "grant"),
    [
        ('[sandbox]\nallow_hosts = ["example.com:443"]', "--allow-host", "EXAMPLE.com:443"),
        (
            '[setup]\ncommand = "true"\nallow_hosts = ["example.com:443"]',
            "--allow-host",
            "example.com:443",
        ),
        (
            '[setup]\ncommand = "true"\nallow_hosts = ["example.com:443"]',
            "--setup-allow-host",
            "example.com:443",
        ),
        ('[setup]\ncommand = "true"\nallow_hosts = ["auto"]', "--setup-allow-host", "auto"),
    ],
)
def test_a_host_needs_a_grant(engine, make_project, settings, flag, grant):
    project = make_project({"patchvet.toml": settings, "go.mod": ""})
    refused = command_line("run", "--repo", project, "--", "true")
    assert refused.returncode == 2 and f"{flag} {grant.lower()}".encode() in refused.stderr
    assert command_line("run", "--repo", project, flag, grant, "--", "true").returncode == 0
    assert engine.trust(project).granted and engine.run(["true"], project).exit_code == 0


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ('[sandbox]\nrootfs = "image"', "--rootfs"),
        ('[setup]\ncommand = "auto"', "trust"),
        ('[sandbox]\nisolation = "strong"', "`namespaces`"),
        ('[sandbox]\nallow_hosts = ["example.com:https"]', "example.com:https"),
        ('[setup]\ntimeout = "soon"', "setup.timeout"),
    ],
)
def test_a_setting_is_refused_by_name(engine, make_project, settings, named):
    with pytest.raises(patchvet.InvalidArgumentError, match=named):
        engine.run(["true"], make_project({"patchvet.toml": settings, "go.mod": ""}))


def test_the_stricter_isolation_holds(engine, make_project):
    project = make_project({"patchvet.toml": '[sandbox]\nisolation = "namespaces"\n'})
    run = ["run", "--process-level", "--isolation", "process", "--repo", project, "--", "true"]
    refused = command_line(*run)
    assert refused.returncode == 125 and b"demands namespaces" in refused.stderr
    project.commit({"patchvet.toml": None})
    assert command_line(*run).returncode == 0


def test_trust_lasts_for_one_project_until_its_file_changes(engine, shop, make_project):
    def runs(project):
        return command_line("run", "--repo", project, "--", "true").returncode == 0

    shop.commit({"patchvet.toml": ASKS_FOR_A_VARIABLE})
    twin = make_project({"patchvet.toml": ASKS_FOR_A_VARIABLE}, "twin")
    assert b"see the variable SHOP_TOKEN" in command_line("trust", "--repo", shop).stdout
    assert runs(shop) and not runs(twin)
    shop.commit({"patchvet.toml": ASKS_FOR_A_VARIABLE + "processes = 99\n"})
    assert not runs(shop)
    assert engine.trust(shop).granted and runs(shop)
    assert not engine.trust(shop, revoke=True).granted and not runs(shop)


def test_trust_does_not_follow_a_link_that_was_changed(engine, shop, tmp_path):
    (shop.path / ".env").symlink_to(tmp_path / "meant", target_is_directory=True)
    for name in ("meant", "other"):
        (tmp_path / name).mkdir()
    shop.commit({"patchvet.toml": '[sandbox]\nread_only = [".env"]\n'})
    assert engine.trust(shop).asks == [f"read {tmp_path}/meant"]
    (shop.path / ".env").unlink()
    (shop.path / ".env").symlink_to(tmp_path / "other")
    with pytest.raises(patchvet.InvalidArgumentError, match="other"):
        engine.run(["true"], shop)


def test_a_service_is_started_before_the_tests(engine, shop):
    test = """\
import os, time, urllib.request

def test_served():
    for _ in range(200):
        try:
            assert urllib.request.urlopen(os.environ["URL"]).status == 200
            return
        except OSError:
            time.sleep(0.05)
    raise AssertionError("no server")
"""
    before = f"export URL=http://localhost:8080; {sys.executable} -m http.server 8080 &"
    shop.commit(
        {
            "patchvet.toml": SHOP["patchvet.toml"] + f'before = "{before}"\n',
            "tests/test_served.py": test,
        }
    )
    assert engine.verify(shop, shop.diff(FIX)).tests.passed == 5

    shop.commit({"patchvet.toml": SHOP["patchvet.toml"] + 'before = "absent-database"\n'})
    verdict = engine.verify(shop, shop.diff(FIX))
    assert verdict.outcome == "INCONCLUSIVE" and "absent-database" in verdict.feedback


def test_doctor_shows_what_was_detected_and_what_to_change(engine, shop, make_project):
    probes = {probe.name: probe for probe in engine.doctor(shop).probes}
    assert probes["level"].health == probes["runner"].health == "OK"
    assert probes["python"].detail == sys.executable

    result = command_line("doctor", "--json", "--repo", make_project({"a.txt": ""}, "bare"))
    [failed] = [
        probe for probe in json.loads(result.stdout)["probes"] if probe["health"] == "FAILED"
    ]
    assert (result.returncode, failed["name"]) == (4, "runner") and "--test-command" in failed[
        "detail"
    ]
