# Generated from include/*.h by scripts/write_declarations.py. Do not edit: run `make declarations`.
# fmt: off
# ruff: noqa
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_void_p, sizeof
from ctypes import c_char, c_float, c_double, c_size_t, c_int8, c_int16, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64
from typing import Any

class Sized(Structure):
    def __init__(self, **fields: Any) -> None:
        super().__init__(sizeof(self), **fields)

RNNT_SUCCESS = 0
RNNT_INVALID_ARGUMENT = 1
RNNT_BUFFER_TOO_SMALL = 2
RNNT_UNSUPPORTED = 3
RNNT_GPU_UNAVAILABLE = 4
RNNT_GPU_ERROR = 5
RNNT_OUT_OF_MEMORY = 6
RNNT_INTERNAL_ERROR = 7
RNNT_CALLBACK_FAILED = 8
RNNT_CANCELLED = 9
RNNT_OUTCOME_OK = 0
RNNT_OUTCOME_NO_PATH = 1
RNNT_OUTCOME_NOT_FINITE = 2
RNNT_OUTCOME_BAD_INPUT = 3
RNNT_CPU = 0
RNNT_GPU = 1
RNNT_FLOAT32 = 0
RNNT_FLOAT64 = 1
RNNT_FLOAT16 = 2
RNNT_BFLOAT16 = 3
RNNT_LOGITS = 0
RNNT_LOG_PROBS = 1
RNNT_ARC_SCORES = 2
RNNT_OVERWRITE = 0
RNNT_ACCUMULATE = 1
RNNT_KERNELS_BEST = 0
RNNT_KERNELS_BASELINE = 1
RNNT_KERNELS_AVX2 = 2
RNNT_KERNELS_AVX512 = 3
RNNT_KERNELS_AVX512_BF16 = 4
RNNT_LATTICE_REGULAR = 0
RNNT_LATTICE_MODIFIED = 1
RNNT_LATTICE_CONSTRAINED = 2
RNNT_LATTICE_TDT = 3
RNNT_LATTICE_MULTI_BLANK = 4
RNNT_NO_FLOOR = -1
RNNT_MAX_DURATIONS = 16
RNNT_ACTIVATION_TANH = 0
RNNT_ACTIVATION_RELU = 1
RNNT_ACTIVATION_IDENTITY = 2
RNNT_ACTIVATION_SIGMOID = 3
RNNT_ACTIVATION_GELU = 4
RNNT_ACTIVATION_LEAKY_RELU = 5
RNNT_PART_ACOUSTIC = 0
RNNT_PART_LANGUAGE_MODEL = 1
RNNT_PART_HOTWORDS = 2
RNNT_PARTS = 3
RNNT_STEP_SPLICE = 0
RNNT_STEP_COPY = 1
RNNT_STEP_LENGTH_NORM = 2
RNNT_STEP_ADD_SHIFT = 3
RNNT_STEP_RESCALE = 4
RNNT_FORMAT_BINARY = 0
RNNT_FORMAT_TEXT = 1
RNNT_FORMAT_SUMMARY = 2
RNNT_SENTENCE_START = 1
RNNT_SENTENCE_END = 2
RNNT_ATTRIBUTE_INT = 0
RNNT_ATTRIBUTE_FLOAT = 1
RNNT_ATTRIBUTE_BOOL = 2
RNNT_ATTRIBUTE_CHOICE = 3
RNNT_ATTRIBUTE_INTS = 4
RNNT_PORT_FLOAT = 0
RNNT_PORT_REAL = 1
RNNT_PORT_INT32 = 2
RNNT_PORT_INT64 = 3
RNNT_PORT_UINT8 = 4
RNNT_PORT_OPTIONAL = 1
RNNT_PORT_HIDDEN = 2
RNNT_PORT_DIFFERENTIABLE = 4
RNNT_PORT_BACKWARD_READS = 8
RNNT_PORT_STRIDED = 16
RNNT_PORT_IN_PLACE = 32
RNNT_DEVICE_CPU = 1
RNNT_DEVICE_CUDA = 2
RNNT_CODE_INT = 0
RNNT_CODE_UINT = 1
RNNT_CODE_FLOAT = 2
RNNT_CODE_BFLOAT = 4
RNNT_MAX_RANK = 4
RNNT_PASS_INFERENCE = 0
RNNT_PASS_FORWARD = 1
RNNT_PASS_BACKWARD = 2
RNNT_TOKENS_DETECT = 0
RNNT_TOKENS_CHARACTERS = 1
RNNT_TOKENS_SENTENCEPIECE = 2
RNNT_TOKENS_WORDPIECE = 3
RNNT_TOKENS_WORDS = 4
RNNT_TOKEN_WRITTEN = 0
RNNT_TOKEN_SILENT = 1
RNNT_TOKEN_SPECIAL = 2
RNNT_TOKEN_BY_NAME = 3
RNNT_CASE_EITHER = 0
RNNT_CASE_LOWER = 1
RNNT_CASE_UPPER = 2
RNNT_UNLISTED_ARE_UNKNOWN = 0
RNNT_UNLISTED_KEEP_SCORES = 1
RNNT_RESCUE_DEFAULT = 0
RNNT_RESCUE_ON = 1
RNNT_RESCUE_OFF = 2
RNNT_LINE_WIDTH = 42
RNNT_CTC_BEAM_WIDTH = 25
RNNT_TRANSDUCER_MAX_SYMBOLS = 10
RNNT_FILLER_PENALTY = 1.5
RNNT_SKIP_PENALTY = 2.0
RNNT_SHORTEST_CUE = 0.7
RNNT_LONGEST_CUE = 7.0
RNNT_CTC_MODEL_WEIGHT = 0.5
RNNT_CTC_WORD_BONUS = 0.5
RNNT_CTC_UNKNOWN_WORD_SCORE = -10.0
RNNT_CTC_UNKNOWN_BYTE_SCORE = -0.5
RNNT_CTC_HOTWORD_WEIGHT = 1.0
RNNT_CTC_CLASS_MARGIN = 6.0
RNNT_CTC_SCORE_MARGIN = 12.0
RNNT_TRANSDUCER_MODEL_WEIGHT = 0.1
RNNT_TRANSDUCER_WORD_BONUS = 1.0
RNNT_TRANSDUCER_UNKNOWN_WORD_SCORE = -0.5
RNNT_TRANSDUCER_UNKNOWN_BYTE_SCORE = 0.0
RNNT_TRANSDUCER_HOTWORD_WEIGHT = 1.5
RNNT_TRANSDUCER_CLASS_MARGIN = 6.0
RNNT_TRANSDUCER_SCORE_MARGIN = 10.0

