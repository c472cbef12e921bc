"""The pre-commit hook, the GitHub Action and the manual's workflows, with the tools that read them."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml
from support.command import run
from support.fixtures import CALC, ROOT
from support.repository import ISOLATED, Repository

OLD, NEW = ((CALC.source(name) / "calc.c").read_text() for name in ("original", "edited"))
HARMLESS = "/* A licence. */\n" + OLD
COSTLY = OLD.replace("    while (is_digit(*p->at)) {", "\n\n\n    while (is_digit(*p->at)) {")
# Nothing may lead Python back to the checkout, or choose for the build hook.
ENVIRONMENT = ISOLATED | {
    name: value for name, value in os.environ.items() if name not in {"PYTHONPATH", "SAMPLECHECK_COMPILE"}
}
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
    """With a locked profile, on the branch `main`."""
    repository = Repository.create(tmp_path / "project", {"calc.c": OLD})
    repository.git("branch", "-M", "main")
    profile = shutil.copy(CALC.extbinary, repository.top / "prof.afdo")
    assert run("lock", "--source-root", repository.top, profile, CALC.build("profiled")).status == 0
    repository.commit({})
    return repository


@dataclass
class PullRequest:
    """Main has lost a third of the profile since this was opened."""

    origin: Repository
    opened_on: str
    forked_at: str
    head: str
    first_parent: str
    merge: str

    @classmethod
    def open(cls, origin, source, has_merged_main=False):
        """Both branches are longer than the action's first fetch."""

        def idle(name):
            return [origin.commit({name: str(number)}) for number in range(40)][-1]

        opened_on = forked_at = origin.commit({})
        origin.git("checkout", "-qb", "topic")
        origin.commit({"calc.c": source}, "The author's edit")
        origin.git("checkout", "-q", "main")
        stale = origin.commit({"calc.c": NEW}, "Main's edit")
        first_parent = idle("main.txt")
        origin.git("checkout", "-q", "topic")
        if has_merged_main:
            origin.git("merge", "-q", "--no-edit", forked_at := stale)
        head = idle("topic.txt")
        origin.git("checkout", "-q", "--detach", "main")
        origin.git("merge", "-q", "--no-edit", "topic")
        merge = origin.git("rev-parse", "HEAD").decode().strip()
        origin.git("update-ref", "refs/pull/1/merge", merge)
        origin.git("checkout", "-q", "main")
        origin.commit({"calc.c": "/* After the event. */\n" + NEW})
        return cls(origin, opened_on, forked_at, head, first_parent, merge)

    @property
    def event(self):
        values = {"base.sha": self.opened_on, "base.ref": "main", "head.sha": self.head}
        return {f"pull_request.{name}": value for name, value in values.items()}

    def checkout(self, commit, depth=1):
        """As the runners do. Depth 0 gives every branch whole."""
        work = Repository(self.origin.top.with_name("workspace") / f"{commit}-{depth}")
        work.top.mkdir(parents=True)
        work.git("init", "-q")
        work.git("remote", "add", "origin", self.origin.top.as_uri())
        wanted = f"--depth={depth}" if depth else "+refs/heads/*:refs/remotes/origin/*"
        work.git("fetch", "-q", "--no-tags", "origin", wanted, f"+{commit}:refs/remotes/pull/1")
        work.git("checkout", "-q", commit)
        return work


def test_the_hook_installs_uncompiled_and_stops_only_a_commit_that_costs(clone, project, tmp_path):
    (config,) = yaml_blocks("samplecheck-diff")
    revision = clone.git("rev-parse", "HEAD").decode().strip()
    project.commit(
        {".pre-commit-config.yaml": config.replace("URL", str(clone.top)).replace("REVISION", revision)}
    )
    environment = ENVIRONMENT | {"PRE_COMMIT_HOME": str(tmp_path / "home")}

    def call(*command):
        return subprocess.run(command, cwd=project.top, env=environment, capture_output=True, text=True)

    assert call(sys.executable, "-m", "pre_commit", "install", "--install-hooks").returncode == 0
    (installed,) = tmp_path.glob("home/*/py_env-*/bin/samplecheck")
    assert "(interpreted)" in call(installed, "--version").stdout

    project.write({"calc.c": NEW, "notes.txt": ""})
    stopped = call("git", "commit", "-am", "Use residues")
    assert stopped.returncode == 1 and "parse_product" in stopped.stderr, stopped.stderr
    project.git("add", "notes.txt")
    unstaged = call("git", "commit", "-m", "Add notes")
    assert unstaged.returncode == 0 and "Passed" in unstaged.stderr, unstaged.stderr
    assert call("env", "SKIP=samplecheck-diff", "git", "commit", "-am", "Use residues").returncode == 0
    project.write({"calc.c": "/* A licence. */\n" + NEW})
    passed = call("git", "commit", "-am", "Add a licence")
    assert passed.returncode == 0 and "Passed" in passed.stderr, passed.stderr


