/* Decodes a small TDT transducer as its encoder's frames arrive, without and then with a hotword. */
#include <rnnt_transducer.h>
#include <stdio.h>
#include <stdlib.h>

/* V tokens, D durations, and a joiner that is J wide. */
enum { V = 5, D = 2, J = V + D, T = 6, CHUNK = 2 };

static const char tokens[] = "<blk> the catut"; /* "<blk>", " the", " c", "at" and "ut" */
static const int64_t offsets[V + 1] = {0, 5, 9, 11, 13, 15};

/* What a real encoder would give. In this model a frame is nearly the logits: tokens, then durations. */
static const float frames[T][J] = {
    {0, 9, 0, 0, 0, 0, 9}, /* " the", for two frames */
    {9, 0, 0, 0, 0, 9, 0}, /* a blank */
    {0, 0, 9, 0, 0, 9, 0}, /* " c", for one */
    {0, 0, 0, 8, 9, 0, 9}, /* "ut", or nearly "at", for two: into the next chunk */
    {9, 0, 0, 0, 0, 9, 0}, /* a blank */
    {9, 0, 0, 0, 0, 9, 0}, /* a blank */
};

static void check(rnnt_status status) {
  if (status == RNNT_SUCCESS) return;
  fprintf(stderr, "%s\n", rnnt_last_error());
  exit(1);
}

/* A real program reads its tensors from a file. This predictor only discourages repeating a label. */
static rnnt_transducer_model* make_model(void) {
  float output[V + D][J] = {{0}};
  float embedding[V][J] = {{0}};
  for (int i = 0; i < V + D; ++i) output[i][i] = 1;
  for (int label = 1; label < V; ++label) embedding[label][label] = -5;

  rnnt_weights* weights = NULL;
  check(rnnt_weights_create(&weights));
  check(rnnt_weights_set(weights, "output.weight", output, RNNT_FLOAT32, (const int64_t[]){V + D, J}, 2));
  check(rnnt_weights_set(weights, "embedding", embedding, RNNT_FLOAT32, (const int64_t[]){V, J}, 2));

  const rnnt_transducer_design design = {.struct_size = sizeof design, .activation = RNNT_ACTIVATION_RELU};
  const rnnt_options options = {.struct_size = sizeof options,
                                .blank = 0,
                                .lattice = RNNT_LATTICE_TDT,
                                .duration_count = D,
                                .durations = {1, 2}};
  rnnt_transducer_model* model = NULL;
  check(rnnt_transducer_model_create(weights, NULL, NULL, &design, &options, &model));
  rnnt_weights_destroy(weights);
  return model;
}

static void print_best(const char* title, const rnnt_text_stream* stream) {
  rnnt_transcripts* transcripts = NULL;
  rnnt_transcript_info info = {.struct_size = sizeof info};
  check(rnnt_text_stream_read(stream, &transcripts));
  check(rnnt_transcripts_get_info(transcripts, 0, 0, &info));

  char* text = malloc(info.text_bytes + 1);
  int32_t* spans = malloc((2 * info.words + 1) * sizeof *spans);
  if (text == NULL || spans == NULL) exit(1);
  check(rnnt_transcripts_copy(transcripts, 0, 0, text, NULL, NULL, NULL, spans, NULL));
  printf("%s: %s", title, text);
  for (int64_t word = 0; word < info.words; ++word) printf(" [%d, %d)", spans[2 * word], spans[2 * word + 1]);
  putchar('\n');
  free(spans);
  free(text);
  rnnt_transcripts_destroy(transcripts);
}

static void decode(const char* title, const rnnt_transducer_model* model, const rnnt_text_scorer* scorer) {
  const rnnt_search greedy = {.struct_size = sizeof greedy, .beam_width = 1, .nbest = 1};
  const rnnt_options options = {.struct_size = sizeof options};
  const rnnt_shape chunk = {.struct_size = sizeof chunk, .batch = 1, .max_frames = CHUNK, .classes = J};
  rnnt_text_stream* stream = NULL;
  check(rnnt_transducer_stream_create(model, scorer, &greedy, 0, &options, &stream));
  for (int t = 0; t < T; t += CHUNK) {
    check(rnnt_text_stream_feed(stream, frames[t], &chunk));
    if (t == 0) print_best("after one chunk", stream);
  }
  check(rnnt_text_stream_finish(stream));
  print_best(title, stream);
  rnnt_text_stream_destroy(stream);
}

int main(void) {
  rnnt_transducer_model* model = make_model();
  rnnt_vocabulary* vocabulary = NULL;
  rnnt_text_scorer* plain = NULL;
  check(rnnt_vocabulary_create(tokens, offsets, NULL, V, 0, RNNT_TOKENS_DETECT, &vocabulary));
  check(rnnt_text_scorer_create(vocabulary, NULL, NULL, 0, NULL, NULL, &plain));
  decode("in the end", model, plain);

  const char hotword[] = "cat";
  const int64_t bounds[] = {0, sizeof hotword - 1};
  rnnt_text_scorer* with_hotword = NULL;
  check(rnnt_text_scorer_derive(plain, hotword, bounds, NULL, 1, NULL, NULL, &with_hotword));
  decode("with a hotword", model, with_hotword);

  rnnt_text_scorer_destroy(with_hotword);
  rnnt_text_scorer_destroy(plain);
  rnnt_vocabulary_destroy(vocabulary);
  rnnt_transducer_model_destroy(model);
  return 0;
}
