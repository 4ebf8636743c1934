/* A program written against release 1.1, which passes every struct that is new or longer in it. Never edit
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
#define NEAR(actual, expected) REQUIRE(fabs((actual) - (expected)) < 1e-5)

/* The classes are the blank, "a", "b" and the space, and the audio says "a b". */
enum { T = 3, V = 4 };
static const float speech[T][V] = {{0, 30, 0, 0}, {0, 0, 0, 30}, {0, 0, 30, 0}};
static const int32_t frames = T;
static const rnnt_shape shape = {.struct_size = sizeof shape, .batch = 1, .max_frames = T, .classes = V};
static const rnnt_options options = {.struct_size = sizeof options, .num_threads = 1};
static uint64_t saved[1 << 10], workspace[1 << 20];

/* One frame and one label. Of TDT's two durations, the label must take 0, and the blank then 1. */
static void joiner_with_durations(void) {
  const float zeros[8] = {0};
  const int32_t one = 1;
  const rnnt_joiner joiner = {.struct_size = sizeof joiner,
                              .activation = RNNT_ACTIVATION_GELU,
                              .width = 1,
                              .every_row = 1,
                              .allow_tf32 = 1};
  const rnnt_shape cell = {
      .struct_size = sizeof cell, .batch = 1, .max_frames = 1, .max_labels = 1, .classes = 4};
  const rnnt_options tdt = {.struct_size = sizeof tdt,
                            .num_threads = 1,
                            .lattice = RNNT_LATTICE_TDT,
                            .duration_count = 2,
                            .durations = {0, 1}};
  float cost = 0;
  double score = 0;
  int32_t frame = -1, duration = -1;
  CALL(rnnt_joint_forward(zeros, zeros, zeros, NULL, NULL, &one, &one, &one, NULL, NULL, NULL, &cost, NULL,
                          NULL, saved, sizeof saved, workspace, sizeof workspace, &joiner, &cell, &tdt));
  NEAR(cost, log(16));
  CALL(rnnt_joint_align(zeros, zeros, zeros, NULL, &one, &one, &one, NULL, NULL, NULL, &frame, &duration,
                        &score, NULL, NULL, workspace, sizeof workspace, &joiner, &cell, &tdt));
  NEAR(score, -log(16));
  REQUIRE(frame == 0 && duration == 0);
}

static int64_t read_text(void* context, void* buffer, int64_t capacity) {
  const char** rest = context;
  const int64_t count = **rest != 0 && capacity > 0;
  memcpy(buffer, *rest, count);
  *rest += count;
  return count;
}

static rnnt_ngram_model* ngram_model(void) {
  const char* arpa = "\\data\\\nngram 1=4\n\\1-grams:\n-9 <s>\n-1 </s>\n-1 a\n-2 b\n\\end\\\n";
  rnnt_ngram_model* model = NULL;
  rnnt_ngram_info info = {.struct_size = sizeof info};
  CALL(rnnt_ngram_model_read(read_text, &arpa, &model));
  CALL(rnnt_ngram_model_get_info(model, &info));
  REQUIRE(info.order == 1 && info.words == 5);
  return model;
}

static rnnt_transcript_info take_best(rnnt_transcripts* transcripts) {
  rnnt_transcript_info info = {.struct_size = sizeof info};
  char text[4];
  CALL(rnnt_transcripts_get_info(transcripts, 0, 0, &info));
  REQUIRE(info.text_bytes == 3 && info.words == 2 && info.tokens == 3);
  CALL(rnnt_transcripts_copy(transcripts, 0, 0, text, NULL, NULL, NULL, NULL, NULL));
  REQUIRE(strcmp(text, "a b") == 0);
  rnnt_transcripts_destroy(transcripts);
  return info;
}

static void ctc_words(const rnnt_vocabulary* vocabulary) {
  const rnnt_text_scoring scoring = {
      .struct_size = sizeof scoring, .closed = 1, .model_weight = 0.5, .word_bonus = 1};
  const rnnt_search search = {.struct_size = sizeof search, .beam_width = 8, .nbest = 1};
  const int64_t offsets[] = {0, 1};
  rnnt_ngram_model* model = ngram_model();
  rnnt_text_scorer *scorer = NULL, *with_hotword = NULL;
  rnnt_transcripts* transcripts = NULL;
  CALL(rnnt_text_scorer_create(vocabulary, model, NULL, 0, NULL, &scoring, &scorer));
  CALL(rnnt_text_scorer_derive(scorer, "b", offsets, NULL, 1, NULL, NULL, &with_hotword));
  CALL(rnnt_ctc_decode(speech, &frames, with_hotword, &search, &shape, &options, &transcripts));
  const rnnt_transcript_info info = take_best(transcripts);
  NEAR(info.language_model_score, 0.5 * -4 * log(10) + 2);
  NEAR(info.hotword_score, 1);
  rnnt_text_scorer_destroy(with_hotword);
  rnnt_text_scorer_destroy(scorer);
  rnnt_ngram_model_destroy(model);
}

