/* A program written against release 1.2, which passes every struct that is new or longer in it. Never edit
 * this folder. */
#include <math.h>
#include <rnnt_align.h>
#include <rnnt_cues.h>
#include <rnnt_transducer.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "line %d failed; the last error is \"%s\"\n", line, rnnt_last_error());
  exit(1);
}

#define REQUIRE(condition) require(condition, __LINE__)
#define CALL(call) REQUIRE((call) == RNNT_SUCCESS)
#define NEAR(actual, expected) REQUIRE(fabs((double)(actual) - (expected)) < 1e-5)

/* The classes are the blank, "a", "b" and the space, and the audio says "a b". */
enum { T = 3, V = 4 };
static const float speech[T][V] = {{0, 30, 0, 0}, {0, 0, 0, 30}, {0, 0, 30, 0}};
static const int32_t frames = T;
static const rnnt_shape shape = {.struct_size = sizeof shape, .batch = 1, .max_frames = T, .classes = V};
static const rnnt_options options = {.struct_size = sizeof options, .num_threads = 1};
static uint64_t workspace[1 << 20];

static void ctc_costs(void) {
  const int32_t labels[] = {1, 3, 2};
  rnnt_shape labelled = shape;
  labelled.max_labels = T;
  size_t bytes = 0;
  float cost = -1;
  CALL(rnnt_ctc_costs_workspace_size(&labelled, &options, &bytes));
  REQUIRE(bytes <= sizeof workspace);
  CALL(rnnt_ctc_loss(speech, NULL, NULL, labels, &frames, &frames, NULL, &cost, NULL, workspace, bytes,
                     &labelled, &options));
  NEAR(cost, 0);
}

/* One frame, one label, and equal logits. */
static void confidences(void) {
  const float zeros[2 * V] = {0};
  const int32_t one = 1;
  const rnnt_joiner joiner = {.struct_size = sizeof joiner, .width = 1};
  const rnnt_shape cell = {
      .struct_size = sizeof cell, .batch = 1, .max_frames = 1, .max_labels = 1, .classes = V};
  double of_logits = 0, of_joiner = 0, score = 0;
  CALL(rnnt_transducer_align_labels(zeros, &one, &one, &one, NULL, NULL, NULL, NULL, NULL, NULL, &of_logits,
                                    &score, NULL, workspace, sizeof workspace, &cell, &options));
  CALL(rnnt_joint_align_labels(zeros, zeros, zeros, NULL, &one, &one, &one, NULL, NULL, NULL, NULL, NULL,
                               &of_joiner, &score, NULL, NULL, workspace, sizeof workspace, &joiner, &cell,
                               &options));
  NEAR(of_logits, 1.0 / V);
  NEAR(of_joiner, 1.0 / V);
}

static void typed_text(const rnnt_vocabulary* vocabulary) {
  int32_t letter_case = 0;
  char text[8] = {0};
  int64_t bytes = 0, words = 0, places[4];
  CALL(rnnt_vocabulary_get_case(vocabulary, &letter_case));
  REQUIRE(letter_case == RNNT_CASE_LOWER);
  CALL(rnnt_vocabulary_normalize(vocabulary, "A  B", 4, text, sizeof text - 1, &bytes));
  REQUIRE(bytes == 3 && memcmp(text, "a b", 3) == 0);
  CALL(rnnt_find_words(text, bytes, places, 4, &words));
  REQUIRE(words == 2 && places[2] == 2 && places[3] == 3);
}

/* After a label, the blank is likelier than that label again. */
static int32_t discourage_repeats(void* context, int32_t count, const int32_t* tokens, const void* states,
                                  void* next_states, float* outputs) {
  (void)context, (void)states, (void)next_states;
  for (int i = 0; i < count * V; ++i) outputs[i] = i % V != 0 && i % V == tokens[i / V] ? -60.0F : 0.0F;
  return 0;
}

