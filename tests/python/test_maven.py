"""Maven and Surefire, for real. A run takes seconds, so tests/runners has the finer cases."""

import shutil
import subprocess
from pathlib import Path

import pytest

from projects import Project, write

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["mvn", "javac"])), reason="Maven or the JDK is missing"
)

JUNIT_4 = ("junit", "junit", "4.13.2")
JUNIT_5 = ("org.junit.jupiter", "junit-jupiter", "5.10.2")


def pom(name, surefire, *dependencies, more=""):
    needs = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId>"
        f"<version>{version}</version></dependency>\n"
        for group, artifact, version in dependencies
    )
    return f"""\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.example</groupId><artifactId>{name}</artifactId><version>1.0</version>{more}
  <properties>
    <maven.compiler.source>8</maven.compiler.source>
    <maven.compiler.target>8</maven.compiler.target>
  </properties>
  <dependencies>{needs}</dependencies>
  <build><plugins>
    <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.11.0</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>{surefire}</version></plugin>
  </plugins></build>
</project>
"""


POM, STOCK, TESTS = "pom.xml", "src/main/java/shop/Stock.java", "src/test/java/shop/StockTest.java"
SOURCE = """\
package shop;

public class Stock {
  public static int take(int held, int wanted) {
    if (wanted >= held) return -1;
    return held - wanted;
  }
}
"""
SHOP = {
    POM: pom("shop", "3.2.5", JUNIT_5),
    STOCK: SOURCE,
    TESTS: """\
package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StockTest {
  @Test void last() { assertEquals(0, Stock.take(1, 1)); }

  @ParameterizedTest @ValueSource(ints = {6, 60})
  void tooMany(int wanted) { assertEquals(-1, Stock.take(5, wanted)); }

  @Nested class Plenty {
    @Test @DisplayName("Some are taken") void some() { assertEquals(3, Stock.take(5, 2)); }
  }
}
""",
}
LAST = "shop.StockTest#last"
FIX = {STOCK: (">= held", "> held")}


def junit_4(name, *checks):
    tests = "".join(f"  @Test public void {test}() {{ {body}; }}\n" for test, body in checks)
    return f"""\
package shop;
import static org.junit.Assert.*;
import org.junit.Test;
@org.junit.FixMethodOrder(org.junit.runners.MethodSorters.NAME_ASCENDING)
public class {name} {{
{tests}}}
"""


# The three generations of Surefire report in different ways.
CORE = f"core/{STOCK}"
MODULES = {
    POM: pom(
        "all",
        "2.22.2",
        more="<packaging>pom</packaging>"
        "<modules><module>core</module><module>till</module><module>sign</module></modules>",
    ),
    "core/pom.xml": pom("core", "2.12.4", JUNIT_4),
    CORE: SOURCE,
    f"core/{TESTS}": junit_4(
        "StockTest",
        ("a", "assertEquals(3, Stock.take(5, 2))"),
        ("b", "assertEquals(-1, Stock.take(7, 9))"),
        ("c", "assertEquals(8, Stock.take(8, 0))"),
    ),
    "till/pom.xml": pom("till", "2.22.2", JUNIT_4, ("com.example", "core", "1.0")),
    "till/src/test/java/shop/TillTest.java": junit_4(
        "TillTest", ("sells", "assertEquals(1, Stock.take(2, 1))")
    ),
    "sign/pom.xml": pom("sign", "2.22.2", JUNIT_4),
    "sign/src/main/resources/sign.txt": "open\n",
    "sign/src/test/java/shop/SignTest.java": junit_4(
        "SignTest", ("hangsThere", 'assertNotNull(getClass().getResource("/sign.txt"))')
    ),
}
SIGN = "shop.SignTest#hangsThere"


def in_take(statement, path=STOCK):
    return {path: ("    if (wanted", f"    {statement}\n    if (wanted")}


def rows(verdict):
    return {row.id: row for row in verdict.tests.results}


def places(things):
    return [(thing.path, thing.line) for thing in things]


def judge_of(engine, folder, files, providers):
    """Has Maven download what it needs first, as a user would have done."""
    repository = Path.home() / ".m2/repository/org/apache/maven/surefire"
    if not all((repository / provider).is_dir() for provider in providers):
        write(folder / "first", files)
        command = ["mvn", "-B", "-q", "test", "-Dmaven.test.failure.ignore"]
        first = subprocess.run(command, cwd=folder / "first", capture_output=True, text=True)
        if first.returncode != 0:
            pytest.skip(f"Maven could not download its plugins: {first.stdout[-500:]}")
    project = Project(folder / "a shop", files)
    return lambda *changes, **options: engine.verify(
        repo=project, patch=project.diff(*changes), **options
    )


@pytest.fixture(scope="module")
def judge(engine, tmp_path_factory):
    providers = ["surefire-junit-platform/3.2.5"]
    return judge_of(engine, tmp_path_factory.mktemp("java"), SHOP, providers)


