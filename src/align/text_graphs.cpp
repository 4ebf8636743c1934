#include "align/text_graphs.h"

#include <algorithm>
#include <cinttypes>
#include <unordered_map>
#include <utility>

#include "core/failure.h"
#include "text/characters.h"
#include "text/respelling.h"
#include "threads/cancellation.h"

namespace rnnt::align {
namespace {

// In nats, tuned on wav2vec2.
constexpr double kOpeningCost = 8;
constexpr double kAsideCost = 8;
constexpr double kLostSpaceCost = 3;
constexpr double kShortFormCost = 2;

// A segment's keys in a row, with a node after each byte.
class SegmentBuilder {
 public:
  SegmentBuilder(GraphBuilder& graph, const SpeltSounds& sounds)
      : graph_(graph), trie_(sounds), sounds_(sounds.sounds()) {}

  void add(const std::vector<SpeltWord>& words, int first_word, double skip_penalty) {
    nodes_.push_back(graph_.begin_segment(skip_penalty * sure_letters(words)));
    std::vector<int> starts;
    const SpeltWord* before = nullptr;
    bool may_be_first = true;
    size_t note_end = 0;
    for (size_t i = 0; i < words.size(); ++i) {
      const SpeltWord& word = words[i];
      starts.push_back(nodes_.back());
      note_end = std::max(note_end, i + word.note_words);
      if (word.parts.empty()) continue;
      if (before != nullptr) graph_.add({nodes_.back(), nodes_.back(), sounds_.aside(), kNone, kAsideCost});
      const bool is_joined = before != nullptr && before->bytes.end == word.bytes.begin;
      add_word(word, first_word + static_cast<int>(i), is_joined,
               may_be_first || is_joined ? 0 : kLostSpaceCost);
      before = &word;
      may_be_first = may_be_first && i < note_end;
    }
    starts.push_back(nodes_.back());
    for (size_t i = 0; i < words.size(); ++i) {
      const int end = starts[i + words[i].note_words];
      if (end > starts[i]) graph_.add({starts[i], end, Arc::kNoFrame});
    }
    add_space(0);
    add_spellings();
    graph_.end_segment();
  }

 private:
  static constexpr char kWildcard = '\0';

  // A word that may match anything, or nothing, is no evidence that its segment was spoken.
  static int sure_letters(const std::vector<SpeltWord>& words) {
    int letters = 0;
    for (size_t i = 0; i < words.size(); i += std::max(words[i].note_words, 1)) {
      const SpeltWord& word = words[i];
      if (word.note_words > 0 || word.parts.empty()) continue;
      letters += letters > 0 ? 1 : 0;
      for (const std::string& part : word.parts)
        letters += word.is_short_form || part.empty() ? 1 : letters_in(part);
    }
    return std::max(letters, 1);
  }

  static bool is_unspaced(std::string_view key) {
    return !key.empty() && text::is_unspaced(text::first_character(key).code);
  }

  void add_byte(char byte, int unit, int resting) {
    bytes_ += byte;
    units_.push_back(byte == ' ' ? kNone : unit);
    nodes_.push_back(graph_.add_node(resting, unit));
    if (byte != ' ' && byte != kWildcard) graph_.add_symbol(static_cast<unsigned char>(byte));
  }

  void add_space(double cost_without) {
    add_byte(' ', unit_, cost_without > 0 ? sounds_.blank : sounds_.quiet());
    graph_.add({nodes_.end()[-2], nodes_.back(), Arc::kNoFrame, kNone, cost_without});
  }

  void add_word(const SpeltWord& word, int number, bool is_joined, double cost_without_space) {
    const bool continues_script = is_joined && is_unspaced(word.parts[0]) && ends_unspaced_;
    const int before = nodes_.back();
    if (!continues_script) add_space(is_unspaced(word.parts[0]) ? 0 : cost_without_space);
    bool is_spelt = false;
    for (const std::string& part : word.parts) {
      if (&part != word.parts.data()) add_space(0);
      unit_ = graph_.add_unit(number, word.letters, part.empty());
      ends_unspaced_ = is_unspaced(part);
      is_spelt = is_spelt || !part.empty();
      if (part.empty()) {
        add_byte(kWildcard, unit_, sounds_.blank);
        graph_.add({nodes_.end()[-2], nodes_.back(), sounds_.wildcard(), unit_});
      }
      for (size_t at = 0; at < part.size(); ++at)
        add_byte(part[at], unit_, ends_unspaced_ && at + 1 == part.size() ? sounds_.quiet() : sounds_.blank);
    }
    if (word.is_short_form && is_spelt)
      graph_.add({before, nodes_.back(), sounds_.wildcard(), graph_.add_unit(number, word.letters, true),
                  kShortFormCost});
  }

  void add_spellings() {
    for (size_t at = 0; at < bytes_.size(); ++at) {
      trie_.for_each_prefix(std::string_view(bytes_).substr(at), [&](int sound, size_t count) {
        graph_.add(
            {nodes_[at], nodes_[at + count], sound, units_[bytes_[at] == ' ' && count > 1 ? at + 1 : at]});
      });
    }
  }

