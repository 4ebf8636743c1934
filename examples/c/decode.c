/* Decodes four frames of CTC output, as a batch and then as a stream with a hotword. */
#include <rnnt_decode.h>
#include <stdio.h>
#include <stdlib.h>

enum { T = 4, V = 5, NBEST = 2 };

static const char alphabet[V + 1] = "_actu";
static const float logits[T][V] = {{0, 0, 6, 0, 0}, {0, 5, 0, 0, 4}, {6, 0, 0, 0, 0}, {0, 0, 0, 6, 0}};

static void check(rnnt_status status) {
  if (status == RNNT_SUCCESS) return;
  fprintf(stderr, "%s\n", rnnt_last_error());
  exit(1);
}

static void print(const char* title, const int32_t* tokens, const int32_t* frames, int length, double score) {
  printf("%s: ", title);
  for (int i = 0; i < length; ++i) putchar(alphabet[tokens[i]]);
  printf(", score %.3f, frames", score);
  for (int i = 0; i < length; ++i) printf(" %d", frames[i]);
  putchar('\n');
}

int main(void) {
  rnnt_shape shape = {.struct_size = sizeof shape, .batch = 1, .max_frames = T, .classes = V};
  const rnnt_options options = {.struct_size = sizeof options, .blank = 0};
  const rnnt_search search = {.struct_size = sizeof search, .beam_width = 8, .nbest = NBEST};
  const int32_t input_lengths[] = {T};
  int32_t tokens[NBEST][T];
  int32_t frames[NBEST][T];
  int32_t lengths[NBEST];
  double scores[NBEST];
  int32_t count = 0;

  check(rnnt_ctc_beam_search(logits, input_lengths, NULL, tokens[0], frames[0], lengths, scores, NULL, &count,
                             NULL, &search, &shape, &options));
  for (int n = 0; n < count; ++n) print("batch", tokens[n], frames[n], lengths[n], scores[n]);

  const int32_t hotword[] = {2, 4, 3}; /* "cut" */
  const int64_t offsets[] = {0, 3};
  const double bonus = 0.5;
  rnnt_scorer* scorer = NULL;
  rnnt_ctc_stream* stream = NULL;
  check(rnnt_scorer_create(hotword, offsets, &bonus, 1, NULL, NULL, &scorer));
  check(rnnt_ctc_stream_create(V, scorer, &search, &options, &stream));
  shape.max_frames = 1;
  for (int t = 0; t < T; ++t) check(rnnt_ctc_stream_feed(stream, logits[t], &shape));
  check(rnnt_ctc_stream_finish(stream));
  check(rnnt_ctc_stream_read(stream, T, tokens[0], frames[0], lengths, scores, NULL, &count, NULL));
  if (count > 0) print("stream with a hotword", tokens[0], frames[0], lengths[0], scores[0]);
  rnnt_ctc_stream_destroy(stream);
  rnnt_scorer_destroy(scorer);
  return 0;
}
