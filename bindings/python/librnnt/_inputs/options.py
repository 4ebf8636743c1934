"""What the options of every framework share: their types, their lines in help(), and their spellings."""

import enum
import functools
import inspect
import textwrap
from collections.abc import Callable
from typing import Any, Literal, ParamSpec, TypeVar, cast

import numpy as np

Activation = Literal["tanh", "relu", "identity", "sigmoid", "gelu", "leaky_relu"]
Kernels = Literal["best", "baseline", "avx2", "avx512", "avx512bf16"]
Lattice = Literal["regular", "modified", "constrained"]

_HELP = {
    # Any loss
    "input_lengths": "(B,): the frames of each utterance. By default none is padded.",
    "label_lengths": "(B,): the labels of each utterance. By default, all that are given for it.",
    "blank": "The blank's class; a negative one counts from the end.",
    "log_probs": "True if the scores are log-probabilities, to be used as given; False if they are logits.",
    "zero_infinity": "An utterance with no path costs 0, not inf.",
    "clamp": "If positive, clips each element of the logits' gradient to this size, before it is scaled.",
    "kernels": 'The newest instruction set that the CPU may use, such as "avx2".',
    "num_threads": "The most threads to use. 0 usually means one for each core; OMP_NUM_THREADS sets it.",
    "gradients": "False computes the costs alone, which is faster.",
    # Transducers
    "fastemit_lambda": "FastEmit: multiplies the gradient of label arcs by 1 plus this, which teaches the "
    "model to emit sooner. The cost is unchanged.",
    "occupancy_floor": "A cell that paths visit with less than this probability gets no gradient. 0 means "
    "2^-30, or no floor in float64; -1 means no floor.",
    "lattice": 'Which paths there are: "regular"; "modified", with one label or blank a frame; or '
    '"constrained", which is modified with a label also paying the next blank.',
    "delay_penalty": "Favours early labels: a label's log-score falls by this with each frame.",
    "label_windows": "(B, U, 2): the first and last frame at which each label may be emitted.",
    "arc_offsets": "(B, T, U + 1, 2), or (N, 2) with packed logits: added to the log-scores of each cell's "
    "blank and label. -inf closes an arc. Their gradient is minus the posteriors.",
    "return_posteriors": "Ends the result with the posteriors, (B, T, U + 1, 2): the share of the paths that "
    "take each cell's blank and label. They have no gradient.",
    "max_frames": "For packed logits, an upper limit on the input lengths, so that a GPU starts fewer idle "
    "threads. 0 means that none is known.",
    # TDT and multi-blank
    "durations": "TDT's durations, in frames. The last entries of a row are their scores, in this order.",
    "big_blank_durations": "The frames that each big blank advances.",
    "sigma": "Subtracted from the log-score of every arc, which favours long durations.",
    "omega": "The probability that a training batch gets the plain RNN-T loss, without durations.",
    # The joiner
    "activation": 'Applied to encoder + predictor: "tanh", "relu", "sigmoid", "gelu", "leaky_relu" (of slope '
    '0.01) or "identity".',
    "dropout": "The probability that a hidden unit is dropped, after the activation.",
    "seed": "Decides which units dropout drops.",
    "every_row": "Forward computes every row in full. That gives the same cost, and takes longer.",
    "return_full_rows": "Makes the result a tuple with full_rows, (B,): how many rows forward "
    "computed in full.",
    "band_starts": "(B, T): the first cell of each frame's band, from choose_bands. Others have no arcs.",
    "band_width": "The number of cells in each frame's band. PyTorch's `ranges` make it unnecessary.",
    # The smoothed loss
    "lm_only_scale": "The weight, in each arc, of the predictor's score alone.",
    "am_only_scale": "The weight, in each arc, of the encoder's score alone.",
    # Searches and alignment
    "normalize": "True if the scores are logits. It is the opposite of log_probs; give only one of them.",
    "beam_width": "How many hypotheses are kept after each frame.",
    "nbest": "The most texts to return, at most beam_width.",
    "hotwords": "Token sequences to favour, wherever they occur.",
    "hotword_bonus": "Added for each token of a hotword: one value, or one for each hotword.",
    "language_model": "Adds its score to each token; see librnnt.LanguageModel.",
    "max_classes": "If positive, only so many of a frame's best classes make new hypotheses.",
    "class_margin": "If positive, only classes within this of the frame's best make new hypotheses.",
    "score_margin": "If positive, hypotheses this far below the best are dropped.",
    # PyTorch
    "reduction": '"none" gives the cost of each utterance, "sum" their sum and "mean_batch" their mean. '
    '"mean_by_length" divides each cost by its number of labels first. "mean_volume" divides the sum by the '
    'number of labels in the batch. "mean" is "mean_by_length" for CTC, and otherwise "mean_batch".',
    "fused_log_softmax": "True if the scores are logits; False if they are log-probabilities, to be used as "
    "given.",
    "inplace": "Backward writes the gradient over the scores, and can run only once.",
    "ranges": "(B, T, width), from get_rnnt_prune_ranges: only these cells have arcs.",
    "return_kept_cells": "Makes the result (loss, kept_cells), where kept_cells, (B,), says how many cells "
    "backward will visit.",
    "bias": "Whether the output layer has a bias.",
    "device": "Where the output layer is made.",
    "dtype": "The type of the output layer.",
    # k2's names
    "boundary": "(B, 4): 0, 0, the symbols and the frames of each utterance. None means that none is padded.",
    "rnnt_type": 'The lattice: "regular", "modified" or "constrained".',
    "use_hat_loss": "The blank has a sigmoid of its own, and the labels share the rest by a softmax.",
    "return_grad": "Makes the result (loss, (px_grad, py_grad)), the posteriors for get_rnnt_prune_ranges.",
}

