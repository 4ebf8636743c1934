// The back-off rule, over any index of n-grams. An index has:
//
//   WordId find(std::string_view word)
//   Walk(index, context, word), which starts at the word's own entry, and has
//     Weights weights                  of the longest n-gram found so far
//     bool extend(int n, WordId older) moves to the entry of order n, if there is one
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "lm/model.h"
#include "os/file.h"

namespace rnnt::lm {

struct Weights {
  float probability, backoff;
};

// The back-off weight of an n-gram that begins no longer n-gram, so that a Context can drop its oldest word.
constexpr float kNoExtension = -0.0F;

inline bool has_no_extension(float backoff) { return backoff == 0 && std::signbit(backoff); }

struct Description {
  int order;
  Size size;
  std::string_view spellings;  // each ends with a NUL
};

template <class Index>
class IndexedModel final : public Model {
 public:
  IndexedModel(const Description& description, Index index, std::shared_ptr<const void> memory)
      : description_(description), index_(index), memory_(std::move(memory)) {}

  int order() const override { return description_.order; }
  Size size() const override { return description_.size; }
  WordId find(std::string_view word) const override { return index_.find(word); }

  float score(const Context& context, WordId word, Context& next) const override {
    const uint32_t longest_context = description_.order - 1;
    typename Index::Walk walk(index_, context, word);
    uint32_t matched = 0, kept = 0;
    for (WordId oldest = word; matched < longest_context; ++matched) {
      next.words[matched] = oldest;
      next.backoffs[matched] = walk.weights.backoff;
      kept = has_no_extension(walk.weights.backoff) ? kept : matched + 1;
      if (matched == context.length) break;
      oldest = context.words[matched];
      if (!walk.extend(static_cast<int>(matched) + 2, oldest)) break;
    }
    float total = walk.weights.probability;
    for (; matched < context.length; ++matched) total += context.backoffs[matched];
    next.length = kept;
    return total;
  }

  std::vector<std::string_view> words() const override {
    std::vector<std::string_view> words;
    std::string_view rest = description_.spellings;
    if (!rest.empty()) words.reserve(description_.size.words);
    for (size_t end = 0; (end = rest.find('\0')) != std::string_view::npos; rest.remove_prefix(end + 1))
      words.push_back(rest.substr(0, end));
    return words;
  }

 private:
  Description description_;
  Index index_;
  std::shared_ptr<const void> memory_;  // what description_ and index_ point into
};

}  // namespace rnnt::lm
