"""Carrying out a run in a folder, which ends as a plain `transformers` checkpoint."""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

from alchemy_core.errors import AlchemyError
from alchemy_core.files.atomic import write_text
from alchemy_core.files.records import sample
from alchemy_core.lab.batches import Batcher
from alchemy_core.lab.loop import fit, new_accelerator
from alchemy_core.lab.runs import FORMAT, RECORD, Run, read_record
from alchemy_core.models import stock as models
from alchemy_core.parallel import Progress, no_progress


def train_run(run: Run, folder: Path, parent: Path | None = None, progress: Progress = no_progress) -> dict[str, Any]:
    """Train, resume, or find the run finished. Returns its record. `parent` is the folder of `run.parent`."""
    accelerator = new_accelerator()
    record = read_record(folder)
    if record and record["key"] != run.key and (record["finished"] or (folder / "resume.pt").exists()):
        changed = ", ".join(name for name, value in run.identity.items() if record.get(name) != value)
        raise AlchemyError(
            f"{folder} holds another run (it differs in {changed}); remove it, or choose another --output"
        )
    if record and record["finished"]:
        return record
    if not record and folder.exists() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise AlchemyError(f"{folder} holds other files; choose another --output")
    sample(run.records, 1)  # refuses a split that is too large to shuffle

    began = time.monotonic()
    torch.manual_seed(run.seed)
    if start := parent or run.model["pretrained"]:
        model, tokenizer = models.load_model(start)
    else:
        tokenizer = models.new_tokenizer(run.model["tokenizer"], run.symbols, run.records)
        model = models.new_model(run.model, tokenizer)
    models.freeze_absent_positions(model)
    context = models.context_of(model)
    data = Batcher(run.records, tokenizer, context, run.training)
    validation = Batcher(run.validation, tokenizer, context, run.training) if run.validation else None
    record = {"version": FORMAT, "key": run.key, "finished": False, **run.identity}
    accelerator.wait_for_everyone()
    if accelerator.is_main_process:
        write_text(folder / RECORD, json.dumps(record, indent=1))

    history = fit(accelerator, model, data, validation, run.seed, folder / "resume.pt", progress)

    device = torch.cuda.get_device_name() if accelerator.device.type == "cuda" else "cpu"
    record |= {
        **{"finished": True, "architecture": model.config.model_type, "parameters": model.num_parameters()},
        **{"device": device, "precision": "bf16" if accelerator.mixed_precision == "bf16" else "fp32"},
        **{"processes": accelerator.num_processes, "seconds": round(time.monotonic() - began, 1), "history": history},
    }
    if accelerator.is_main_process:
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as aside:
            model.save_pretrained(aside)
            tokenizer.save_pretrained(aside)
            # Nothing loads without config.json, so it comes last.
            for file in sorted(Path(aside).iterdir(), key=lambda file: file.name == "config.json"):
                file.replace(folder / file.name)
        write_text(folder / RECORD, json.dumps(record, indent=1))
        (folder / "resume.pt").unlink(missing_ok=True)
    accelerator.wait_for_everyone()
    return record
