"""The structs of the C headers, field for field. The headers say what each field means.

tests/python/test_structs.py holds each mirror to the struct that its `c_name` names.
"""

import ctypes
import struct
from ctypes import (
    CFUNCTYPE,
    POINTER,
    c_char_p,
    c_double,
    c_float,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

MAX_DURATIONS = 16
MAX_RANK = 4


class Sized(ctypes.Structure):
    """Fills in struct_size, the first field of each struct that a caller makes."""

    def __init__(self, **fields: Any) -> None:
        super().__init__(ctypes.sizeof(self), **fields)


# rnnt.h


class Joiner(Sized):
    c_name = "rnnt_joiner"
    _fields_ = (
        ("struct_size", c_uint32),
        ("activation", c_int32),
        ("width", c_int64),
        ("dropout", c_double),
        ("every_row", c_int32),
        ("allow_tf32", c_int32),
    )


class Options(Sized):
    c_name = "rnnt_options"
    _fields_ = (
        ("struct_size", c_uint32),
        ("loc", c_int32),
        ("stream", c_void_p),
        ("blank", c_int32),
        ("num_threads", c_int32),
        ("input_kind", c_int32),
        ("gradient_mode", c_int32),
        ("zero_infinity", c_int32),
        ("max_kernels", c_int32),
        ("clamp", c_double),
        ("occupancy_floor", c_double),
        ("fastemit_lambda", c_double),
        ("delay_penalty", c_double),
        ("lattice", c_int32),
        ("duration_count", c_int32),
        ("durations", c_int32 * MAX_DURATIONS),
        ("sigma", c_double),
    )


class Shape(Sized):
    c_name = "rnnt_shape"
    _fields_ = (
        ("struct_size", c_uint32),
        ("dtype", c_int32),
        ("batch", c_int64),
        ("max_frames", c_int64),
        ("max_labels", c_int64),
        ("classes", c_int64),
        ("strides", c_int64 * 3),
        ("gradient_strides", c_int64 * 3),
        ("total_rows", c_int64),
        ("total_labels", c_int64),
        ("band_width", c_int64),
    )


class CapabilityInfo(Sized):
    c_name = "rnnt_capabilities"
    _fields_ = (
        ("struct_size", c_uint32),
        ("kernels", c_int32),
        ("kernels_name", c_char_p),
        ("threads", c_int32),
        ("has_openmp", c_int32),
        ("cuda_version", c_int32),
        ("gpu_count", c_int32),
    )


# rnnt_decode.h

_STATE = POINTER(c_int64)  # The header leaves a state's bytes to the caller; ours are one index.
StartCallback = CFUNCTYPE(c_int32, c_void_p, _STATE)
AdvanceCallback = CFUNCTYPE(c_int32, c_void_p, _STATE, c_int32, _STATE, POINTER(c_double))
FinishCallback = CFUNCTYPE(c_int32, c_void_p, _STATE, POINTER(c_double))


class ModelCallbacks(Sized):
    c_name = "rnnt_language_model"
    _fields_ = (
        ("struct_size", c_uint32),
        ("state_bytes", c_int32),
        ("max_score", c_double),
        ("start", StartCallback),
        ("advance", AdvanceCallback),
        ("finish", FinishCallback),
    )


class Search(Sized):
    c_name = "rnnt_search"
    _fields_ = (
        ("struct_size", c_uint32),
        ("beam_width", c_int32),
        ("nbest", c_int32),
        ("max_classes", c_int32),
        ("class_margin", c_double),
        ("score_margin", c_double),
    )


# rnnt_text.h


class TextScoring(Sized):
    c_name = "rnnt_text_scoring"
    _fields_ = (
        ("struct_size", c_uint32),
        ("closed", c_int32),
        ("model_weight", c_double),
        ("word_bonus", c_double),
        ("unknown_word_score", c_double),
        ("unknown_byte_score", c_double),
        ("within_sentence", c_int32),
        ("reserved", c_int32),
    )


class TranscriptInfo(Sized):
    c_name = "rnnt_transcript_info"
    _fields_ = (
        ("struct_size", c_uint32),
        ("tokens", c_int32),
        ("words", c_int64),
        ("text_bytes", c_int64),
        ("score", c_double),
        ("acoustic_score", c_double),
        ("language_model_score", c_double),
        ("hotword_score", c_double),
    )


# rnnt_align.h


class SegmentScoring(Sized):
    c_name = "rnnt_segment_scoring"
    _fields_ = (
        ("struct_size", c_uint32),
        ("space", c_int32),
        ("filler_penalty", c_double),
        ("skip_penalty", c_double),
    )


# rnnt_transducer.h

PredictorCallback = CFUNCTYPE(c_int32, c_void_p, c_int32, c_void_p, c_void_p, c_void_p, c_void_p)


class PredictorCallbacks(Sized):
    c_name = "rnnt_predictor"
    _fields_ = (
        ("struct_size", c_uint32),
        ("state_bytes", c_int32),
        ("advance", PredictorCallback),
    )


class TransducerDesign(Sized):
    c_name = "rnnt_transducer_design"
    _fields_ = (
        ("struct_size", c_uint32),
        ("activation", c_int32),
        ("starts_from_zeros", c_int32),
        ("weight_bits", c_int32),
    )


class TransducerInfo(Sized):
    c_name = "rnnt_transducer_info"
    _fields_ = (
        ("struct_size", c_uint32),
        ("tokens", c_int32),
        ("encoder_width", c_int32),
        ("predictor_width", c_int32),
        ("bytes", c_int64),
    )


# rnnt_features.h


class StepInfo(Sized):
    c_name = "rnnt_step"
    _fields_ = (
        ("struct_size", c_uint32),
        ("kind", c_int32),
        ("count", c_int32),
        ("learn_rate_coef", c_float),
    )


class TransformInfo(Sized):
    c_name = "rnnt_transform_info"
    _fields_ = (
        ("struct_size", c_uint32),
        ("input_dim", c_int32),
        ("output_dim", c_int32),
        ("step_count", c_int32),
        ("parameter_count", c_int64),
    )


# rnnt_ngram.h

ReadCallback = CFUNCTYPE(c_int64, c_void_p, c_void_p, c_int64)


class NgramInfo(Sized):
    c_name = "rnnt_ngram_info"
    _fields_ = (
        ("struct_size", c_uint32),
        ("order", c_int32),
        ("words", c_int64),
        ("entries", c_int64),
        ("word_bytes", c_int64),
    )


# rnnt_ops.h


class AttributeInfo(ctypes.Structure):
    c_name = "rnnt_attribute_info"
    _fields_ = (
        ("struct_size", c_uint32),
        ("type", c_int32),
        ("name", c_char_p),
        ("default_value", c_char_p),
        ("choices", c_char_p),
        ("help", c_char_p),
    )


class PortInfo(ctypes.Structure):
    c_name = "rnnt_port_info"
    _fields_ = (
        ("struct_size", c_uint32),
        ("type", c_int32),
        ("flags", c_uint64),
        ("name", c_char_p),
        ("axes", c_char_p),
        ("help", c_char_p),
    )


class OpInfo(ctypes.Structure):
    c_name = "rnnt_op_info"
    _fields_ = (
        ("struct_size", c_uint32),
        ("attribute_count", c_int32),
        ("input_count", c_int32),
        ("output_count", c_int32),
        ("name", c_char_p),
        ("description", c_char_p),
        ("attributes", POINTER(POINTER(AttributeInfo))),
        ("inputs", POINTER(POINTER(PortInfo))),
        ("outputs", POINTER(POINTER(PortInfo))),
        ("formulas", c_char_p),
    )


class TensorDescriptor(ctypes.Structure):
    c_name = "rnnt_tensor"
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", c_void_p),
        ("strides", c_void_p),
        ("byte_offset", c_uint64),
    )


# The same layout for the struct module, which fills it several times faster than ctypes does.
PACKED_TENSOR = struct.Struct("".join(kind._type_ for _, kind in TensorDescriptor._fields_))
