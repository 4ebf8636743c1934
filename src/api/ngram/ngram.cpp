// The entry points of rnnt_ngram.h.
#include <algorithm>
#include <cinttypes>
#include <utility>

#include "api/arguments.h"
#include "api/guard.h"
#include "api/ngram/handle.h"
#include "lm/fields.h"
#include "lm/formats.h"
#include "text/characters.h"
#include "text/unicode.h"

using namespace rnnt;
using namespace rnnt::api;

namespace {

const lm::Model& model_of(const rnnt_ngram_model* model) {
  require_array("model", model, 1);
  return *model->shared;
}

// An accent may be a character apart, in the model or in the text.
lm::WordId find_in_any_form(const rnnt_ngram_model& handle, std::string_view word) {
  const lm::Model& model = *handle.shared;
  lm::WordId id = model.find(word);
  if (id != lm::kUnknownWord || text::is_ascii(word) || !text::is_utf8(word)) return id;
  if (!handle.is_known_as_utf8) text::require_utf8("the model", model.words());
  handle.is_known_as_utf8 = true;
  for (const auto to_form : {text::composed, text::decomposed}) {
    if (id == lm::kUnknownWord) id = model.find(text::to_utf8(to_form(text::to_characters(word))));
  }
  return id;
}

}  // namespace

RNNT_EXPORT rnnt_status rnnt_ngram_model_load(const char* path, rnnt_ngram_model** model) {
  return guarded([&] {
    require_array("path", path, 1);
    require_array("model", model, 1);
    auto made = std::make_unique<rnnt_ngram_model>();
    made->shared = lm::load_model(path);
    *model = made.release();
  });
}

RNNT_EXPORT rnnt_status rnnt_ngram_model_read(rnnt_read_function read, void* context,
                                              rnnt_ngram_model** model) {
  return guarded([&] {
    if (read == nullptr) fail(RNNT_INVALID_ARGUMENT, "read is NULL");
    require_array("model", model, 1);
    auto made = std::make_unique<rnnt_ngram_model>();
    made->shared = lm::read_model([&](char* buffer, size_t capacity) {
      const int64_t count = read(context, buffer, static_cast<int64_t>(capacity));
      if (count < 0 || static_cast<size_t>(count) > capacity)
        fail(RNNT_CALLBACK_FAILED, "read returned %" PRId64 " for a capacity of %zu", count, capacity);
      return count;
    });
    *model = made.release();
  });
}

RNNT_EXPORT void rnnt_ngram_model_destroy(rnnt_ngram_model* model) { delete model; }

RNNT_EXPORT rnnt_status rnnt_ngram_model_get_info(const rnnt_ngram_model* model, rnnt_ngram_info* info) {
  return guarded([&] {
    const lm::Model& checked = model_of(model);
    const lm::Size size = checked.size();
    write_struct("info", rnnt_ngram_info{0, checked.order(), size.words, size.entries, size.word_bytes},
                 info);
  });
}

RNNT_EXPORT rnnt_status rnnt_ngram_model_get_words(const rnnt_ngram_model* model, char* words,
                                                   int64_t capacity) {
  return guarded([&] {
    const int64_t needed = model_of(model).size().word_bytes;
    if (capacity < needed)
      fail(RNNT_BUFFER_TOO_SMALL, "capacity is %" PRId64 "; the words need %" PRId64, capacity, needed);
    require_array("words", words, needed);
    for (const std::string_view word : model->shared->words()) {
      words = std::copy(word.begin(), word.end(), words);
      *words++ = '\n';
    }
  });
}

RNNT_EXPORT rnnt_status rnnt_ngram_model_score(const rnnt_ngram_model* model, const char* text,
                                               int64_t text_bytes, int32_t boundaries, double* score,
                                               int64_t* unknown_words) {
  return guarded([&] {
    const lm::Model& checked = model_of(model);
    require_range("text_bytes", text_bytes, 0, INT64_MAX);
    require_array("text", text, text_bytes);
    require_range("boundaries", boundaries, 0, RNNT_SENTENCE_START | RNNT_SENTENCE_END);
    require_array("score", score, 1);
    require_array("unknown_words", unknown_words, 0);

    lm::Context contexts[2];
    lm::Context *context = &contexts[0], *next = &contexts[1];
    if ((boundaries & RNNT_SENTENCE_START) != 0) *context = checked.sentence_start();
    double total = 0;
    int64_t unknown = 0;
    const char* const end = text + text_bytes;
    while ((text = std::find_if_not(text, end, lm::is_separator)) != end) {
      const char* start = std::exchange(text, std::find_if(text, end, lm::is_separator));
      const lm::WordId word = find_in_any_form(*model, {start, static_cast<size_t>(text - start)});
      unknown += word == lm::kUnknownWord;
      total += checked.score(*context, word, *next);
      std::swap(context, next);
    }
    if ((boundaries & RNNT_SENTENCE_END) != 0) total += checked.score(*context, checked.find("</s>"), *next);
    *score = total * lm::kLogOf10;
    if (unknown_words != nullptr) *unknown_words = unknown;
  });
}
