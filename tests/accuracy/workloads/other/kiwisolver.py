from kiwisolver import Variable

variables = [Variable(f"x{i}") for i in range(200)]
for factor in range(1, 50):
    total = sum(factor * variable for variable in variables)
    assert (-total / 2).value() == 0 and repr(total)
