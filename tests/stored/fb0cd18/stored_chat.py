# Written by `alchemy export lm-eval`. It reads answers as chat models write them, and needs Alchemy.
from alchemy_core import is_right

FORMS = [{'alphabet': ('A', 'B', 'C', 'D', 'E', 'F', 'G', 'H', 'I', 'J', 'K', 'L', 'M', 'N', 'O', 'P', 'Q', 'R', 'S', 'T', 'U', 'V', 'W', 'X', 'Y', 'Z'), 'join': ' ', 'output': '{reasoning} <answer> {answer}', 'direct_output': '{answer}', 'repeats_marker': False}]


def process_results(doc, results):
    return {"accuracy": float(is_right(results[0], doc.get("truth") or doc["output"], FORMS))}
