# Written by `alchemy export lm-eval`. It reads answers as chat models write them, and needs Alchemy.
from alchemy_core.scoring.answers import is_right

ALPHABETS = [["A", "B", "C", "D", "E", "F", "G", "H", "I", "J", "K", "L", "M", "N", "O", "P", "Q", "R", "S", "T", "U", "V", "W", "X", "Y", "Z"]]


def process_results(doc, results):
    atoms = set(doc["answer"].split())
    alphabet = next((alphabet for alphabet in ALPHABETS if atoms <= set(alphabet)), None)
    return {"accuracy": float(is_right(results[0], doc["answer"], alphabet))}
