from kiwisolver import Solver, Variable

solver, width = Solver(), Variable("width")
solver.addEditVariable(width, "strong")
for _ in range(5):
    edges = [Variable(f"edge{i}") for i in range(12)]
    solver.addConstraint(edges[0] == 0)
    solver.addConstraint(edges[-1] <= width)
    for i in range(1, len(edges)):
        solver.addConstraint(edges[i] - edges[i - 1] >= 10)
        solver.addConstraint((edges[i] - edges[i - 1] == width / 11) | "weak")
