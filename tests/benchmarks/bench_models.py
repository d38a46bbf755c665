"""Training and prediction."""

from measure import medians, printed, row


def lab():
    ours, theirs = medians(*(lambda name=name: printed("lab_rates.py", name) for name in ("ours", "original")))
    for title, rate, baseline in zip(("training", "prediction"), ours, theirs, strict=True):
        row(title, f"{rate:,.0f}/s", f"{baseline:,.0f}/s", f"{rate / baseline:.1f} times the rate", "at least 2")


SECTIONS = [lab]