  GraphBuilder& graph_;
  const SpeltSounds& trie_;
  const Sounds& sounds_;
  std::string bytes_;
  std::vector<int> units_;  // of each byte
  std::vector<int> nodes_;  // before each byte, and after the last
  int unit_ = kNone;
  bool ends_unspaced_ = false;
};

std::vector<std::string> keys_of_parts(std::string_view word, const text::Vocabulary& vocabulary) {
  std::vector<std::string> keys;
  for (const std::string& part : text::respell(word, vocabulary)) {
    if (part.empty()) keys.emplace_back();
    text::for_each_field(key_of(part, vocabulary), [&](std::string_view key) { keys.emplace_back(key); });
  }
  return keys;
}

// Wildcards match anything, so a text in another script would get times that mean nothing.
void require_spellable(const std::vector<std::string_view>& segments, const SpeltText& text) {
  const auto is_letter = [](int character) { return text::kind_of(character) == text::kLetter; };
  const auto is_digit = [](int character) { return text::kind_of(character) == text::kDigit; };
  int64_t spelt = 0;
  int64_t all = 0;
  std::string_view example;
  for (size_t s = 0; s < text.size(); ++s) {
    for (const SpeltWord& word : text[s]) {
      const std::string_view typed = word.bytes.in(segments[s]);
      if (word.parts.empty() || !text::any_character(typed, is_letter) ||
          text::any_character(typed, is_digit))
        continue;
      ++all;
      spelt += word.parts[0].empty() ? 0 : 1;
      if (word.parts[0].empty() && example.empty()) example = typed;
    }
  }
  if (5 * spelt >= all) return;
  fail(RNNT_INVALID_ARGUMENT,
       "the vocabulary can spell only %" PRId64 " of %" PRId64
       " words, and not %s. Is the model for this language and script?",
       spelt, all, text::quoted(example, '\'').c_str());
}

}  // namespace

Graph graph_of(const LabelledText& text, const Sounds& sounds, const SkipPenalty& skip_penalty) {
  GraphBuilder graph(sounds, 0);
  for (int s = 0; s < text.segments; ++s) {
    const auto first = static_cast<int>(text.segment_offsets[s]);
    const auto end = static_cast<int>(text.segment_offsets[s + 1]);
    if (first == end) {
      graph.add_empty_segment();
      continue;
    }
    int64_t labels = sounds.space != kNone ? end - first - 1 : 0;
    for (int word = first; word < end; ++word)
      labels += std::max<int64_t>(text.word_offsets[word + 1] - text.word_offsets[word], 1);
    int node = graph.begin_segment(skip_penalty(s) * static_cast<double>(labels));
    const auto add = [&](int sound, int unit) {
      const int before = std::exchange(node, graph.add_node(sounds.blank, unit));
      graph.add({before, node, sound, unit});
      if (sound != sounds.space && sound != sounds.wildcard()) graph.add_symbol(sound);
    };
    for (int word = first; word < end; ++word) {
      if (word > first && sounds.space != kNone) add(sounds.space, kNone);
      const bool is_wildcard = text.word_offsets[word] == text.word_offsets[word + 1];
      const int unit = graph.add_unit(word, 0, is_wildcard);
      if (is_wildcard) add(sounds.wildcard(), unit);
      for (int64_t i = text.word_offsets[word]; i < text.word_offsets[word + 1]; ++i)
        add(text.labels[i], unit);
    }
    graph.end_segment();
  }
  return graph.finish(static_cast<int>(text.segment_offsets[text.segments]));
}

SpeltText spell_text(const std::vector<std::string_view>& segments, const text::Vocabulary& vocabulary) {
  threads::Cancellation cancellation;
  std::unordered_map<std::string_view, std::vector<std::string>> parts_of;
  SpeltText text;
  for (const std::string_view segment : segments) {
    std::vector<SpeltWord>& words = text.emplace_back();
    for (text::TypedWord word : text::read_typed_words(segment)) {
      if (words.size() % 256 == 0) cancellation.fail_if_requested();
      const std::string_view typed = word.bytes.in(segment);
      // Phonemes may look like anything.
      if (vocabulary.has_only_words() && vocabulary.spell(typed)) word = {word.bytes};
      const auto [known, is_new] = parts_of.try_emplace(typed);
      if (is_new) known->second = keys_of_parts(typed, vocabulary);
      words.push_back({word, word.is_time_stamp ? std::vector<std::string>() : known->second,
                       std::max(letters_in(key_of(typed, vocabulary)), 1)});
    }
  }
  require_spellable(segments, text);
  return text;
}

Graph graph_of(const SpeltText& text, const SpeltSounds& sounds, const SkipPenalty& skip_penalty) {
  threads::Cancellation cancellation;
  GraphBuilder graph(sounds.sounds(), kOpeningCost);
  int words = 0;
  for (int s = 0; s < static_cast<int>(text.size()); ++s) {
    cancellation.fail_if_requested();
    const auto is_silent = [](const SpeltWord& word) { return word.parts.empty(); };
    if (std::all_of(text[s].begin(), text[s].end(), is_silent)) {
      graph.add_empty_segment();
    } else {
      SegmentBuilder(graph, sounds).add(text[s], words, skip_penalty(s));
    }
    words += static_cast<int>(text[s].size());
  }
  return graph.finish(words);
}

}  // namespace rnnt::align
