"""Fails if code outside src/ecosystems names an ecosystem. Comments may, to give an example."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Whole words, also within a name such as kPythonFiles. "node", "go" and "c" are ordinary words, so
# only their quoted forms and their files count.
WORDS = """
    python pytest unittest pip pypi pyproject conftest venv virtualenv conda poetry ruff mypy django
    javascript typescript nodejs npm npx yarn pnpm jest vitest mocha eslint tsc
    golang gofmt goproxy gomodcache rust rustc cargo clippy java javac jvm jdk maven mvn gradle
    cmake ctest gtest ruby rspec minitest bundler gemfile
""".split()  # noqa: SIM905
PHRASES = re.compile(
    r"""node_modules | package(-lock)?\\?\.json | go\\?\.(mod|sum|work) | pom\\?\.xml | __pycache__
      | "(node|go)" | \bgo\ (test|vet|mod)\b
      | (?<![\w)\]])\.(pyc?|[cm]?js|tsx?|go|rs|rb|cpp)\b | _test\\?\.go\b""",
    re.VERBOSE,
)
# The shapes of two registries' tokens, the flag --python, and a manager that serves all ecosystems.
ALLOWED = {
    "base/key_shapes.cc": {"npm", "pypi"},
    "cli/commands/eval.cc": {"python"},
    "config/job_settings.cc": {"python"},
    "eval/patches/instances.cc": {"python"},
    "flags/groups.cc": {"python"},
    "toolchain/installed_tools.cc": {"conda"},
}
TOKEN = re.compile(
    r"""R"(\w*)\(.*?\)\1" | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])' | (?P<comment>//[^\n]*)""",
    re.VERBOSE | re.DOTALL,
)


def names_in(line: str) -> list[str]:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", line).lower())
    words += re.findall(r"(?:java|type)script", line.lower())
    return [word for word in words if word in WORDS] + [hit[0] for hit in PHRASES.finditer(line)]


def violations(source: Path) -> Iterator[str]:
    for path in sorted([*source.rglob("*.h"), *source.rglob("*.cc")]):
        if path.is_relative_to(source / "ecosystems"):
            continue
        code = TOKEN.sub(lambda token: "" if token["comment"] else token[0], path.read_text())
        allowed = ALLOWED.get(str(path.relative_to(source)), set())
        for number, line in enumerate(code.splitlines(), start=1):
            if names := [name for name in names_in(line) if name not in allowed]:
                yield f"{path}:{number}: generic code names {', '.join(dict.fromkeys(names))}"


def main() -> int:
    source = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent.parent / "src"
    found = list(violations(source))
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