/* After a label, the blank is likelier than that label again. */
static int32_t discourage_repeats(void* context, int32_t count, const int32_t* tokens, const void* states,
                                  void* next_states, float* outputs) {
  (void)context, (void)states, (void)next_states;
  for (int i = 0; i < count * V; ++i) outputs[i] = i % V == tokens[i / V] ? -60.0F : 0.0F;
  return 0;
}

static void transducer_words(const rnnt_vocabulary* vocabulary) {
  const float identity[V][V] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}};
  const int64_t extents[] = {V, V};
  const rnnt_predictor predictor = {.struct_size = sizeof predictor, .advance = discourage_repeats};
  const rnnt_transducer_design design = {
      .struct_size = sizeof design, .activation = RNNT_ACTIVATION_IDENTITY, .weight_bits = 16};
  const rnnt_search greedy = {.struct_size = sizeof greedy, .beam_width = 1, .nbest = 1};
  rnnt_transducer_info info = {.struct_size = sizeof info};
  rnnt_weights* weights = NULL;
  rnnt_transducer_model* model = NULL;
  rnnt_text_scorer* scorer = NULL;
  rnnt_text_stream* stream = NULL;
  rnnt_transcripts* transcripts = NULL;
  CALL(rnnt_weights_create(&weights));
  CALL(rnnt_weights_set(weights, "output.weight", identity, RNNT_FLOAT32, extents, 2));
  CALL(rnnt_transducer_model_create(weights, &predictor, NULL, &design, &options, &model));
  CALL(rnnt_transducer_model_get_info(model, &info));
  REQUIRE(info.tokens == V && info.encoder_width == V);
  CALL(rnnt_text_scorer_create(vocabulary, NULL, NULL, 0, NULL, NULL, &scorer));
  CALL(rnnt_transducer_stream_create(model, scorer, &greedy, 0, &options, &stream));
  CALL(rnnt_text_stream_feed(stream, speech, &shape));
  CALL(rnnt_text_stream_finish(stream));
  CALL(rnnt_text_stream_read(stream, &transcripts));
  take_best(transcripts);
  rnnt_text_stream_destroy(stream);
  rnnt_text_scorer_destroy(scorer);
  rnnt_transducer_model_destroy(model);
  rnnt_weights_destroy(weights);
}

static void subtitles(void) {
  const rnnt_segment_scoring scoring = {
      .struct_size = sizeof scoring, .space = 3, .filler_penalty = 1.5, .skip_penalty = 2};
  const int32_t labels[] = {1, 2};
  const int64_t words[] = {0, 1, 2}, segments[] = {0, 2}, text_offsets[] = {0, 3};
  int32_t span[2];
  CALL(rnnt_ctc_align_segments(speech, labels, words, segments, 1, NULL, NULL, NULL, span, NULL, NULL, NULL,
                               &scoring, &shape, &options));
  const double times[] = {span[0], span[1]};
  char file[100] = {0};
  int64_t bytes = 0;
  CALL(rnnt_cues_to_srt("a b", text_offsets, times, 1, file, sizeof file - 1, &bytes));
  REQUIRE(strstr(file, "1\n00:00:00,000 --> 00:00:03,000\na b\n") == file);
}

static int32_t never_cancel(void* context) { return context != NULL; }

int main(void) {
  const int64_t offsets[] = {0, 1, 2, 3, 4};
  rnnt_vocabulary* vocabulary = NULL;
  REQUIRE(rnnt_version() >= 10100);
  rnnt_set_cancel_check(never_cancel, NULL);
  CALL(rnnt_vocabulary_create("_ab|", offsets, NULL, V, 0, RNNT_TOKENS_CHARACTERS, &vocabulary));
  joiner_with_durations();
  ctc_words(vocabulary);
  transducer_words(vocabulary);
  subtitles();
  rnnt_vocabulary_destroy(vocabulary);
  return 0;
}
