"""A joiner's loss by way of its logits, for an output layer that cannot be fused."""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor
from torch.fx import Proxy

from ._batches import Labels, Lengths, as_tensor, require_tensor, with_batch_axis
from ._dropout import dropped
from ._errors import InputError
from ._joiner import activate, is_unbatched
from ._torchscript import is_recorded, record, recordable
from ._transducer import with_others
from .pruned import do_rnnt_pruning, rnnt_loss_pruned

Transcripts = tuple[Labels, Lengths, Lengths]

_OF_THE_JOINER = "activation", "dropout", "seed", "every_row", "return_kept_cells", "return_full_rows"


def _without_padding(name: str, rows: Tensor, lengths: Tensor) -> Tensor:
    """Padding may hold NaN, which a gradient of 0 would not keep from the layer's weight."""
    if lengths.numel() != require_tensor(name, rows, 3).shape[0]:
        raise InputError(f"{name} has {rows.shape[0]} utterances, but there are {lengths.numel()} lengths")
    places = torch.arange(rows.shape[1], device=rows.device)
    return rows.where(places[:, None] < lengths.to(rows.device).reshape(-1, 1, 1), 0)


@recordable
def hidden_layer(
    encoder: Tensor,
    predictor: Tensor,
    input_lengths: Lengths,
    label_lengths: Lengths,
    activation: str,
    dropout: float,
    seed: int | None,
    ranges: Tensor | None,
) -> Tensor:
    """The output layer's input for every cell, or for those in `ranges`."""
    if is_recorded(encoder, predictor):
        return cast(Tensor, record(hidden_layer, locals()))
    unbatched = is_unbatched(encoder)
    if unbatched:
        encoder, predictor, ranges = encoder[None], predictor[None], with_batch_axis(ranges)
    encoder = _without_padding("encoder", encoder, as_tensor("input_lengths", input_lengths))
    predictor = _without_padding("predictor", predictor, as_tensor("label_lengths", label_lengths) + 1)
    if ranges is None:
        encoder, predictor = encoder[:, :, None], predictor[:, None]
    else:
        ranges = ranges.to(encoder.device).clamp(max=predictor.shape[1] - 1)
        encoder, predictor = do_rnnt_pruning(encoder, predictor, ranges)
    hidden = dropped(activate(activation, encoder + predictor), dropout, seed, ranges)
    return hidden[0] if unbatched else hidden


def dense_loss(
    loss_of: Callable[..., Any], logits: Tensor, transcripts: Transcripts, settings: dict[str, Any]
) -> Any:
    """What a fused joiner with these settings returns, from the same lattice's loss of logits."""
    options = {name: value for name, value in settings.items() if name not in _OF_THE_JOINER}
    ranges, band_width = options.pop("ranges", None), options.pop("band_width", 0)
    labels, *lengths = transcripts
    frames, counts = [x if isinstance(x, Proxy) else as_tensor("lengths", x) for x in lengths]
    frames, rows = frames.to(logits.device), counts.to(logits.device) + 1
    if ranges is not None:
        boundary = torch.stack([0 * rows, 0 * frames, rows - 1, frames], -1)
        loss = rnnt_loss_pruned(logits, labels, ranges, options.pop("blank"), boundary, **options)
        rows = rows.clamp(max=ranges.shape[-1])
    elif band_width:
        raise InputError("band_width needs ranges")
    else:
        loss = loss_of(logits, *transcripts, **options)
    wanted = [name for name in ("return_kept_cells", "return_full_rows") if settings.get(name)]
    loss, posteriors = (loss[0], [loss[1]]) if options.get("return_posteriors") else (loss, [])
    return with_others(loss, [(frames * rows).int() for _ in wanted] + posteriors)
