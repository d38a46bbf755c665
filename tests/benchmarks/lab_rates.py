"""Records/s of training and prediction, by the lab or by the original's set-up. Imports are not timed."""

import json
import sys
import tempfile
import time
from pathlib import Path

import tokenizers
import torch
import transformers

import alchemy_core
from alchemy_core import lab
from alchemy_core.lab.models.backends import warm_up
from alchemy_core.lab.settings.model_settings import ModelSettings

STEPS, BATCH, PREDICTED = 300, 64, 8192
SPEC = "experiments/quickstart"
TEST_SIZE = {"splits.test_id.size": PREDICTED}
SETTINGS = {"training.steps": STEPS, "training.batch_size": BATCH, **TEST_SIZE}


def ours(folder):
    lab.train(SPEC, output=folder / "model", overrides=SETTINGS)
    yield
    lab.predict(folder / "model", SPEC, split="test_id", output=folder / "p.jsonl", overrides=TEST_SIZE)
    yield


def original(folder):
    texts = [f"{row['input']} {row['output']}<eos>" for row in alchemy_core.load(SPEC, "train")[: STEPS * BATCH]]
    bpe = tokenizers.ByteLevelBPETokenizer()
    bpe.train_from_iterator(
        [text.removesuffix("<eos>") for text in texts], special_tokens=["<pad>", "<eos>"], show_progress=False
    )
    backend = tokenizers.Tokenizer.from_str(bpe.to_str())
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>", eos_token="<eos>")
    sizes = {"n_layer": 4, "n_embd": 32, "n_head": 4, "n_positions": 256, "vocab_size": len(tokenizer)}
    model = transformers.GPT2LMHeadModel(
        transformers.GPT2Config(**sizes, bos_token_id=1, eos_token_id=1, pad_token_id=0)
    )
    arguments = transformers.TrainingArguments(
        folder,
        max_steps=STEPS,
        per_device_train_batch_size=BATCH,
        learning_rate=3e-3,
        lr_scheduler_type="cosine",
        report_to="none",
        save_strategy="no",
        disable_tqdm=True,
    )
    collator = transformers.DataCollatorForLanguageModeling(tokenizer, mlm=False)
    rows = [{"input_ids": ids} for ids in tokenizer(texts)["input_ids"]]
    transformers.Trainer(model, arguments, data_collator=collator, train_dataset=rows).train()
    yield
    prompts = [row["input"] for row in alchemy_core.load(SPEC, "test_id", overrides=SETTINGS)]
    model.eval()
    with torch.inference_mode():
        for start in range(0, PREDICTED, 1024):
            batch = tokenizer(prompts[start : start + 1024], return_tensors="pt").to(model.device)
            tokenizer.batch_decode(model.generate(**batch, max_length=256, use_cache=True), skip_special_tokens=True)
    yield


if __name__ == "__main__":
    transformers.GPT2LMHeadModel, transformers.Trainer  # noqa: B018  (these are imported on first use)
    warm_up(ModelSettings.read({}))
    with tempfile.TemporaryDirectory() as name:
        stages, rates = globals()[sys.argv[1]](Path(name)), []
        for count in (STEPS * BATCH, PREDICTED):
            began = time.perf_counter()
            next(stages)
            rates.append(count / (time.perf_counter() - began))
    print(json.dumps(rates))
