"""A training step of the released Parakeet TDT in transformers, with and without accelerate()."""

import functools
import sys
from pathlib import Path
from typing import Any

import parakeet
import torch
from race import Skip, peak_host_mib, race, require_agreement, seconds_on_host

import librnnt.torch

PROMPTS = Path("/usr/share/asterisk/sounds/en_US_f_Allison")
TRANSCRIPTS = Path("/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz")
BATCH, LONGEST_SECONDS = 8, 8


def training_step(name: str, _device: str, with_encoder: bool) -> None:
    """The step of examples/python/finetune.py. Without the encoder, that of `--encoder-layers 0`."""
    if not (PROMPTS.exists() and TRANSCRIPTS.exists()):
        raise Skip("needs Debian's asterisk-core-sounds-en and asterisk-core-sounds-en-wav")
    # Imported here, so that the benchmarks can be listed without transformers.
    sys.path.append(str(Path(__file__).parents[2] / "examples" / "python"))
    import audio
    import corpus
    import finetune
    import transformers

    processor = transformers.ParakeetProcessor.from_pretrained(parakeet.MODEL)
    utterances = corpus.load(PROMPTS, TRANSCRIPTS, LONGEST_SECONDS, lambda _: True)[-BATCH:]
    batch = finetune.make_batch(processor, utterances)
    model: Any = transformers.ParakeetForTDT.from_pretrained(parakeet.MODEL)
    finetune.choose_what_learns(model, None if with_encoder else 0)
    if not with_encoder:
        batch = finetune.encode(model, batch)
    seconds = sum(len(item.samples) for item in utterances) / audio.SAMPLE_RATE
    print(f"{seconds:.0f} s of speech;", {key: tuple(tensor.shape) for key, tensor in batch.items()})

    # A rate of 0 does all the work, and leaves each turn the same weights.
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(parameters, 0, fused=True)
    for parameter in parameters:
        parameter.grad = torch.zeros_like(parameter)
    optimizer.step()  # allocates the optimizer's state, as an earlier step would have
    optimizer.zero_grad()
    results: dict[str, list[float]] = {}
    notes: dict[str, str] = {}

    def step(contender: str) -> None:
        if contender == "accelerate":
            librnnt.torch.accelerate(model, quiet=True)
        torch.manual_seed(0)  # the same dropout
        loss = finetune.loss_of(model, batch)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(parameters, 1)
        optimizer.step()
        optimizer.zero_grad()
        librnnt.torch.restore(model)
        results[contender] = [loss.item(), norm.item()]
        require_agreement(results, 1e-3)

    def stopwatch(run: Any) -> float:
        """Takes the memory in the same turn, since a turn is long."""
        times = []
        mib = peak_host_mib(lambda: times.append(seconds_on_host(run)))
        (contender,) = run.args
        notes[contender] = "+{:.0f} MiB, loss {:.6f}, gradient norm {:.5f}".format(mib, *results[contender])
        return times[0]

    steps = {contender: functools.partial(step, contender) for contender in ("accelerate", "transformers")}
    race(name, steps, notes, stopwatch=stopwatch)


WORKLOADS = {"finetune": (training_step, True), "finetune-frozen": (training_step, False)}
