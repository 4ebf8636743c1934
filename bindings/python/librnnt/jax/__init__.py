"""librnnt for JAX: XLA custom calls that work under jit, grad, vmap and shard_map.

The examples assume `import librnnt.jax`, `import jax` and `import jax.numpy as jnp`.
"""

from .family import (
    choose_bands,
    joint_multiblank_rnnt_loss,
    joint_tdt_loss,
    multiblank_rnnt_loss,
    pruned_rnnt_loss,
    rnnt_lattice,
    tdt_loss,
)
from .losses import ctc_loss, joint_rnnt_loss, rnnt_loss
from .simple import simple_rnnt_loss

__all__ = [
    "choose_bands",
    "ctc_loss",
    "joint_multiblank_rnnt_loss",
    "joint_rnnt_loss",
    "joint_tdt_loss",
    "multiblank_rnnt_loss",
    "pruned_rnnt_loss",
    "rnnt_lattice",
    "rnnt_loss",
    "simple_rnnt_loss",
    "tdt_loss",
]
