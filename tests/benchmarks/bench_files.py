"""Reading record files, and auditing."""

from pathlib import Path

from measure import ALCHEMY, FOUR, against_command, against_loop, row, timed, with_earlier


def validation():
    timed(f"{ALCHEMY} generate --rules F1 F1 F1 --output F1F1F1.jsonl && rm .F1F1F1.jsonl.manifest")
    timed("sort -r F1F1F1.jsonl > reversed.jsonl")
    for title, arguments, target in (
        ("validating F1F1F1", "F1F1F1.jsonl", 40),
        ("the same with `--spec`", "F1F1F1.jsonl --spec F1F1F1", 40),
        ("the same in another order, so parsed", "reversed.jsonl", None),
    ):
        against_loop(title, f"{ALCHEMY} validate {arguments}", FOUR, "schema_loop 20000 F1F1F1.jsonl", target)
    for length in (4, 5):
        timed(f"{ALCHEMY} run F1F2 --set elements.length={length} --output {length}.jsonl")
    against_command(
        "validating at length 5, against length 4",
        *(f"{ALCHEMY} validate {n}.jsonl" for n in (5, 4)),
        "memory the same",
    )
    Path("5.jsonl").unlink()


def noise():
    timed(f"{ALCHEMY} run F1F2")
    command = f"{ALCHEMY} noise --inputs data/F1F2.jsonl --output noisy.jsonl --mode hybrid --p 0.1"
    against_loop("`noise` on F1F2", command, FOUR, "noise_loop 150000 data/F1F2.jsonl", 5)


def audit():
    for name in ("transformations", "depth"):
        (seconds, peak), earlier = with_earlier(lambda name=name: timed(f"{ALCHEMY} audit shifts/{name}"))
        row(f"auditing shifts/{name}", f"{seconds:.2f} s, {peak:.0f} MB", "", "", "seconds", earlier=earlier)


SECTIONS = [validation, noise, audit]
