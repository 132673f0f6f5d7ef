"""The syntax gate remembers pieces of files, and must still agree with Python's compiler."""

import random

HEAD = "from __future__ import annotations\nimport os\n"
PIECES = [
    f"\n\n@staticmethod\ndef f{n}(x):\n    text = '''\n\ndef inside\n'''\n    return x\n"
    for n in range(2)
]
PIECES += [f"\n\ndef g{n}(x):\n    return [x,\n        {n}]\n" for n in range(3)]
LINES = [
    "from __future__ import division",
    "global os",
    "'''",
    "x = (",
    "y = 1 \\",
    "@staticmethod",
    "return 1",
    "z: (yield) = 1",
    "    nonlocal x",
    "pass",
    "",
]


def compiles(source):
    try:
        compile(source, "m.py", "exec", dont_inherit=True)
    except SyntaxError:
        return False
    return True


def test_seeded_insertions_are_judged_as_the_compiler_does(engine, make_project):
    generator = random.Random(3)
    sources = {"a.py": HEAD + "".join(PIECES), "b.py": HEAD + "".join(PIECES[2:])}
    project = make_project(sources)
    seen = set()
    for _ in range(200):
        path = generator.choice(sorted(sources))
        lines = sources[path].split("\n")
        for _ in range(generator.randint(1, 2)):
            lines.insert(generator.randrange(len(lines)), generator.choice(LINES))
        text = "\n".join(lines)
        verdict = engine.check(project, edits=[{"path": path, "text": text}])
        assert (verdict.failure != "SYNTAX") == compiles(text), text
        seen.add(compiles(text))
    assert seen == {True, False}
