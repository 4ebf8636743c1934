"""Fine-tune Parakeet TDT on a folder of recordings, and score held-out ones before and after.

This is an ordinary training loop for transformers. Its one line of librnnt is accelerate(model).

On a CPU, leave the encoder as it is. With Debian's asterisk-core-sounds-en-wav and asterisk-core-sounds-en:

    python finetune.py /usr/share/asterisk/sounds/en_US_f_Allison tuned --encoder-layers 0 \\
        --transcripts /usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz

Training the whole model takes 10 GB before its activations. The recordings are kept in memory, at
0.4 GB an hour. The model is a download of 2.5 GB.

Needs torch, transformers, soundfile, soxr, jiwer and tqdm.
"""

import argparse
import csv
import math
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import corpus
import tokenizers
import torch
import transformers
from audio import SAMPLE_RATE
from corpus import Utterance
from tqdm import tqdm
from transformers.models.parakeet.modeling_parakeet import ParakeetEncoderModelOutput

import librnnt.torch

Batch = dict[str, Any]
"""Keywords for the model."""


def spell(processor: Any, text: str) -> list[int]:
    """The processor's labels would teach "press4": digits are added tokens, which lose the space before."""
    whole = processor.tokenizer.backend_tokenizer
    plain = tokenizers.Tokenizer(whole.model)
    plain.normalizer, plain.pre_tokenizer = whole.normalizer, whole.pre_tokenizer
    return list(plain.encode(text).ids)


def make_batch(processor: Any, utterances: list[Utterance]) -> Batch:
    rows = [torch.tensor(spell(processor, item.text)) for item in utterances]
    labels = torch.nn.utils.rnn.pad_sequence(rows, True, processor.tokenizer.pad_token_id)
    return {
        **processor([item.samples for item in utterances], sampling_rate=SAMPLE_RATE),
        "labels": labels,
        "decoder_input_ids": torch.nn.functional.pad(labels, (1, 0), value=processor.blank_token_id),
    }


def make_batches(processor: Any, utterances: list[Utterance], size: int) -> list[Batch]:
    return [
        make_batch(processor, utterances[first : first + size]) for first in range(0, len(utterances), size)
    ]


def on_device(batch: Batch, model: Any) -> Batch:
    return {name: tensor.to(model.device) for name, tensor in batch.items()}


@torch.no_grad()
def transcribe(model: Any, processor: Any, batches: list[Batch]) -> list[str]:
    model.eval()
    texts = []
    for batch in tqdm(batches, "transcribing", unit="batch", leave=False):
        features, mask = (batch[name].to(model.device) for name in ("input_features", "attention_mask"))
        # The search ends with the audio. The limit, a step each 10 ms, only stops one that is stuck.
        output = model.generate(input_features=features, attention_mask=mask, max_new_tokens=mask.shape[1])
        texts += processor.batch_decode(output.sequences, skip_special_tokens=True)
    return texts


def choose_what_learns(model: Any, encoder_layers: int | None) -> None:
    """All that follows the encoder learns, and so do its last `encoder_layers` layers, or else all of it."""
    model.train()
    if encoder_layers is not None:
        model.encoder.requires_grad_(False).eval()
        for layer in list(model.encoder.layers)[::-1][:encoder_layers]:
            layer.requires_grad_(True).train()
    # Small padded batches would spoil the statistics that the model came with.
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm1d):
            module.eval()


def run_in_bfloat16(encoder: Any) -> None:
    """Mixed precision where nearly all the arithmetic is. The weights and the output stay float32."""
    forward = torch.autocast(encoder.device.type, torch.bfloat16)(encoder.forward)

    def mixed(*inputs: Any, **keywords: Any) -> Any:
        output = forward(*inputs, **keywords)
        output.last_hidden_state = output.last_hidden_state.float()
        return output

    encoder.forward = mixed


@torch.no_grad()
def encode(model: Any, batch: Batch) -> Batch:
    """Replaces a batch's features by the encoder's output. A frozen encoder so runs once, not every epoch."""
    batch = on_device(batch, model)
    output = model.encoder(batch.pop("input_features"), batch.pop("attention_mask"))
    batch |= {"encoded": output.last_hidden_state, "attention_mask": output.attention_mask}
    return {name: tensor.cpu() for name, tensor in batch.items()}


def loss_of(model: Any, batch: Batch) -> Any:
    batch = on_device(batch, model)
    if "encoded" in batch:
        batch["encoder_outputs"] = ParakeetEncoderModelOutput(
            pooler_output=model.encoder_projector(batch.pop("encoded")),
            attention_mask=batch.pop("attention_mask"),
        )
    return model(**batch).loss


