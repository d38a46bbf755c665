from alchemy_core import Problem, task


@task
def running_total(rng, *, count: int = 3):
    """Add the digits one at a time, modulo 10."""
    digits = [rng.randrange(10) for _ in range(count)]
    totals = [str(sum(digits[: n + 1]) % 10) for n in range(count)]
    return Problem(" ".join(map(str, digits)), steps=totals[:-1], answer=totals[-1], tags={"first": digits[0]})
