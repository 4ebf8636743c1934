"""Train a small transducer with a CTC head, decode held-out speech, and draw an alignment.

With Debian's asterisk-core-sounds-en-wav and asterisk-core-sounds-en:

    python train.py /usr/share/asterisk/sounds/en_US_f_Allison \\
        --transcripts /usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz

With `--pieces 500` there are enough classes for the joiner's bound: as the model learns, fewer rows are
computed in full. Add `--every-row` to compare with a run that uses no bound.

Replace `python` by `torchrun --standalone --nproc-per-node 2` to train in two processes.
Needs torch, tqdm, jiwer and matplotlib.
"""

import argparse
import io
import os
import random
import sys
from pathlib import Path

import jiwer
import torch
from matplotlib.figure import Figure
from meter import JoinerMeter
from pieces import Pieces
from recordings import ALPHABET, BANDS, Recording, load
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

import librnnt
import librnnt.torch

WIDTH, BATCH = 128, 8
DEBIAN_TRANSCRIPTS = Path("/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz")


class Model(nn.Module):
    def __init__(self, classes: int, occupancy_floor: float, every_row: bool) -> None:
        super().__init__()
        self.subsample = nn.Conv1d(BANDS, WIDTH, 5, stride=2, padding=2)
        self.layers = nn.ModuleList(
            nn.Conv1d(WIDTH, WIDTH, 5, padding="same", dilation=d) for d in (1, 2, 4, 1)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(5))
        self.dropout = nn.Dropout(0.1)
        self.ctc_head = nn.Linear(WIDTH, classes)
        # The predictor sees only the last two labels.
        self.last, self.before_last = nn.Embedding(classes, WIDTH), nn.Embedding(classes, WIDTH)
        self.joiner = librnnt.torch.JointRNNTLoss(
            WIDTH,
            classes,
            reduction="sum",
            occupancy_floor=occupancy_floor,
            every_row=every_row,
            return_full_rows=True,
        )

    def encode(self, features: Tensor) -> Tensor:
        hidden: Tensor = self.subsample(features.mT).mT
        for norm, layer in zip(self.norms, self.layers, strict=False):
            hidden = hidden + self.dropout(layer(norm(hidden).mT).mT.relu())
        encoded: Tensor = self.norms[-1](hidden)
        return encoded

    def predict(self, labels: Tensor) -> Tensor:
        history = nn.functional.pad(labels, (2, 0))
        hidden: Tensor = (self.last(history[:, 1:]) + self.before_last(history[:, :-1])) / 4
        return hidden

    def forward(self, features: Tensor, labels: Tensor, frames: Tensor, counts: Tensor) -> Tensor:
        encoded = self.encode(features)
        rnnt, _ = self.joiner(encoded, self.predict(labels), labels, frames, counts)
        logits = self.ctc_head(encoded).transpose(0, 1)
        ctc = librnnt.torch.ctc_loss(
            logits, labels, frames, counts, 0, "sum", zero_infinity=True, fused_log_softmax=True
        )
        loss: Tensor = (rnnt + ctc) / counts.sum()
        return loss

    def greedy_search(self, encoded: Tensor) -> list[int]:
        tokens = [0, 0]
        for frame in encoded:
            for _ in range(4):
                context = self.predict(torch.tensor([tokens[-2:]], device=frame.device))[0, -1]
                if not (token := int(self.joiner.logits(frame, context).argmax())):
                    break
                tokens.append(token)
        return tokens[2:]


