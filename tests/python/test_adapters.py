"""The adapters. Those for agents run in their real frameworks, with scripted models."""

import json
import os
import pickle
import subprocess

import pytest
from node_projects import CACHE

import patchvet
from patchvet.adapters import trl, verl
from projects import ROOT, git

TASK = {"entry_point": "f", "test": "def check(c):\n    assert c(2) == 4\n"}
RIGHT, WRONG = "def f(a):\n    return a * 2\n", "def f(a):\n    return a\n"

MINI_SWE_AGENT = """
from minisweagent.agents.default import DefaultAgent
from minisweagent.environments import get_environment
from minisweagent.models.test_models import DeterministicModel, make_output

commands = ["sed -i 's/>= held/> held/' shop/stock.py", "sleep 9"]
commands += ["echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; grep 'if ' shop/stock.py"]
model = DeterministicModel(outputs=[make_output("Next.", [{"command": one}]) for one in commands])
kind = "patchvet.adapters.mini_swe_agent.Environment"
environment = get_environment({"environment_class": kind, "cwd": ".", "timeout": 1})
templates = {"system_template": "", "instance_template": "{{task}}"}
agent = DefaultAgent(model, environment, cost_limit=0, **templates)
assert agent.run("Sell the last item.")["submission"].strip() == "if wanted > held:"
assert "TIMEOUT" in str(agent.messages)
assert environment.workspace.verify(timeout=60).evidence == "PROVEN"
"""
INSPECT = """
import sys
import patchvet.adapters.inspect_ai
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import bash
from inspect_ai.util import sandbox

@scorer(metrics=[accuracy()])
def copied():
    async def score(state, target):
        return Score(value=int(await sandbox().read_file("shop/copy.txt") == "given"))
    return score

call = ModelOutput.for_tool_call("mockllm/model", "bash", {"command": "cp given.txt shop/copy.txt"})
outputs = [call, ModelOutput.from_content("mockllm/model", "Done.")]
for output in outputs:
    output.usage = ModelUsage()
task = Task(
    [Sample("Copy it.", files={"given.txt": "given"})],
    solver=[use_tools(bash(timeout=30)), generate()],
    scorer=copied(),
    sandbox=("patchvet", "."),
)
model = get_model("mockllm/model", custom_outputs=outputs)
[log] = eval(task, model=model, log_dir=sys.argv[1], display="none")
assert log.status == "success", log.error.traceback
assert log.results.scores[0].metrics["accuracy"].value == 1
"""


@pytest.mark.parametrize("script", [MINI_SWE_AGENT, INSPECT], ids=["mini-swe-agent", "inspect"])
def test_an_agent_works_in_a_workspace(shop, tmp_path, script):
    python = CACHE / "patchvet-build/tools/agents/venv/bin/python"
    if not python.exists():
        pytest.skip("it needs what scripts/test-tools/python installs")
    env = {**os.environ, "PYTHONPATH": str(ROOT / "bindings/python")}
    env |= {"MSWEA_GLOBAL_CONFIG_DIR": str(tmp_path), "XDG_DATA_HOME": str(tmp_path)}
    subprocess.run([python, "-c", script, tmp_path], cwd=shop, env=env, check=True, timeout=200)
    assert git(shop, "status", "--porcelain") == b""


def test_trls_columns_are_the_task(engine):
    function = pickle.loads(pickle.dumps(trl.RewardFunction()))
    prompts = ["def f(a):\n", "Write f.", [{"role": "user", "content": "Write f."}], "Write f."]
    completions = ["    return a + a", WRONG, [{"role": "assistant", "content": RIGHT}], RIGHT]
    columns = {"entry_point": ["f"] * 4, "test": [TASK["test"]] * 3 + [None]}
    own = {"completion_ids": [[1]] * 4, "trainer_state": object()}
    assert function(prompts=prompts, completions=completions, **columns, **own) == [1, 0, 1, None]


def test_verl_gets_a_score_or_an_error(engine):
    given = {"data_source": "ours", "solution_str": RIGHT, "extra_info": {}}
    assert verl.compute_score(**given, ground_truth=json.dumps(TASK))["score"] == 1
    with pytest.raises(patchvet.UnavailableError):
        verl.compute_score(**given, ground_truth={})
