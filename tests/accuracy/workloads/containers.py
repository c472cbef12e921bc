import containers

assert containers.run(30_000) > 0