_Documented = TypeVar("_Documented", bound=Callable[..., Any])
_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def documented(target: _Documented) -> _Documented:
    """Ends the docstring of a function or class with a line for each of its options.

    An option is a parameter that is keyword-only or has a default. The target is not wrapped, so calls cost
    the same and torch.compile traces them as written.
    """
    lines = [
        textwrap.fill(f"{name}: {_HELP[name]}", 100, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, parameter in inspect.signature(target).parameters.items()
        if parameter.kind is parameter.KEYWORD_ONLY or parameter.default is not parameter.empty
    ]
    target.__doc__ = "\n".join([inspect.cleandoc(target.__doc__ or ""), "", "Options:", *lines])
    return target


class _Default(enum.IntEnum):
    """Equal to False or True, and shown so in a signature, but distinct from any that a caller passes."""

    FALSE = 0
    TRUE = 1

    def __repr__(self) -> str:
        return repr(bool(self))


DEFAULT_FALSE = cast(bool, _Default.FALSE)
DEFAULT_TRUE = cast(bool, _Default.TRUE)


def takes_log_probs(log_probs: bool | None, opposite_name: str, opposite: bool) -> bool:
    """Whether the scores are log-probabilities, from that option or from one that says the opposite.

    The opposite's default is DEFAULT_FALSE or DEFAULT_TRUE, which log_probs overrides without contradiction.
    """
    is_default = opposite is DEFAULT_TRUE or opposite is DEFAULT_FALSE
    if log_probs is None:
        return opposite is DEFAULT_FALSE if is_default else not opposite
    if not isinstance(log_probs, (int, np.bool_)):
        raise TypeError(f"the option log_probs must be True or False, not {type(log_probs).__name__}")
    if not is_default and bool(opposite) == bool(log_probs):
        raise TypeError(f"log_probs={log_probs} contradicts {opposite_name}={opposite}; give only one")
    return bool(log_probs)


def stated_log_probs(log_probs: bool | None, normalize: bool) -> bool | None:
    """takes_log_probs, or None if neither option was given."""
    is_stated = log_probs is not None or normalize is not DEFAULT_FALSE
    return takes_log_probs(log_probs, "normalize", normalize) if is_stated else None


def scores_may_be_named_log_probs(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Lets log_probs=<array> stand for the first parameter, `scores`, which had that name in 1.0."""

    @functools.wraps(function)
    def renaming(*arguments: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        lacks_scores = not arguments and "scores" not in keywords
        if lacks_scores and not isinstance(keywords.get("log_probs", False), bool):
            keywords["scores"] = keywords.pop("log_probs")
        return function(*arguments, **keywords)

    return renaming


def refuse_max_frames(max_frames: int) -> None:
    """Padded logits refuse max_frames, which would have no effect on them."""
    if max_frames:
        raise TypeError("max_frames is an option of packed logits, (N, V), only")