/* With "b" suppressed, only "a" is left. */
static void settled_words(const rnnt_vocabulary* vocabulary) {
  const float identity[V][V] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}};
  const float heard[T][V] = {{10, 30, 0, 0}, {10, 0, 0, 30}, {10, 0, 30, 0}};
  const int64_t extents[] = {V, V};
  const int32_t b = 2;
  const rnnt_predictor predictor = {.struct_size = sizeof predictor, .advance = discourage_repeats};
  const rnnt_transducer_design design = {.struct_size = sizeof design,
                                         .activation = RNNT_ACTIVATION_IDENTITY,
                                         .rescue = RNNT_RESCUE_OFF,
                                         .suppress_count = 1,
                                         .suppress = &b,
                                         .blank_penalty = 0.5};
  const rnnt_text_scoring scoring = {.struct_size = sizeof scoring,
                                     .unlisted_words = RNNT_UNLISTED_KEEP_SCORES};
  const rnnt_search greedy = {.struct_size = sizeof greedy, .beam_width = 1, .nbest = 1};
  rnnt_transcript_info info = {.struct_size = sizeof info};
  rnnt_weights* weights = NULL;
  rnnt_transducer_model* model = NULL;
  rnnt_text_scorer* scorer = NULL;
  rnnt_text_stream* stream = NULL;
  rnnt_transcripts* transcripts = NULL;
  int64_t place[2];
  CALL(rnnt_weights_create(&weights));
  CALL(rnnt_weights_set(weights, "output.weight", identity, RNNT_FLOAT32, extents, 2));
  CALL(rnnt_transducer_model_create(weights, &predictor, NULL, &design, &options, &model));
  CALL(rnnt_text_scorer_create(vocabulary, NULL, NULL, 0, NULL, &scoring, &scorer));
  CALL(rnnt_transducer_stream_create(model, scorer, &greedy, 0, &options, &stream));
  CALL(rnnt_text_stream_feed(stream, heard, &shape));
  CALL(rnnt_text_stream_finish(stream));
  CALL(rnnt_text_stream_settled(stream, 0, &transcripts));
  CALL(rnnt_transcripts_get_info(transcripts, 0, 0, &info));
  REQUIRE(info.words == 1);
  CALL(rnnt_transcripts_copy_word_places(transcripts, 0, 0, place));
  REQUIRE(place[0] == 0 && place[1] == 1);
  rnnt_transcripts_destroy(transcripts);
  rnnt_text_stream_destroy(stream);
  rnnt_text_scorer_destroy(scorer);
  rnnt_transducer_model_destroy(model);
  rnnt_weights_destroy(weights);
}

static const char typed[] = "A, b!";
static const int64_t typed_offsets[] = {0, sizeof typed - 1};

static void take_subtitle(rnnt_text_alignment* alignment) {
  const rnnt_cue_layout layout = {
      .struct_size = sizeof layout, .line_width = RNNT_LINE_WIDTH, .shortest = 5, .longest = 7};
  rnnt_text_alignment_info info = {.struct_size = sizeof info};
  int64_t word_offsets[2], places[4], cue_offsets[3], cues = 0;
  int32_t spans[4];
  char text[sizeof typed + 2];
  double cue_times[4];
  CALL(rnnt_text_alignment_get_info(alignment, &info));
  REQUIRE(info.outcome == RNNT_OUTCOME_OK && info.words == 2);
  CALL(rnnt_text_alignment_copy(alignment, NULL, NULL, word_offsets, places, spans, NULL));
  REQUIRE(spans[0] == 0 && spans[1] == 1 && spans[2] == 2 && spans[3] == 3);
  rnnt_text_alignment_destroy(alignment);

  const double times[] = {spans[0], spans[1], spans[2], spans[3]};
  CALL(rnnt_cues_lay_out(typed, typed_offsets, 1, word_offsets, places, times, &layout, text, cue_offsets,
                         cue_times, &cues));
  REQUIRE(cues == 1 && cue_offsets[1] == 5 && memcmp(text, typed, 5) == 0);
  NEAR(cue_times[1] - cue_times[0], layout.shortest);
}

static void subtitles(const rnnt_vocabulary* vocabulary) {
  const int32_t tokens[] = {1, 3, 2}, spans[] = {0, 1, 1, 2, 2, 3};
  rnnt_text_alignment* alignment = NULL;
  CALL(rnnt_ctc_align_text(speech, typed, typed_offsets, 1, NULL, vocabulary, NULL, &shape, &options,
                           &alignment));
  take_subtitle(alignment);
  CALL(rnnt_align_recognised_text(tokens, spans, NULL, 3, T, typed, typed_offsets, 1, NULL, vocabulary, NULL,
                                  &alignment));
  take_subtitle(alignment);
}

int main(void) {
  const int64_t offsets[] = {0, 1, 2, 3, 4};
  rnnt_vocabulary* vocabulary = NULL;
  REQUIRE(rnnt_version() >= 10200);
  CALL(rnnt_vocabulary_create("_ab|", offsets, NULL, V, 0, RNNT_TOKENS_CHARACTERS, &vocabulary));
  ctc_costs();
  confidences();
  typed_text(vocabulary);
  settled_words(vocabulary);
  subtitles(vocabulary);
  rnnt_vocabulary_destroy(vocabulary);
  return 0;
}