def collate(recordings: list[Recording], pieces: Pieces, device: torch.device) -> list[Tensor]:
    labels = [torch.tensor(pieces.encode(item.text)) for item in recordings]
    lengths = [(len(item.features) + 1) // 2 for item in recordings], [len(row) for row in labels]
    padded = pad_sequence([item.features for item in recordings], True), pad_sequence(labels, True)
    return [tensor.to(device) for tensor in (*padded, *map(torch.tensor, lengths))]


def train(
    model: nn.Module, meter: JoinerMeter, batches: list[list[Tensor]], epochs: int, rank: int, processes: int
) -> float:
    """Returns the last epoch's mean loss."""
    steps = -(-len(batches) // processes)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, max(10, epochs * steps))
    total = 0.0
    for epoch in tqdm(range(1, epochs + 1), unit="epoch", disable=rank > 0):
        random.shuffle(batches)
        total = 0.0
        for step in range(steps):
            loss = model(*batches[(step * processes + rank) % len(batches)])
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            schedule.step()
            total += loss.item()
        if rank == 0:
            tqdm.write(f"epoch {epoch}: loss {total / steps:.4f}, {meter.report()}")
    return total / steps


@torch.no_grad()
def evaluate(
    model: Model, held_out: list[Recording], pieces: Pieces, device: torch.device, picture: Path
) -> None:
    features, labels, frames, counts = collate(held_out, pieces, device)
    encoded = model.eval().encode(features)
    log_probs = model.ctc_head(encoded).log_softmax(-1).cpu().numpy()
    decoded = {
        "transducer": [
            model.greedy_search(rows[:length]) for rows, length in zip(encoded, frames, strict=True)
        ],
        "CTC": [best.tokens for (best,) in librnnt.ctc_beam_search(log_probs, frames.cpu())],
    }
    for name, tokens in decoded.items():
        texts = [pieces.decode(row) for row in tokens]
        rate = jiwer.cer([item.text for item in held_out], texts)
        print(f"{name}: character error rate {rate:.1%}; {held_out[0].text!r} came out as {texts[0]!r}")

    spans = librnnt.ctc_align(log_probs, labels.cpu(), frames.cpu(), counts.cpu()).spans[0]
    axes = (figure := Figure(figsize=(12, 3), layout="tight")).subplots()
    axes.imshow(held_out[0].features.T, origin="lower", aspect="auto")
    for token, (begin, end) in zip(pieces.encode(held_out[0].text), spans, strict=False):
        axes.axvspan(2 * begin, 2 * end, color="white", alpha=0.25)
        axes.text(begin + end, BANDS, pieces.names[token], ha="center")
    axes.set(xlabel="time (10 ms)", ylabel="mel band")
    figure.savefig(picture)
    print(f"alignment drawn in {picture}")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Windows would redirect it in a code page.
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "folder", type=Path, help="WAV files, each with a .txt beside it or a line in --transcripts"
    )
    debian = DEBIAN_TRANSCRIPTS if DEBIAN_TRANSCRIPTS.exists() else None
    parser.add_argument("--transcripts", type=Path, default=debian, help="a file of `name: text` lines")
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--occupancy-floor", type=float, default=0, help="0 for the default, -1 for none")
    parser.add_argument(
        "--pieces",
        type=int,
        default=len(ALPHABET),
        help="learn word pieces, up to this many classes; characters by default",
    )
    parser.add_argument("--every-row", action="store_true", help="the joiner uses no bounds")
    parser.add_argument("--picture", type=Path, default=Path("alignment.png"))
    arguments = parser.parse_args()
    try:
        recordings = load(arguments.folder, arguments.transcripts)
    except (OSError, ValueError) as error:
        sys.exit(str(error))

    rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu")
    random.seed(arguments.seed)
    torch.manual_seed(arguments.seed)
    held_out = sorted(recordings[::12], key=lambda item: -len(item.text))
    rest = sorted((item for i, item in enumerate(recordings) if i % 12), key=lambda item: len(item.features))
    pieces = Pieces((item.text for item in rest), arguments.pieces)
    batches = [collate(rest[first : first + BATCH], pieces, device) for first in range(0, len(rest), BATCH)]

    model = Model(len(pieces.names), arguments.occupancy_floor, arguments.every_row).to(device)
    if processes > 1:
        torch.distributed.init_process_group()
    shared = nn.parallel.DistributedDataParallel(model) if processes > 1 else model
    loss = train(shared, JoinerMeter(model.joiner), batches, arguments.epochs, rank, processes)
    if processes > 1:
        torch.distributed.destroy_process_group()
    if rank == 0:
        print(f"training loss {loss:.4f} a label")
        evaluate(model, held_out, pieces, device, arguments.picture)


if __name__ == "__main__":
    main()
