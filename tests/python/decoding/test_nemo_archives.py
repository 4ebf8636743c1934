"""TransducerDecoder and Vocabulary on .nemo archives. tests/python/toolkits has those that NeMo saves."""

import io
import pickle
import tarfile
from pathlib import Path

import pytest
import torch
import yaml
from transducers import PIECES, Definition, assert_greedy, named_as, random_frames, random_weights

from librnnt import TransducerDecoder, Vocabulary

FRAMES, DURATIONS = random_frames(40), (0, 1, 2, 4)
WEIGHTS = random_weights(extra_rows=4)
CONFIG = {
    "decoder": {"blank_as_pad": True},
    "joint": {"jointnet": {"activation": "tanh"}, "vocabulary": PIECES},
    "decoding": {"durations": list(DURATIONS), "greedy": {"max_symbols": 2}},
}


def save_archive(path, mode="w", config=None, weights=None):
    tensors = {name: torch.from_numpy(x) for name, x in named_as("nemo", WEIGHTS).items()}
    saved = io.BytesIO()
    torch.save(weights or tensors | {"encoder.weight": torch.ones(3)}, saved)
    files = {
        "./model_config.yaml": config or yaml.dump(CONFIG).encode(),
        "./model_weights.ckpt": saved.getvalue(),
    }
    with tarfile.open(path, mode) as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_the_archive_says_all(mode, tmp_path):
    path = save_archive(tmp_path / "model.nemo", mode)
    decoder = TransducerDecoder(path, Vocabulary.load(path))
    definition = Definition(WEIGHTS, 6, starts_from_zeros=True, durations=DURATIONS)
    assert_greedy(decoder.decode(FRAMES), definition, FRAMES, 2)
    assert pickle.loads(pickle.dumps(decoder)).decode(FRAMES) == decoder.decode(FRAMES)
    assert [*tmp_path.iterdir()] == [path]


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_an_archive_that_is_cut_off(mode, tmp_path):
    path = save_archive(tmp_path / "model.nemo", mode)
    vocabulary, content = Vocabulary.load(path), path.read_bytes().rstrip(b"\0")
    for size in range(0, len(content) - 200, 211):
        path.write_bytes(content[:size])
        with pytest.raises(ValueError, match=r"model\.nemo.* cut off"):
            TransducerDecoder(path, vocabulary)


def test_no_code_of_the_archive_runs(tmp_path):
    trace = tmp_path / "trace"

    class Toucher:
        def __reduce__(self):
            return Path.touch, (trace,)

    vocabulary = Vocabulary(PIECES, blank=6)
    with pytest.raises(ValueError, match="could run code"):
        TransducerDecoder(save_archive(tmp_path / "a.nemo", weights={"x": Toucher()}), vocabulary)
    config = f"x: !!python/object/apply:os.mkdir [{trace}]".encode()
    with pytest.raises(ValueError, match="not plain YAML"):
        TransducerDecoder(save_archive(tmp_path / "b.nemo", config=config), vocabulary)
    assert not trace.exists()
