"""A user's own classes and files, which the stored decoders name."""

import shutil

import numpy as np


class FondOfO:
    """A librnnt.LanguageModel."""

    def start(self):
        return 0

    def advance(self, state, token):
        return token, -0.125 if token == 4 else -1.0


class LastToken:
    """A librnnt.Predictor."""

    state_size = 0

    def advance(self, tokens, states):
        return np.cos(tokens[:, None] + np.arange(4)).astype(np.float32), states


def write_transducers(folder):
    """A joiner that follows its encoder, with an embedding as its predictor and with none."""
    from safetensors.numpy import save_file

    joiner = {
        "predictor_projection.weight": np.sin(np.arange(24, dtype=np.float32)).reshape(6, 4) / 8,
        "output.weight": 4 * np.eye(6, dtype=np.float32),
    }
    embedding = {"embedding": np.cos(np.arange(24, dtype=np.float32)).reshape(6, 4)}
    durations = np.concatenate([joiner["output.weight"], np.float32([[0] * 6, [-1] * 6])])
    save_file(joiner, folder / "joiner.safetensors")
    save_file(joiner | embedding, folder / "rnnt.safetensors")
    save_file(joiner | embedding | {"output.weight": durations}, folder / "tdt.safetensors")


def copy_ngram_models(data, folder):
    shutil.copy(data / "cats.arpa", folder)
    shutil.copy(data / "ngrams" / "trie.bin", folder)
