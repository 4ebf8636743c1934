#include "support/decode_reference.h"

#include <cmath>
#include <tuple>

namespace test {
namespace {

double log_add(double a, double b) {
  if (a < b) std::swap(a, b);
  return b == -HUGE_VAL ? a : a + std::log1p(std::exp(b - a));
}

double hotword_score(const std::vector<Hotword>& hotwords, const Tokens& tokens, bool finished) {
  double earned = 0;
  double partial_bonus = 0;
  for (const Hotword& hotword : hotwords) {
    for (auto start = tokens.begin(); start != tokens.end(); ++start) {
      const auto [in_text, in_word] =
          std::mismatch(start, tokens.end(), hotword.tokens.begin(), hotword.tokens.end());
      const double worth = hotword.bonus * static_cast<double>(in_text - start);
      if (in_word == hotword.tokens.end()) {
        earned += worth;
      } else if (in_text == tokens.end() && !finished) {
        partial_bonus = std::max(partial_bonus, worth);
      }
    }
  }
  return earned + partial_bonus;
}

Text scored(const Decoding& decoding, const Tokens& tokens, double acoustic, bool finished) {
  Text text{tokens, {}, 0, acoustic, 0, hotword_score(decoding.hotwords, tokens, finished)};
  if (decoding.has_model) {
    uint64_t state = decoding.model.seed;
    for (const int token : tokens)
      text.language += decoding.model.score(state = HashModel::after(state, token));
    if (finished) text.language += decoding.model.score(HashModel::after(state, -1));
  }
  text.score = acoustic + (text.language + text.hotwords);
  return text;
}

struct Paths {
  double sum = -HUGE_VAL;
  double viterbi = -HUGE_VAL;
  Tokens frames;

  // Among equal Viterbi scores the first stays.
  void add(const Paths& other, double score = 0) {
    sum = log_add(sum, other.sum + score);
    if (other.viterbi + score > viterbi)
      std::tie(viterbi, frames) = std::pair(other.viterbi + score, other.frames);
  }
};

struct Prefix {
  Tokens tokens;
  Paths blank;
  Paths label;
  std::pair<int, int> tie_order;  // the new token or -1, then the rank of its source
  double score = 0;

  Paths all() const {
    Paths both = blank;
    both.add(label);
    return both;
  }
};

bool makes_hypotheses(const Decoding& decoding, const std::vector<double>& row, int token) {
  int better = 0;
  for (int v = 0; v < decoding.classes; ++v) {
    if (v != decoding.options.blank && std::pair(row[v], -v) > std::pair(row[token], -token)) ++better;
  }
  const rnnt_search& search = decoding.search;
  return (search.max_classes == 0 || better < search.max_classes) &&
         (search.class_margin == 0 ||
          row[token] >= *std::max_element(row.begin(), row.end()) - search.class_margin);
}

bool is_better(const Prefix& a, const Prefix& b) {
  return std::pair(-a.score, a.tie_order) < std::pair(-b.score, b.tie_order);
}

std::vector<Prefix> best_of(std::vector<Prefix> all, const rnnt_search& search) {
  std::sort(all.begin(), all.end(), is_better);
  all.resize(std::min<size_t>(all.size(), search.beam_width));
  const double margin = search.score_margin > 0 ? search.score_margin : HUGE_VAL;
  while (!all.empty() && (all.back().score == -HUGE_VAL || all.back().score < all.front().score - margin))
    all.pop_back();
  return all;
}

std::vector<Prefix> step(const Decoding& decoding, const std::vector<Prefix>& beam,
                         const std::vector<double>& row, int frame) {
  const int count = static_cast<int>(beam.size());
  std::map<Tokens, Prefix> next;
  for (int rank = 0; rank < count; ++rank) {
    const Prefix& old = beam[rank];
    Prefix& stay = next[old.tokens] = {old.tokens, {}, {}, {-1, rank}};
    stay.blank.add(old.all(), row[decoding.options.blank]);
    if (!old.tokens.empty()) stay.label.add(old.label, row[old.tokens.back()]);
  }
  for (int token = 0; token < decoding.classes; ++token) {
    const bool allowed = makes_hypotheses(decoding, row, token);
    for (int rank = 0; token != decoding.options.blank && rank < count; ++rank) {
      const Prefix& old = beam[rank];
      Paths paths = !old.tokens.empty() && old.tokens.back() == token ? old.blank : old.all();
      paths.frames.push_back(frame);
      Tokens longer = old.tokens;
      longer.push_back(token);
      if (allowed) next.try_emplace(longer, Prefix{longer, {}, {}, {token, rank}});
      if (next.count(longer) != 0) next[longer].label.add(paths, row[token]);
    }
  }
  std::map<Tokens, Prefix> kept;
  for (const bool with_partial : {true, false}) {
    std::vector<Prefix> ranked;
    for (auto& [tokens, prefix] : next) {
      const Text text = scored(decoding, tokens, prefix.all().sum, false);
      prefix.score = text.score;
      ranked.push_back(prefix);
      if (!with_partial)
        ranked.back().score =
            text.acoustic + (text.language + hotword_score(decoding.hotwords, tokens, true));
    }
    for (const Prefix& prefix : best_of(ranked, decoding.search)) kept[prefix.tokens] = next[prefix.tokens];
  }
  std::vector<Prefix> both;
  both.reserve(kept.size());
  for (const auto& [tokens, prefix] : kept) both.push_back(prefix);
  std::sort(both.begin(), both.end(), is_better);
  return both;
}

}  // namespace

std::map<Tokens, EnumeratedText> enumerate_texts(const Decoding& decoding, const Rows& rows) {
  std::map<Tokens, EnumeratedText> texts;
  const int64_t paths = std::llround(std::pow(decoding.classes, rows.size()));
  for (int64_t path = 0; path < paths; ++path) {
    Tokens tokens;
    Tokens frames;
    double score = 0;
    int previous = -1;
    int64_t digits = path;
    for (int t = 0; t < static_cast<int>(rows.size()); ++t, digits /= decoding.classes) {
      const int token = static_cast<int>(digits % decoding.classes);
      score += rows[t][token];
      if (token != previous && token != decoding.options.blank) {
        tokens.push_back(token);
        frames.push_back(t);
      }
      previous = token;
    }
    if (scored(decoding, tokens, score, true).score == -HUGE_VAL) continue;
    const double others = texts.count(tokens) != 0 ? texts[tokens].text.acoustic : -HUGE_VAL;
    texts[tokens].text = scored(decoding, tokens, log_add(others, score), true);
    double& viterbi = texts[tokens].viterbi_scores.try_emplace(frames, score).first->second;
    viterbi = std::max(viterbi, score);
  }
  return texts;
}

Texts textbook_search(const Decoding& decoding, const Rows& rows) {
  std::vector<Prefix> beam{{{}, {0, 0, {}}, {}, {}}};
  for (int t = 0; t < static_cast<int>(rows.size()); ++t) beam = step(decoding, beam, rows[t], t);
  Texts texts;
  for (const Prefix& prefix : beam) {
    Text text = scored(decoding, prefix.tokens, prefix.all().sum, true);
    text.frames = prefix.all().frames;
    if (text.score > -HUGE_VAL) texts.push_back(text);
  }
  std::stable_sort(texts.begin(), texts.end(),
                   [](const Text& a, const Text& b) { return a.score > b.score; });
  texts.resize(std::min<size_t>(texts.size(), std::max(decoding.search.nbest, 1)));
  return texts;
}

}  // namespace test
