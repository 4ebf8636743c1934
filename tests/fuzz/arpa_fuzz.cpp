// The reader of ARPA text: sound models against the definition, then the same with edits, and raw bytes.
#include "../lm/random_model.h"
#include "ngrams.h"

using namespace fuzz;

FUZZ(bytes, size) {
  query(test::Ngrams::read({reinterpret_cast<const char*>(bytes), size}), "a b a");

  Draw draw(bytes, size);
  // First, so that short inputs have edits too.
  struct Edit {
    size_t at, removed;
    std::string inserted;
  };
  std::vector<Edit> edits(draw.below(4));
  for (Edit& edit : edits) {
    edit = {
        draw_offset(draw), draw.among<size_t>({0, 1, 2, 7, 30, SIZE_MAX}),
        draw.among({"", "\n", "\r", "\t", "\\", "-", "e", "e38", "9", "99999999999", "-inf", "<UNK>", "a "})};
    if (draw.one_in(4)) edit.inserted = draw.text() + static_cast<char>(draw.below(256));
  }
  const auto piece = draw.among<size_t>({SIZE_MAX, 61});

  const test::RandomModel reference([&](size_t count) { return draw.below(static_cast<int>(count)); });
  std::string arpa = reference.arpa();
  for (const Edit& edit : edits) arpa.replace(edit.at % (arpa.size() + 1), edit.removed, edit.inserted);
  const test::Ngrams ngrams = test::Ngrams::read(arpa, piece);
  std::string all;
  for (const std::string& letters : reference.texts()) {
    const std::string text = test::RandomModel::spell(letters);
    if (edits.empty())
      require(std::abs(ngrams.log10(text) - reference.log10(letters)) < 1e-6, "it backs off");
    all += text;
  }
  query(ngrams, all);
  return 0;
}