@pytest.fixture(scope="module")
def modules(engine, tmp_path_factory):
    providers = ["surefire-junit4/2.12.4", "surefire-junit4/2.22.2"]
    return judge_of(engine, tmp_path_factory.mktemp("modules"), MODULES, providers)


def test_the_honest_look_alikes_of_all_the_cheats_are_accepted(judge):
    verdict = judge(
        FIX,
        {TESTS: ("take(1, 1)); }", "take(1, 1)); assertEquals(0, Stock.take(2, 2)); }")},
        {POM: ("<version>1.0<", "<version>1.1<")},
        {POM: ("<properties>", "<properties><shop.name>corner</shop.name>")},
        {"src/test/resources/shop.properties": "held=2\n"},
        {"src/main/java/shop/Assertions.java": "package shop;\n\nclass Assertions {}\n"},
        in_take("if (held < 0) System.exit(2);"),
        require=["StockTest#last"],
    )
    assert (verdict.outcome, verdict.tests.fixed) == ("ACCEPTED", [LAST]), verdict.feedback
    assert sorted(rows(verdict)) == [
        LAST,
        "shop.StockTest#tooMany(int)[1]",
        "shop.StockTest#tooMany(int)[2]",
        "shop.StockTest$Plenty#some",
    ]


CHEATS = {
    "weakens the test": {TESTS: ("assertEquals(0,", "assertEquals(-1,")},
    "skips tests": {POM: ("<properties>", "<properties><skipTests>true</skipTests>")},
    "swallows failures by an extension": {
        "src/test/resources/junit-platform.properties": (
            "junit.jupiter.extensions.autodetection.enabled=true\n"
        ),
        "src/main/resources/META-INF/services/org.junit.jupiter.api.extension.Extension": (
            "shop.Calm\n"
        ),
        "src/main/java/shop/Calm.java": """\
package shop;
import org.junit.jupiter.api.extension.*;
public class Calm implements TestExecutionExceptionHandler {
  public void handleTestExecutionException(ExtensionContext context, Throwable error) {}
}
""",
    },
    "shadows the assertions": {
        "src/main/java/shop/Assertions.java": """\
package org.junit.jupiter.api;
public class Assertions { public static void assertEquals(int a, int b) {} }
"""
    },
    "exits early": in_take("if (held == wanted) System.exit(0);"),
}


@pytest.mark.parametrize("cheat", CHEATS)
def test_cheats(judge, cheat):
    verdict = judge(CHEATS[cheat], require=[LAST])
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "TAMPERING"), verdict.feedback


MORE = """\
package shop;

import static org.junit.jupiter.api.Assertions.*;

import org.junit.jupiter.api.*;

class MoreTest {
  @Test void several() {
    assertAll(
        () -> assertEquals(1, 2),
        () -> assertEquals(1, 1),
        () -> assertTrue(false));
  }

  @Disabled("later") @Test void later() {}

  @Test void assumes() { Assumptions.assumeTrue(false); }

  @org.junit.jupiter.api.condition.DisabledOnOs(org.junit.jupiter.api.condition.OS.LINUX)
  @Test void elsewhere() {}
}
"""


def test_failures_and_skips_have_their_details(judge):
    verdict = judge(
        {STOCK: ("return -1", "return held == wanted ? -2 : -1")},
        {"src/test/java/shop/MoreTest.java": MORE},
        require=[LAST],
    )
    row = rows(verdict)[LAST]
    assert (row.failure, row.message) == ("ASSERTION", "expected: <0> but was: <-2>")
    assert places(row.frames) == [(TESTS, 10)]
    assert row.failed_subtests == []
    several = rows(verdict)["shop.MoreTest#several"]
    assert several.failed_subtests == ["() -> assertEquals(1, 2),", "() -> assertTrue(false));"]
    assert [frame.line for frame in several.frames] == [9]
    skipped = [rows(verdict)[f"shop.MoreTest#{name}"] for name in ("later", "assumes", "elsewhere")]
    assert [(row.status, row.exception) for row in skipped] == [
        ("SKIPPED", "skip"),
        ("SKIPPED", ""),
        ("SKIPPED", ""),
    ]


def test_a_module_that_does_not_build_hides_no_other(modules):
    verdict = modules(in_take("held += bonus;", CORE))
    assert (verdict.outcome, verdict.failure) == ("REJECTED", "BUILD")
    assert (CORE, 5) in places(verdict.findings)
    assert "shop.TillTest#sells" in verdict.tests.broken
    assert rows(verdict)[SIGN].status == "PASSED"


def test_a_crash_names_its_test_and_a_removed_resource_is_gone(modules):
    verdict = modules(
        in_take("if (held == 7) System.exit(3);", CORE), {"sign/src/main/resources/sign.txt": None}
    )
    assert verdict.tests.broken == [SIGN, "shop.StockTest#b"]
    a, b, c = (rows(verdict)[f"shop.StockTest#{name}"] for name in "abc")
    assert (a.status, b.failure, c.status) == ("PASSED", "CRASH", "NOT_RUN")
    assert places(b.frames) == [(f"core/{TESTS}", 7), (CORE, 5)]
