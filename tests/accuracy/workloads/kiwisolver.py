import random

from kiwisolver import Solver, Variable

rng = random.Random(1)
solver = Solver()
width = Variable("width")
solver.addEditVariable(width, "strong")

optional = []
for _ in range(5):
    edges = [Variable(f"edge{i}") for i in range(12)]
    solver.addConstraint(edges[0] == 0)
    solver.addConstraint(edges[-1] <= width)
    for i in range(1, len(edges)):
        size = edges[i] - edges[i - 1]
        solver.addConstraint(size >= rng.randint(5, 20))
        optional.append((size == width / 11 + rng.randint(-9, 9)) | rng.choice(["weak", "medium"]))
        solver.addConstraint(optional[-1])

for _ in range(100):
    solver.suggestValue(width, rng.randint(230, 1200))
    solver.updateVariables()
    assert edges[-1].value() <= width.value() + 1e-6
    constraint = rng.choice(optional)
    solver.removeConstraint(constraint)
    solver.addConstraint(constraint)
