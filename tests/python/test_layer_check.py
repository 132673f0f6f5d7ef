import subprocess
import sys

from projects import ROOT, write


def test_the_check_of_layers_fails_an_upward_or_sideways_include(tmp_path):
    includes = '#include "base/a.h"\n#include "syntax/a.h"\n#include "patchvet/engine.h"\n'
    write(tmp_path, {"layers.txt": "base\nworkspace syntax\nengine\n", "workspace/a.cc": includes})
    result = subprocess.run(
        [sys.executable, ROOT / "scripts/check_layers.py", tmp_path], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert [line.split()[-1] for line in result.stdout.splitlines()] == ["syntax", "engine"]


def test_only_the_code_of_an_ecosystem_may_name_it(tmp_path):
    code = '// As pytest does.\nauto a = "http://x/go.mod";\nint kPythonFiles, pipe = node.go;\n'
    write(tmp_path, {"judge/a.cc": code, "ecosystems/go/a.cc": code})
    command = [sys.executable, ROOT / "scripts/check_generic_code.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    assert [line.split()[-1] for line in result.stdout.splitlines()] == ["go.mod", "python"]