def train(model: Any, batches: list[Batch], epochs: int, learning_rate: float) -> list[float]:
    """Returns the loss of each step."""
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    print(f"training {sum(parameter.numel() for parameter in parameters):,} parameters on {model.device}")
    steps = epochs * len(batches)
    optimizer = torch.optim.AdamW(parameters, learning_rate, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    losses = []
    with tqdm(total=steps, desc="training", unit="step") as progress:
        for epoch in range(1, epochs + 1):
            for batch in random.sample(batches, len(batches)):
                loss = loss_of(model, batch)
                losses.append(loss.item())
                if not math.isfinite(losses[-1]):
                    sys.exit(f"The loss of step {len(losses)} is {losses[-1]}. Try a lower --learning-rate.")
                loss.backward()
                torch.nn.utils.clip_grad_norm_(parameters, 1)
                optimizer.step()
                optimizer.zero_grad()
                schedule.step()
                progress.set_postfix(loss=losses[-1], refresh=False)
                progress.update()
            progress.write(f"epoch {epoch}: loss {sum(losses[-len(batches) :]) / len(batches):.4f}")
    return losses


def write_table(path: Path, columns: dict[str, list[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, "excel-tab").writerows([list(columns), *zip(*columns.values(), strict=True)])


def above(limit: float, kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not limit < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"must be a finite number above {limit}")
        return kind(text)

    return number


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path, help="audio files, each with a .txt beside it or a line in --transcripts")
    add("output", type=Path, help="a new folder for the model, its losses and its held-out transcripts")
    add("--transcripts", type=Path, help="a file of `name: text` lines")
    add("--model", default="nvidia/parakeet-tdt-0.6b-v3", help="a name or a folder (%(default)s)")
    add("--encoder-layers", type=above(-1, int), help="train only this many of the encoder's last layers")
    add("--epochs", type=above(0, int), default=5, help="(%(default)s)")
    add("--batch-size", type=above(0, int), default=16, help="(%(default)s)")
    add("--learning-rate", type=above(0, float), help="(1e-5, or 3e-4 with --encoder-layers 0)")
    add("--held-out", type=above(0, float), default=0.2, help="the share to score on (%(default)s)")
    add("--longest", type=above(0, float), default=20, help="skip recordings of more seconds (%(default)s)")
    add("--bfloat16", action="store_true", help="for the encoder: faster, if the processor has that type")
    add("--unswitched", action="store_true", help="keep transformers' own joiner and loss, to compare")
    add("--seed", type=int, default=0, help="for dropout and the order of batches")
    return parser.parse_args()


def finetune(arguments: argparse.Namespace) -> None:
    output = arguments.output
    if output.exists() and any(output.iterdir()):
        raise ValueError(f"{output} is not empty. Name a new folder for the result.")
    if (kind := transformers.AutoConfig.from_pretrained(arguments.model).model_type) != "parakeet_tdt":
        raise ValueError(f"{arguments.model} is a {kind} model, not Parakeet TDT")
    processor = transformers.ParakeetProcessor.from_pretrained(arguments.model)

    def can_spell(text: str) -> bool:
        return processor.tokenizer.unk_token_id not in spell(processor, text)

    utterances = corpus.load(arguments.folder, arguments.transcripts, arguments.longest, can_spell)
    training, held_out = corpus.split(utterances, arguments.held_out)
    output.mkdir(parents=True, exist_ok=True)
    batches, tests = (make_batches(processor, part, arguments.batch_size) for part in (training, held_out))

    model: Any = transformers.ParakeetForTDT.from_pretrained(arguments.model)
    model.to("cuda" if torch.cuda.is_available() else "cpu")
    if arguments.bfloat16:
        run_in_bfloat16(model.encoder)
    if not arguments.unswitched:
        librnnt.torch.accelerate(model)

    before = transcribe(model, processor, tests)
    rate = corpus.word_error_rate(held_out, before)
    print(f"before: word error rate {rate:.1%} on {len(held_out)} held-out recordings")

    choose_what_learns(model, arguments.encoder_layers)
    if is_frozen := arguments.encoder_layers == 0:
        batches = [encode(model, batch) for batch in tqdm(batches, "encoding", unit="batch", leave=False)]
    random.seed(arguments.seed)
    torch.manual_seed(arguments.seed)
    losses = train(model, batches, arguments.epochs, arguments.learning_rate or (3e-4 if is_frozen else 1e-5))
    # An ordinary checkpoint, which loads without librnnt.
    model.save_pretrained(output)
    processor.save_pretrained(output)
    write_table(output / "losses.tsv", {"step": list(range(1, len(losses) + 1)), "loss": losses})

    after = transcribe(model, processor, tests)
    print(f"after: word error rate {corpus.word_error_rate(held_out, after):.1%}")
    names, texts = [item.name for item in held_out], [item.text for item in held_out]
    write_table(output / "held_out.tsv", {"name": names, "text": texts, "before": before, "after": after})
    print(f"saved in {output}")


def main() -> None:
    try:
        finetune(parse_arguments())
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
