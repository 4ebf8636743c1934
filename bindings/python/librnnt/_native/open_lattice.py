"""Chooses between a transducer's operator and the open one, which has offsets and posteriors."""

from collections.abc import Mapping
from typing import Any

from .table import OPERATORS

# With the lattice that the name implies, if any.
_OPEN = {
    "rnnt_loss": ("open_transducer_loss", None),
    "tdt_loss": ("open_transducer_loss", "tdt"),
    "multiblank_rnnt_loss": ("open_transducer_loss", "multiblank"),
    "packed_rnnt_loss": ("open_packed_loss", None),
    "packed_tdt_loss": ("open_packed_loss", "tdt"),
    "packed_multiblank_rnnt_loss": ("open_packed_loss", "multiblank"),
    "pruned_rnnt_loss": ("open_pruned_loss", None),
    "joint_transducer_loss": ("open_joint_loss", None),
    "joint_tdt_loss": ("open_joint_loss", "tdt"),
    "joint_multiblank_rnnt_loss": ("open_joint_loss", "multiblank"),
}
_ATTRIBUTES = {name: [attribute.name for attribute in OPERATORS[name].attributes] for name in OPERATORS}


def operator_for(
    name: str, inputs: Mapping[str, Any], options: Mapping[str, Any], with_posteriors: bool
) -> tuple[str, Mapping[str, Any]]:
    """The operator that can do what is asked of `name`, and its options. Posteriors are its last output."""
    wider, lattice = _OPEN[name]
    is_open = with_posteriors or inputs.get("arc_offsets") is not None
    if lattice is None:
        return wider if is_open else name, options
    if is_open or inputs.get("label_windows") is not None or options["delay_penalty"] != 0:
        durations = options["durations" if lattice == "tdt" else "big_blank_durations"]
        name, options = wider, {**options, "lattice": lattice, "durations": durations}
    return name, {key: options[key] for key in _ATTRIBUTES[name] if key in options}
