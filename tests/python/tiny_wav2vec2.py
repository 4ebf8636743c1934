"""A wav2vec2 that says whatever a test wants, and the audio that makes it do so."""

import json

import numpy as np
from spoken import TOKENS

STEP = 320


def recording(logits):
    """Samples for which the tiny model gives these logits: a frame's first samples are its own."""
    return np.pad(logits / 16, [(0, 0), (0, STEP - len(TOKENS))]).ravel()


def save_model(folder):
    """A Wav2Vec2ForCTC with one convolution and no attention, whose weights pass the samples on."""
    import torch
    import transformers

    classes = len(TOKENS)
    convolution = {"conv_dim": [classes], "conv_kernel": [STEP], "conv_stride": [STEP]}
    config = transformers.Wav2Vec2Config(
        vocab_size=classes,
        hidden_size=classes,
        num_hidden_layers=0,
        num_conv_pos_embedding_groups=1,
        feat_extract_norm="layer",
        feat_extract_activation="linear",
        **convolution,
    )
    model = transformers.Wav2Vec2ForCTC(config)
    with torch.no_grad():
        model.wav2vec2.feature_extractor.conv_layers[0].conv.weight[:, 0] = torch.eye(classes, STEP)
        model.wav2vec2.feature_projection.projection.weight.copy_(torch.eye(classes))
        model.wav2vec2.feature_projection.projection.bias.zero_()
        model.wav2vec2.encoder.pos_conv_embed.conv.parametrizations.weight.original0.zero_()
        # The layer norms leave a lone peak 5.5 above the rest.
        model.lm_head.weight.copy_(2.5 * torch.eye(classes))
    model.save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(TOKENS)}))
    unused = {"bos_token": None, "eos_token": None, "unk_token": "'"}
    transformers.Wav2Vec2CTCTokenizer(folder / "vocab.json", **unused).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(folder)
    return folder