Status = c_int32
CancelCheck = CFUNCTYPE(c_int32, c_void_p)
ReadFunction = CFUNCTYPE(c_int64, c_void_p, c_void_p, c_int64)

class Options(Sized):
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
        ("durations", c_int32 * 16),
        ("sigma", c_double),
    )

class Shape(Sized):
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

class Joiner(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("activation", c_int32),
        ("width", c_int64),
        ("dropout", c_double),
        ("every_row", c_int32),
        ("allow_tf32", c_int32),
    )

class Capabilities(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("kernels", c_int32),
        ("kernels_name", c_char_p),
        ("threads", c_int32),
        ("has_openmp", c_int32),
        ("cuda_version", c_int32),
        ("gpu_count", c_int32),
    )

class CueLayout(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("line_width", c_int32),
        ("shortest", c_double),
        ("longest", c_double),
    )

LanguageModelStart = CFUNCTYPE(c_int32, c_void_p, c_void_p)
LanguageModelAdvance = CFUNCTYPE(c_int32, c_void_p, c_void_p, c_int32, c_void_p, c_void_p)
LanguageModelFinish = CFUNCTYPE(c_int32, c_void_p, c_void_p, c_void_p)
class LanguageModel(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("state_bytes", c_int32),
        ("max_score", c_double),
        ("start", LanguageModelStart),
        ("advance", LanguageModelAdvance),
        ("finish", LanguageModelFinish),
    )

