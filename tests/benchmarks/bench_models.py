"""Training and prediction."""

from measure import medians, printed, row


def rates(title, ours, theirs, target, note="", digits=1):
    row(title, f"{ours:,.0f}/s{note}", f"{theirs:,.0f}/s", f"{ours / theirs:.{digits}f} times the rate", target)


def added_cost(title, ours, plain, target):
    row(title, f"{ours:,.0f}/s", f"{plain:,.0f}/s", f"{plain / ours - 1:.0%} more time", target)


def tuned_path():
    """One core, against stock `transformers` without dropout and with fused AdamW, and against stock `generate`."""
    for width, tokens, target in ((32, 17, 10), (64, 17, 5), (32, 64, 2)):
        ((*found, share),) = medians(lambda sizes=f"{width} {tokens}": printed("model_rates.py", sizes))
        sizes = f"width {width}, {tokens} tokens"
        rates(
            f"training steps, {sizes}", *found[:2], f"at least {target}", f", {share:.0%} of the matrix-product limit"
        )
        rates(f"greedy decoding, {sizes}", *found[2:], "at least 4" if (width, tokens) == (32, 17) else "")


def variants():
    """The default model, against itself on one thread with learned positions, no convolution and AdamW."""
    for batch, target in ((32, ""), (128, "at least 1.7")):
        ((one, two, rotary, conv, muon),) = medians(lambda size=str(batch): printed("step_rates.py", size))
        rates(f"training steps on two threads, batch {batch}", two, one, target, digits=2)
        rates(f"training steps with rotary positions, batch {batch}", rotary, one, "at least 0.9", digits=2)
        if batch == 32:
            added_cost("a training step with a convolution of 4", conv, one, "at most 10%")
            added_cost("a training step with Muon", muon, one, "at most 20%")


def original_lab():
    """From a spec to a checkpoint and to a file of predictions, against the original's set-up."""
    ours, theirs = medians(*(lambda name=name: printed("lab_rates.py", name) for name in ("ours", "original")))
    for title, rate, baseline in zip(("training", "prediction"), ours, theirs, strict=True):
        rates(title, rate, baseline, "at least 2")


SECTIONS = [tuned_path, variants, original_lab]
