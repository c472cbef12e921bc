"""What is too large to weigh is left out, and the report says so."""

import pytest
from support.cfgs import ladder, make_cfg
from support.command import run
from support.fixtures import CALC
from support.schemas import valid_report

import samplecheck
from samplecheck.analysis.weights import harm
from samplecheck.analysis.weights.blocks import Method, weigh_samples
from samplecheck.analysis.weights.budget import Budget, TooLarge
from samplecheck.analysis.weights.counts import Sample
from samplecheck.results.explain import Inference

EDITED = CALC.profile, CALC.build("edited")


def test_a_shared_budget_runs_out_and_a_refusal_costs_nothing():
    budget, cfg = Budget(size=70, steps=100), make_cfg(*ladder(10))
    budget.take_graph(cfg)
    budget.take_graph(cfg)
    budget.take_network(8, 10)
    with pytest.raises(TooLarge, match="11 blocks and 20 edges"):
        budget.take_graph(cfg)
    with pytest.raises(TooLarge):
        budget.take_network(3, 7)
    assert (budget.size, budget.steps) == (8, 20)


def test_a_budget_for_each_never_runs_out():
    budget = Budget.for_each()
    budget.take_network(1, budget.steps)
    budget.take_graph(make_cfg(()))
    assert budget == Budget.for_each()


@pytest.mark.parametrize("inference", ["flow", "propagate"])
def test_either_inference_counts_its_steps(inference):
    cfg, method = make_cfg(*ladder(100)), Method(Inference(inference), budget=Budget(steps=10_000))
    with pytest.raises(TooLarge, match="its branches exceed"):
        weigh_samples(cfg, [[Sample(5, block)] for block in range(len(cfg.blocks))], 0, method)


def size_of(name):
    (function,) = samplecheck.explain(*EDITED, name).functions
    return len(function.blocks) + len(function.edges)


@pytest.mark.parametrize("measured", [0, 1, 2])
def test_harm_goes_to_the_worst_functions_and_the_others_are_named(measured, monkeypatch):
    whole = run("--format=json", *EDITED).json
    harmed = [function for function in whole["functions"] if function["harm"]]
    names = [function["name"] for function in harmed]
    size = 2 * sum(map(size_of, names[:measured]))
    monkeypatch.setattr(harm, "Method", lambda: Method(budget=Budget(size)))

    report = valid_report(run("--format=json", *EDITED).out)
    assert [function for function in report["functions"] if function["harm"]] == harmed[:measured]
    assert report["summary"] == whole["summary"]
    named = [
        name for d in report["diagnostics"] if d["code"] == "harm-not-measured" for name in d["functions"]
    ]
    assert named == names[measured:]
    assert ("harm is not measured" in run(*EDITED, merged=True).out) == bool(named)


def test_a_body_is_paid_for_once_however_many_functions_are_shown_in_it(monkeypatch):
    paid = []
    monkeypatch.setattr(Budget, "take_graph", lambda self, cfg: paid.append(cfg))
    monkeypatch.setattr(Budget, "for_each", Budget)
    host, inlined = samplecheck.explain(
        CALC.profile, CALC.build("release"), ["parse_product", "apply"]
    ).functions
    assert inlined.host == host.name and inlined.blocks and len(paid) == 1
