"""The defaults of the searches over words, and of aligning text."""

BEAM_WIDTH = 25
CLASS_MARGIN = 6.0
SCORE_MARGIN = 12.0

TRANSDUCER_CLASS_MARGIN = 6.0
TRANSDUCER_SCORE_MARGIN = 10.0
# A transducer is surer of its mistakes, since its predictor spells them as words.
TRANSDUCER_HOTWORD_WEIGHT = 1.5
# The predictor is a language model already. The bonus repays a word's cost, or words would run together.
TRANSDUCER_MODEL_WEIGHT = 0.1
TRANSDUCER_WORD_BONUS = 1.0
TRANSDUCER_UNKNOWN_WORD_SCORE = -0.5
TRANSDUCER_UNKNOWN_BYTE_SCORE = 0.0

MODEL_WEIGHT = 0.5
WORD_BONUS = 0.5
UNKNOWN_WORD_SCORE = -10.0
UNKNOWN_BYTE_SCORE = -0.5
HOTWORD_WEIGHT = 1.0

FILLER_PENALTY = 1.5
SKIP_PENALTY = 2.0