def shell(script, folder, variables):
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    environment = ENVIRONMENT | {name: str(value) for name, value in variables.items()}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


class Runner:
    """Performs the action as GitHub's does, but with this Python in place of the step that sets one up."""

    def __init__(self, folder, temporary):
        self.action = yaml.safe_load((folder / "action.yml").read_text())
        self.summary, self.report = temporary / "summary.md", temporary / "report.json"
        self.command = temporary / "samplecheck/bin/samplecheck"
        self.variables = {
            "RUNNER_TEMP": temporary,
            "GITHUB_ACTION_PATH": folder,
            "GITHUB_STEP_SUMMARY": self.summary,
        }

    def perform(self, workspace, event, inputs):
        assert inputs.keys() <= self.action["inputs"].keys()
        self.report.unlink(missing_ok=True)
        inputs = inputs | {"arguments": f"{inputs.get('arguments', '')}\n--format=json:{self.report}"}
        values = {f"inputs.{name}": value for name, value in inputs.items()}
        values |= {f"github.event.{name}": value for name, value in event.items()}
        values["steps.python.outputs.python-path"] = sys.executable
        for step in self.action["runs"]["steps"][1:]:
            assert "${{" not in step["run"]
            variables = {name: values.get(value.strip("${} "), "") for name, value in step["env"].items()}
            if (done := shell(step["run"], workspace, self.variables | variables)).returncode:
                break
        return done

    @property
    def history(self):
        return json.loads(self.report.read_text())["history"]


def inputs_of(job):
    (workflow,) = yaml_blocks("runs-on")
    return yaml.safe_load(workflow)["jobs"][job]["steps"][-1]["with"]


@pytest.fixture(scope="module")
def runner(clone, tmp_path_factory):
    runner = Runner(clone.top / ACTION, tmp_path_factory.mktemp("runner"))
    assert runner.perform(clone.top, {}, {"profile": "absent", "targets": "\n"}).returncode == 2
    return runner


def test_the_action_does_not_compile_for_diff(runner):
    assert "(interpreted)" in subprocess.check_output([runner.command, "--version"], text=True)


@pytest.mark.parametrize("has_merged_main", [False, True])
def test_the_action_does_not_blame_mains_commits_on_a_pull_request(runner, project, has_merged_main):
    request = PullRequest.open(project, HARMLESS, has_merged_main)
    for commit, base in ((request.merge, request.first_parent), (request.head, request.forked_at)):
        for depth in (1, 0):
            work = request.checkout(commit, depth)
            done = runner.perform(work.top, request.event, inputs_of("diff"))
            assert done.returncode == 0, done.stderr
            assert runner.history["since"] == base
            assert depth or not (work.top / ".git/shallow").exists()
            assert work.git("status", "--porcelain") == b""
    older = inputs_of("diff") | {"since": request.opened_on}
    assert runner.perform(request.checkout(request.merge, 99).top, request.event, older).returncode == 1


def test_the_action_names_the_authors_commit(runner, project):
    request = PullRequest.open(project, COSTLY)
    for commit in (request.merge, request.head):
        done = runner.perform(request.checkout(commit).top, request.event, inputs_of("diff"))
        assert done.returncode == 1 and "::warning file=calc.c," in done.stdout, done.stderr
        assert [commit["subject"] for commit in runner.history["commits"]] == ["The author's edit"]
        assert "prediction" in runner.summary.read_text()


def test_the_action_in_a_merge_group_and_on_a_push(runner, project):
    request = PullRequest.open(project, HARMLESS)
    work = request.checkout(request.merge)
    queued = runner.perform(work.top, {"merge_group.base_sha": request.first_parent}, inputs_of("diff"))
    assert (queued.returncode, runner.history["since"]) == (0, request.first_parent)
    pushed = runner.perform(work.top, {}, inputs_of("diff"))
    assert (pushed.returncode, runner.history["since"]) == (1, None)


