"""Writes the release's jax/: one exported program with each loss and its gradient. See ../README.md."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import export
from release import RELEASE

import librnnt.jax as ours

jax.config.update("jax_traceback_in_locations_limit", 0)  # Locations hold the paths of the source.


def costs(x, labels, frames, counts):
    transcripts = labels, frames, counts
    joiner = x[:, :, 0], x[:, 0], x[0, :6, 1], x[1, 1, 1], *transcripts
    lattice = ours.rnnt_lattice(x[..., :2], frames, counts)
    starts = ours.choose_bands(lattice.posteriors, frames, counts, 2)
    tdt, multiblank = {"blank": 3, "durations": [0, 1]}, {"blank": 5, "big_blank_durations": [2]}
    found = [
        lattice.costs,
        ours.ctc_loss(x[:, :, 0], *transcripts),
        ours.rnnt_loss(x, *transcripts, fastemit_lambda=0.1, lattice="modified"),
        ours.pruned_rnnt_loss(x[:, :, :2], *transcripts, starts),
        ours.simple_rnnt_loss(x[:, :, 0], x[:, 0], *transcripts),
        ours.tdt_loss(x, *transcripts, **tdt),
        ours.multiblank_rnnt_loss(x, *transcripts, **multiblank),
        ours.joint_rnnt_loss(*joiner, activation="relu"),
        ours.joint_tdt_loss(*joiner, **tdt),
        ours.joint_multiblank_rnnt_loss(*joiner, **multiblank),
        ours.joint_tdt_loss(*joiner, **tdt, arc_offsets=x[..., 4:]),
    ]
    return jnp.stack(found)


@jax.jit
def program(*arguments):
    return costs(*arguments), jax.grad(lambda *given: costs(*given).sum())(*arguments)


logits = np.random.default_rng(0).standard_normal((2, 6, 3, 6), np.float32)
arguments = logits, np.int32([[1, 2], [2, 0]]), np.int32([6, 4]), np.int32([2, 1])
exported = export.export(program, disabled_checks=[export.DisabledSafetyCheck.custom_call("librnnt")])(
    *arguments
)
folder = RELEASE / "jax"
folder.mkdir(exist_ok=True)
(folder / "losses.exported").write_bytes(exported.serialize())
np.savez_compressed(folder / "results.npz", *arguments, *program(*arguments))
