"""The pre-commit hook, the GitHub Action and the manual's workflows, with the tools that read them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support.command import run
from support.fixtures import CALC, ROOT
from support.repository import ISOLATED, Repository

OLD, NEW = ((CALC.source(name) / "calc.c").read_text() for name in ("original", "edited"))
ACTION = Path(".github/actions/samplecheck")
ACTIONLINT = os.environ.get("ACTIONLINT") or shutil.which("actionlint")


def yaml_blocks(marker):
    pages = (page.read_text() for page in sorted((ROOT / "docs").glob("*.md")))
    return [
        text for page in pages for text in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL) if marker in text
    ]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """Of samplecheck, as it stands in the work tree."""
    top = tmp_path_factory.mktemp("samplecheck")
    for name in ("src", ".github"):
        shutil.copytree(ROOT / name, top / name, ignore=shutil.ignore_patterns("*.so", "__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, top)
    return Repository.create(top, {})


@pytest.fixture
def project(tmp_path):
    top = tmp_path / "project"
    top.mkdir()
    shutil.copy(CALC.extbinary, top / "prof.afdo")
    run("--format", f"json:{top}/baseline.json", CALC.extbinary, CALC.build("profiled"))
    repository = Repository.create(top, {"calc.c": OLD})
    repository.commit({})
    repository.git("tag", "profiled")
    return repository


def test_the_hook_stops_a_commit_that_displaces_the_profile(clone, project, tmp_path):
    (config,) = yaml_blocks("samplecheck-diff")
    revision = clone.git("rev-parse", "HEAD").decode().strip()
    project.commit(
        {".pre-commit-config.yaml": config.replace("URL", str(clone.top)).replace("REVISION", revision)}
    )
    environment = (
        os.environ | ISOLATED | {"PRE_COMMIT_HOME": str(tmp_path / "home"), "SAMPLECHECK_COMPILE": "never"}
    )

    def call(*command):
        return subprocess.run(command, cwd=project.top, env=environment, capture_output=True, text=True)

    assert call(sys.executable, "-m", "pre_commit", "install").returncode == 0
    project.write({"calc.c": "/* A licence. */\n" + OLD})
    passed = call("git", "commit", "-am", "Add a licence")
    assert passed.returncode == 0 and "Passed" in passed.stderr, passed.stderr
    project.write({"calc.c": NEW})
    stopped = call("git", "commit", "-am", "Use residues")
    assert stopped.returncode == 1 and "parse_product" in stopped.stderr, stopped.stderr


def test_the_action_installs_and_runs_both_commands(clone, project, tmp_path):
    action = yaml.safe_load((clone.top / ACTION / "action.yml").read_text())
    summary = tmp_path / "summary.md"
    runner = {
        "RUNNER_TEMP": tmp_path,
        "GITHUB_ACTION_PATH": clone.top / ACTION,
        "GITHUB_STEP_SUMMARY": summary,
    }

    def perform(**inputs):
        """As a runner does, but with this Python in place of the step that sets one up."""
        values = {f"inputs.{name}": inputs.get(name.replace("-", "_"), "") for name in action["inputs"]}
        values |= {
            "steps.python.outputs.python-path": sys.executable,
            "github.event.pull_request.base.sha": "old",
        }
        for step in action["runs"]["steps"][1:]:
            assert "${{" not in step["run"]
            variables = {name: values[value.strip("${} ")] for name, value in step["env"].items()}
            environment = os.environ | {name: str(value) for name, value in (runner | variables).items()}
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(command, cwd=project.top, env=environment, capture_output=True, text=True)
            if done.returncode:
                break
        return done

    project.write({"calc.c": NEW})
    done = perform(profile="prof.afdo", baseline="baseline.json", max_drop="2")
    assert done.returncode == 1 and "::warning file=calc.c,line=83," in done.stdout, done.stderr
    assert "prediction" in summary.read_text()
    odd = "-a $(touch ran) b"
    shutil.copy(CALC.build("edited"), project.top / odd)
    assert perform(profile="prof.afdo", targets=f"{odd}\n", since="old", min_coverage="80").returncode == 1
    assert (
        perform(profile="prof.afdo", targets=odd, min_coverage="80", arguments="--exit-zero\n").returncode
        == 0
    )
    assert not (project.top / "ran").exists()


@pytest.mark.skipif(not ACTIONLINT, reason="actionlint is not installed, and ACTIONLINT does not name it")
def test_actionlint_accepts_the_workflows(clone):
    def lint(text):
        (clone.top / ".github/workflows").mkdir(exist_ok=True)
        (clone.top / ".github/workflows/profile.yml").write_text(text)
        return subprocess.run([ACTIONLINT], cwd=clone.top, capture_output=True, text=True)

    workflows = yaml_blocks("runs-on")
    assert workflows
    for workflow in workflows:
        # It knows the inputs of an action only if that is in the repository.
        local = workflow.replace(f"OWNER/samplecheck/{ACTION}@REVISION", f"./{ACTION}")
        assert local != workflow
        for text in (workflow, local):
            assert (done := lint(text)).returncode == 0, done.stdout
        assert "is not defined in action" in lint(local.replace(" profile: prof", " profil: prof")).stdout