class Search(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("beam_width", c_int32),
        ("nbest", c_int32),
        ("max_classes", c_int32),
        ("class_margin", c_double),
        ("score_margin", c_double),
    )

class Step(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("kind", c_int32),
        ("count", c_int32),
        ("learn_rate_coef", c_float),
    )

class TransformInfo(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("input_dim", c_int32),
        ("output_dim", c_int32),
        ("step_count", c_int32),
        ("parameter_count", c_int64),
    )

class NgramInfo(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("order", c_int32),
        ("words", c_int64),
        ("entries", c_int64),
        ("word_bytes", c_int64),
    )

class AttributeInfo(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("type", c_int32),
        ("name", c_char_p),
        ("default_value", c_char_p),
        ("choices", c_char_p),
        ("help", c_char_p),
    )

class PortInfo(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("type", c_int32),
        ("flags", c_uint64),
        ("name", c_char_p),
        ("axes", c_char_p),
        ("help", c_char_p),
    )

class OpInfo(Sized):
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

class Tensor(Structure):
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

class TextScoring(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("closed", c_int32),
        ("model_weight", c_double),
        ("word_bonus", c_double),
        ("unknown_word_score", c_double),
        ("unknown_byte_score", c_double),
        ("within_sentence", c_int32),
        ("reserved", c_int32),
        ("unlisted_words", c_int64),
    )

class TranscriptInfo(Sized):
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

class SegmentScoring(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("space", c_int32),
        ("filler_penalty", c_double),
        ("skip_penalty", c_double),
    )

class TextAlignmentInfo(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("outcome", c_int32),
        ("words", c_int64),
        ("score", c_double),
    )

PredictorAdvance = CFUNCTYPE(c_int32, c_void_p, c_int32, c_void_p, c_void_p, c_void_p, c_void_p)
class Predictor(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("state_bytes", c_int32),
        ("advance", PredictorAdvance),
    )

class TransducerDesign(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("activation", c_int32),
        ("starts_from_zeros", c_int32),
        ("weight_bits", c_int32),
        ("rescue", c_int32),
        ("suppress_count", c_int32),
        ("suppress", c_void_p),
        ("blank_penalty", c_double),
    )

class TransducerInfo(Sized):
    _fields_ = (
        ("struct_size", c_uint32),
        ("tokens", c_int32),
        ("encoder_width", c_int32),
        ("predictor_width", c_int32),
        ("bytes", c_int64),
    )