def test_the_action_needs_no_fetch_where_the_base_is_there(runner, project):
    request = PullRequest.open(project, HARMLESS)
    statuses = {(request.merge, 1): 2, (request.merge, 2): 0, (request.head, 1): 2, (request.head, 0): 0}
    for (commit, depth), status in statuses.items():
        work = request.checkout(commit, depth)
        work.git("remote", "set-url", "origin", work.top / "gone")
        done = runner.perform(work.top, request.event, inputs_of("diff"))
        assert (done.returncode, "fetch-depth: 0" in done.stderr) == (status, status == 2), done.stderr


def test_the_action_finds_a_checkout_below_the_workspace(runner, project):
    request = PullRequest.open(project, HARMLESS)
    top = request.checkout(request.merge).top
    inputs = inputs_of("diff") | {"profile": f"{top.name}/prof.afdo"}
    lost = runner.perform(top.parent, request.event, inputs)
    assert lost.returncode == 2 and "source-root" in lost.stderr
    assert runner.perform(top.parent, request.event, inputs | {"source-root": top.name}).returncode == 0


def test_the_action_gates_a_build_and_takes_its_inputs_as_text(runner, project):
    shutil.copy(CALC.build("release"), project.top / "app")
    assert runner.perform(project.top, {}, inputs_of("gate")).returncode == 0
    assert runner.history["lock"] == "prof.afdo.lock"
    odd = "-a $(touch ran) b"
    project.write({"calc.c": NEW})
    shutil.copy(CALC.build("edited"), project.top / odd)
    inputs = inputs_of("gate") | {"targets": f"{odd}\n"}
    assert runner.perform(project.top, {}, inputs).returncode == 1
    assert runner.perform(project.top, {}, inputs | {"arguments": "--exit-zero\n"}).returncode == 0
    for name in ("profile", "since", "baseline", "source-root", "min-coverage", "max-drop"):
        done = runner.perform(project.top, {}, inputs_of("diff") | {name: f"{odd}\n::notice::"})
        assert done.returncode == 2 and not re.search(r"^\s*::notice", done.stdout + done.stderr, re.M), name
    branch = {"pull_request.base.ref": "$(touch${IFS}ran)"}
    assert runner.perform(project.top, branch, inputs_of("diff")).returncode == 2
    assert not (project.top / "ran").exists()


def test_the_action_with_a_tag_and_a_baseline_in_place_of_a_lock(runner, project):
    base = project.commit({"prof.afdo.lock": None})
    shutil.copy(CALC.build("release"), project.top / "app")
    inputs = inputs_of("gate") | {"since": "old", "arguments": "--format=json:baseline.json"}
    assert runner.perform(project.top, {}, inputs).returncode == 0
    project.commit({"calc.c": NEW})
    event = {"pull_request.base.sha": base, "pull_request.base.ref": "main"}
    done = runner.perform(project.top, event, inputs_of("diff") | {"baseline": "baseline.json"})
    assert done.returncode == 1 and "::warning file=calc.c,line=83," in done.stdout, done.stderr


def gitlab(job, work, runner, **variables):
    (pipeline,) = yaml_blocks("CI_PIPELINE_SOURCE")
    path = f"{runner.command.parent}{os.pathsep}{os.environ['PATH']}"
    return shell("\n".join(yaml.safe_load(pipeline)[job]["script"]), work.top, variables | {"PATH": path})


@pytest.mark.parametrize(("source", "status"), [(HARMLESS, 0), (COSTLY, 1)], ids=["harmless", "costly"])
def test_gitlab_judges_only_the_merge_request(runner, project, source, status):
    request = PullRequest.open(project, source)
    for commit, target in ((request.head, ""), (request.merge, request.first_parent)):
        for depth in (20, 0):
            work = request.checkout(commit, depth)
            bases = {"DIFF_BASE": request.forked_at, "TARGET_BRANCH": target}
            variables = {f"CI_MERGE_REQUEST_{name}_SHA": value for name, value in bases.items()}
            done = gitlab("profile-drift", work, runner, **variables)
            assert done.returncode == status, done.stderr
            assert ("<failure" in (work.top / "samplecheck.xml").read_text()) == bool(status)


@pytest.mark.parametrize(
    ("source", "build", "status"), [(OLD, "release", 0), (NEW, "edited", 1)], ids=["fresh", "stale"]
)
def test_gitlab_gates_the_build(runner, project, source, build, status):
    project.write({"calc.c": source, "Makefile": f"app:\n\tcp '{CALC.build(build)}' app\n"})
    assert gitlab("profile-gate", project, runner).returncode == status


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
