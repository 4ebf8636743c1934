"""librnnt for JAX: XLA custom calls that work under jit, grad, vmap and shard_map."""

from .losses import ctc_loss, joint_rnnt_loss, rnnt_loss

__all__ = ["ctc_loss", "joint_rnnt_loss", "rnnt_loss"]