# The type of the result, and then of each argument.
FUNCTIONS: dict[str, list[Any]] = {
    "get_workspace_size": [Status, c_void_p, c_void_p, c_void_p],
    "compute_rnnt_loss": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p],
    "rnnt_transducer_sizes": [Status, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_transducer_loss": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p],
    "rnnt_transducer_forward": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p, c_void_p],
    "rnnt_transducer_backward": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p],
    "rnnt_lattice": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p],
    "rnnt_choose_bands": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_joint_sizes": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_joint_forward": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p, c_void_p, c_void_p],
    "rnnt_joint_backward": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p, c_void_p, c_void_p],
    "rnnt_ctc_sizes": [Status, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_ctc_costs_workspace_size": [Status, c_void_p, c_void_p, c_void_p],
    "rnnt_ctc_loss": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p],
    "rnnt_ctc_forward": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_size_t, c_void_p, c_void_p],
    "rnnt_ctc_backward": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p],
    "rnnt_ctc_align_workspace_size": [Status, c_void_p, c_void_p, c_void_p],
    "rnnt_ctc_align": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p],
    "rnnt_transducer_align_workspace_size": [Status, c_void_p, c_void_p, c_void_p],
    "rnnt_transducer_align": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p],
    "rnnt_check_labels": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_version": [c_int32],
    "rnnt_status_string": [c_char_p, Status],
    "rnnt_last_error": [c_char_p],
    "rnnt_set_cancel_check": [None, CancelCheck, c_void_p],
    "rnnt_get_capabilities": [Status, c_void_p, c_void_p],
    "rnnt_cues_lay_out": [Status, c_char_p, c_void_p, c_int64, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_cues_to_srt": [Status, c_char_p, c_void_p, c_void_p, c_int64, c_void_p, c_int64, c_void_p],
    "rnnt_cues_to_webvtt": [Status, c_char_p, c_void_p, c_void_p, c_int64, c_void_p, c_int64, c_void_p],
    "rnnt_cues_to_ctm": [Status, c_char_p, c_void_p, c_void_p, c_void_p, c_int64, c_char_p, c_int64, c_int32, c_void_p, c_int64, c_void_p],
    "rnnt_cues_to_textgrid": [Status, c_char_p, c_void_p, c_void_p, c_void_p, c_char_p, c_void_p, c_int64, c_double, c_void_p, c_int64, c_void_p],
    "rnnt_ctc_greedy_search": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_scorer_create": [Status, c_void_p, c_void_p, c_void_p, c_int64, c_void_p, c_void_p, c_void_p],
    "rnnt_scorer_destroy": [None, c_void_p],
    "rnnt_ctc_beam_search": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_ctc_stream_create": [Status, c_int64, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_ctc_stream_feed": [Status, c_void_p, c_void_p, c_void_p],
    "rnnt_ctc_stream_finish": [Status, c_void_p],
    "rnnt_ctc_stream_read": [Status, c_void_p, c_int64, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_ctc_stream_reset": [Status, c_void_p],
    "rnnt_ctc_stream_destroy": [None, c_void_p],
    "rnnt_transform_create": [Status, c_int32, c_void_p],
    "rnnt_transform_append": [Status, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_transform_read": [Status, c_void_p, c_size_t, c_void_p],
    "rnnt_transform_destroy": [None, c_void_p],
    "rnnt_transform_write": [Status, c_void_p, c_int32, c_void_p, c_size_t, c_void_p],
    "rnnt_transform_get_info": [Status, c_void_p, c_void_p],
    "rnnt_transform_get_step": [Status, c_void_p, c_int32, c_void_p, c_void_p],
    "rnnt_transform_get_parameters": [Status, c_void_p, c_void_p, c_int64],
    "rnnt_transform_set_parameters": [Status, c_void_p, c_void_p, c_int64],
    "rnnt_transform_update": [Status, c_void_p, c_void_p, c_int64, c_double],
    "rnnt_transform_sizes": [Status, c_void_p, c_int64, c_int64, c_void_p, c_void_p, c_void_p],
    "rnnt_transform_forward": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_int64, c_int64, c_void_p, c_size_t, c_void_p],
    "rnnt_transform_backward": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_int64, c_int64, c_void_p, c_size_t, c_void_p],
    "rnnt_ngram_model_load": [Status, c_char_p, c_void_p],
    "rnnt_ngram_model_read": [Status, ReadFunction, c_void_p, c_void_p],
    "rnnt_ngram_model_destroy": [None, c_void_p],
    "rnnt_ngram_model_get_info": [Status, c_void_p, c_void_p],
    "rnnt_ngram_model_get_words": [Status, c_void_p, c_void_p, c_int64],
    "rnnt_ngram_model_score": [Status, c_void_p, c_char_p, c_int64, c_int32, c_void_p, c_void_p],
    "rnnt_op_describe": [POINTER(OpInfo), c_int32],
    "rnnt_op_create": [Status, c_char_p, c_void_p, c_void_p, c_int32, c_void_p],
    "rnnt_op_destroy": [None, c_void_p],
    "rnnt_op_infer": [Status, c_void_p, c_void_p, c_int32, c_void_p, c_int32],
    "rnnt_op_check_labels": [Status, c_void_p, c_void_p, c_int32],
    "rnnt_op_workspace_size": [Status, c_void_p, c_int32, c_void_p, c_int32, c_int32, c_void_p],
    "rnnt_op_forward": [Status, c_void_p, c_void_p, c_int32, c_void_p, c_int32, c_void_p, c_size_t, c_void_p, c_int32],
    "rnnt_op_backward": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_int32, c_void_p, c_void_p, c_int32, c_void_p, c_size_t, c_void_p, c_int32],
    "rnnt_vocabulary_create": [Status, c_char_p, c_void_p, c_void_p, c_int64, c_int32, c_int32, c_void_p],
    "rnnt_vocabulary_destroy": [None, c_void_p],
    "rnnt_vocabulary_decode": [Status, c_void_p, c_void_p, c_int64, c_void_p, c_int64, c_void_p],
    "rnnt_vocabulary_get_case": [Status, c_void_p, c_void_p],
    "rnnt_vocabulary_normalize": [Status, c_void_p, c_char_p, c_int64, c_void_p, c_int64, c_void_p],
    "rnnt_vocabulary_spell": [Status, c_void_p, c_char_p, c_int64, c_void_p, c_int64, c_void_p],
    "rnnt_find_words": [Status, c_char_p, c_int64, c_void_p, c_int64, c_void_p],
    "rnnt_text_scorer_create": [Status, c_void_p, c_void_p, c_char_p, c_int64, c_void_p, c_void_p, c_void_p],
    "rnnt_text_scorer_derive": [Status, c_void_p, c_char_p, c_void_p, c_void_p, c_int64, c_void_p, c_void_p, c_void_p],
    "rnnt_text_scorer_destroy": [None, c_void_p],
    "rnnt_transcripts_count": [Status, c_void_p, c_int64, c_void_p, c_void_p],
    "rnnt_transcripts_get_info": [Status, c_void_p, c_int64, c_int32, c_void_p],
    "rnnt_transcripts_copy": [Status, c_void_p, c_int64, c_int32, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_transcripts_copy_word_places": [Status, c_void_p, c_int64, c_int32, c_void_p],
    "rnnt_transcripts_destroy": [None, c_void_p],
    "rnnt_ctc_decode": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_ctc_text_stream_create": [Status, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_text_stream_feed": [Status, c_void_p, c_void_p, c_void_p],
    "rnnt_text_stream_finish": [Status, c_void_p],
    "rnnt_text_stream_read": [Status, c_void_p, c_void_p],
    "rnnt_text_stream_settled": [Status, c_void_p, c_int64, c_void_p],
    "rnnt_text_stream_reset": [Status, c_void_p],
    "rnnt_text_stream_destroy": [None, c_void_p],
    "rnnt_ctc_align_segments": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_int64, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_ctc_align_text": [Status, c_void_p, c_char_p, c_void_p, c_int64, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_align_recognised_text": [Status, c_void_p, c_void_p, c_void_p, c_int64, c_int64, c_char_p, c_void_p, c_int64, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_text_alignment_get_info": [Status, c_void_p, c_void_p],
    "rnnt_text_alignment_copy": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_text_alignment_destroy": [None, c_void_p],
    "rnnt_transducer_align_labels": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p],
    "rnnt_tdt_align": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p],
    "rnnt_joint_align_workspace_size": [Status, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_joint_align_labels": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p, c_void_p],
    "rnnt_joint_align": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_size_t, c_void_p, c_void_p, c_void_p],
    "rnnt_weights_create": [Status, c_void_p],
    "rnnt_weights_set": [Status, c_void_p, c_char_p, c_void_p, c_int32, c_void_p, c_int32],
    "rnnt_weights_destroy": [None, c_void_p],
    "rnnt_transducer_model_create": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p],
    "rnnt_transducer_model_get_info": [Status, c_void_p, c_void_p],
    "rnnt_transducer_model_destroy": [None, c_void_p],
    "rnnt_transducer_decode": [Status, c_void_p, c_void_p, c_void_p, c_void_p, c_void_p, c_int32, c_void_p, c_void_p, c_void_p],
    "rnnt_transducer_stream_create": [Status, c_void_p, c_void_p, c_void_p, c_int32, c_void_p, c_void_p],
}
