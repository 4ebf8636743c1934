"""Training steps of icefall's zipformer AsrModel. As a program, it saves those that the real k2 gives.

k2's wheels on PyPI need an older PyTorch than librnnt does, so the two run in different environments.
"""

import functools
import importlib.util
import os
import random
import sys
import types
from pathlib import Path
from unittest import mock

import torch

# Keywords of the recipe's forward, then those that other recipes add to the smoothed and the pruned loss.
CASES = {
    "defaults": ({}, {}, {}),
    "librispeech": ({"prune_range": 3, "lm_scale": 0.25}, {}, {}),
    "am_scale": ({"prune_range": 2, "lm_scale": 0.25, "am_scale": 0.1}, {}, {}),
    "delay_penalty": ({"prune_range": 3}, {"delay_penalty": 0.05}, {"delay_penalty": 0.05}),
    "modified": ({"prune_range": 3}, {"rnnt_type": "modified"}, {"rnnt_type": "modified"}),
    "constrained": ({"prune_range": 3}, {"rnnt_type": "constrained"}, {"rnnt_type": "constrained"}),
    "hat": ({"prune_range": 3, "lm_scale": 0.25}, {}, {"use_hat_loss": True}),
    "hat, modified": (
        {"prune_range": 3},
        {"rnnt_type": "modified"},
        {"rnnt_type": "modified", "use_hat_loss": True, "delay_penalty": 0.05},
    ),
}
TRANSCRIPTS = [[1, 2, 3, 4, 5, 1], [2, 2, 6], [5, 4, 3, 1]]
UNUSED_BY_THE_MODEL = (
    "kaldialign lhotse lhotse.dataset lhotse.dataset.signal_transforms pypinyin "
    "pypinyin.contrib.tone_convert sentencepiece torch.utils.tensorboard icefall.checkpoint"
)


def import_recipe():
    checkout = Path(os.environ["ICEFALL"])
    sys.path.insert(0, str(checkout / "egs/librispeech/ASR/zipformer"))
    sys.modules.update({name: mock.MagicMock() for name in UNUSED_BY_THE_MODEL.split()})
    # The package's own __init__ imports all of icefall.
    sys.modules["icefall"] = types.ModuleType("icefall")
    sys.modules["icefall"].__path__ = [str(checkout / "icefall")]
    return map(importlib.import_module, ("model", "decoder", "joiner", "encoder_interface"))


def step(k2, case, weights=None):
    """With `k2` as what model.py imports under that name."""
    recipe, decoder, joiner, interface = import_recipe()

    class Unchanged(interface.EncoderInterface):
        def forward(self, x, lengths, mask=None):
            return x, lengths

    torch.manual_seed(0)
    random.seed(0)  # The decoder's balancers draw whether to alter the gradient.
    parts = Unchanged(), Unchanged(), decoder.Decoder(7, 8, 0, 2), joiner.Joiner(6, 8, 13, 7)
    model = recipe.AsrModel(*parts, encoder_dim=6, decoder_dim=8, vocab_size=7)
    model.features = torch.nn.Parameter(8 * torch.randn(3, 12, 6))
    model.load_state_dict(weights or model.state_dict())

    options, of_smoothed, of_pruned = CASES[case]
    bound = {
        "rnnt_loss_smoothed": functools.partial(k2.rnnt_loss_smoothed, **of_smoothed),
        "rnnt_loss_pruned": functools.partial(k2.rnnt_loss_pruned, **of_pruned),
    }
    with mock.patch.object(recipe, "k2", k2), mock.patch.multiple(k2, **bound):
        labels = sys.modules["k2"].RaggedTensor(TRANSCRIPTS)
        simple, pruned, *_ = model(model.features, torch.tensor([12, 7, 10]), labels, **options)
    (0.5 * simple + pruned).backward()
    gradients = {name: weight.grad for name, weight in model.named_parameters()}
    return dict(model.state_dict()), torch.stack([simple, pruned]).detach(), gradients


def newest_losses():
    """The wheel has no use_hat_loss, so a checkout's losses run on the wheel's compiled recursion."""
    path = Path(os.environ["K2"]) / "k2/python/k2/rnnt_loss.py"
    spec = importlib.util.spec_from_file_location("k2.newest_losses", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


if __name__ == "__main__":
    import k2

    torch.save({case: step(newest_losses() if "hat" in case else k2, case) for case in CASES}, sys.argv[1])
