#include "text/vocabulary.h"

#include <algorithm>
#include <charconv>
#include <climits>

#include "rnnt_text.h"
#include "text/characters.h"
#include "text/marks.h"

namespace rnnt::text {
namespace {

constexpr std::string_view kPieceMark = "\xe2\x96\x81";  // U+2581
constexpr std::string_view kContinuationMark = "##";

bool continues_word(std::string_view token) {
  return token.size() > 2 && token.substr(0, 2) == kContinuationMark;
}

// A tab or a line end parts words too, but only ever got into a vocabulary by accident.
bool is_gap(std::string_view token) { return token == "<space>" || token == " "; }

bool is_in_brackets(std::string_view token) {
  return token.size() > 2 &&
         ((token.front() == '<' && token.back() == '>') || (token.front() == '[' && token.back() == ']'));
}

// The value of a byte token such as "<0x41>".
std::optional<char> byte_of(std::string_view token) {
  if (token.size() != 6 || token.substr(0, 3) != "<0x" || token.back() != '>') return {};
  unsigned char byte = 0;
  if (std::from_chars(&token[3], &token[5], byte, 16).ptr != &token[5]) return {};
  return static_cast<char>(byte);
}

int detect_style(const std::vector<std::string_view>& tokens) {
  const auto has_mark = [](std::string_view token) {
    return token.find(kPieceMark) != std::string_view::npos;
  };
  if (std::any_of(tokens.begin(), tokens.end(), has_mark)) return RNNT_TOKENS_SENTENCEPIECE;
  if (std::any_of(tokens.begin(), tokens.end(), continues_word)) return RNNT_TOKENS_WORDPIECE;
  return RNNT_TOKENS_CHARACTERS;
}

std::string without_marks(std::string_view token, int style, bool bar_is_gap) {
  if (const std::optional<char> byte = byte_of(token)) return {*byte};
  if (token.empty()) return {};
  if (is_gap(token) || (style == RNNT_TOKENS_CHARACTERS && bar_is_gap && token == "|")) return " ";
  if (style == RNNT_TOKENS_WORDPIECE && continues_word(token)) return std::string(token.substr(2));
  if (style == RNNT_TOKENS_WORDPIECE || style == RNNT_TOKENS_WORDS) return " " + std::string(token);
  std::string plain(token);
  if (style == RNNT_TOKENS_SENTENCEPIECE) {
    for (size_t at = 0; (at = plain.find(kPieceMark, at)) != std::string::npos;) {
      plain.replace(at, kPieceMark.size(), " ");
    }
  }
  return plain;
}

std::string with_single_spaces(std::string text) {
  std::replace_if(text.begin(), text.end(), is_space, ' ');
  text.erase(std::unique(text.begin(), text.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
             text.end());
  return text;
}

bool is_only_marks(std::string_view spelling) {
  bool has_word = false;
  bool has_sound = false;
  for_each_field(spelling, [&](std::string_view word) {
    has_word = true;
    has_sound = has_sound || !trim_marks(word).empty();
  });
  return has_word && !has_sound;
}

// SentencePiece's sign for it, which it also writes as a word apart.
std::string unknown_sign(int style) {
  return style == RNNT_TOKENS_CHARACTERS ? "⁇" : style == RNNT_TOKENS_SENTENCEPIECE ? " ⁇ " : " ⁇";
}

std::string spelling_of(std::string_view token, int role, int style, bool bar_is_gap) {
  if (role == RNNT_TOKEN_BY_NAME) {
    const bool is_text = !is_in_brackets(token) || byte_of(token) || is_gap(token);
    role = is_text ? RNNT_TOKEN_WRITTEN : RNNT_TOKEN_SPECIAL;
  }
  if (role == RNNT_TOKEN_WRITTEN) return with_single_spaces(without_marks(token, style, bar_is_gap));
  const std::string name = in_case(token, Case::kSmall);
  const std::string inner = is_in_brackets(name) ? name.substr(1, name.size() - 2) : "";
  const bool is_unknown = inner == "unk" || inner == "unknown" || inner == "oov";
  return role == RNNT_TOKEN_SPECIAL && is_unknown ? unknown_sign(style) : "";
}

}  // namespace

Vocabulary::Vocabulary(const std::vector<std::string_view>& tokens, const int32_t* special, int blank,
                       int style)
    : blank_(blank),
      names_(tokens.begin(), tokens.end()),
      spellings_(tokens.size()),
      is_mark_(tokens.size()),
      can_begin_word_(tokens.size()),
      ends_unspaced_(tokens.size()),
      is_byte_(tokens.size()) {
  if (style == RNNT_TOKENS_DETECT) style = detect_style(tokens);
  marks_first_word_ = style != RNNT_TOKENS_CHARACTERS;
  const auto gaps = std::count_if(tokens.begin(), tokens.end(), is_gap);
  const bool bar_is_gap = gaps == (is_gap(tokens[blank]) ? 1 : 0);
  for (int token = 0; token < size(); ++token) {
    if (token == blank) continue;
    const int role = special != nullptr ? special[token] : RNNT_TOKEN_BY_NAME;
    const std::string& spelling = spellings_[token] = spelling_of(tokens[token], role, style, bar_is_gap);
    if (spelling.empty()) continue;
    is_mark_[token] = is_only_marks(spelling);
    can_begin_word_[token] = !is_mark_[token] && (!marks_first_word_ || spelling[0] == ' ' ||
                                                  any_character(spelling, is_unspaced));
    ends_unspaced_[token] = is_unspaced(last_character(spelling).code);
    is_byte_[token] = byte_of(tokens[token]).has_value();
    continues_words_ = continues_words_ || spelling[0] != ' ';
    writes_spaces_ = writes_spaces_ || spelling.find(' ') != std::string::npos;
    if (spelling == "\x80") alphabet_.add_all_bytes();
    // Byte tokens and names in brackets say nothing of the letters that the model was trained to write.
    if (!is_in_brackets(tokens[token])) alphabet_.add(spelling);
  }
  // Of tokens with equal spellings, spell() uses the first, but a byte token only if there is no other.
  for (const bool bytes : {false, true}) {
    for (int token = 0; token < size(); ++token) {
      if (is_byte_[token] == bytes && !spellings_[token].empty()) index(token);
    }
  }
}

std::string Vocabulary::listed_form(std::string_view typed) const {
  std::string form = alphabet_.normalized(typed);
  // Small letters in place of capitals that the alphabet lacks must not look like a choice of case.
  if (case_of(form) != Case::kMixed || case_of(typed) != Case::kCapitals) return form;
  return alphabet_.normalized(in_case(typed, Case::kSmall));
}

void Vocabulary::index(int token) {
  int node = 0;
  for (const char byte : spellings_[token]) {
    const int fresh = static_cast<int>(token_at_.size());
    node = edges_.find_or_add(node, static_cast<unsigned char>(byte), fresh);
    if (node == fresh) token_at_.push_back(kNone);
  }
  if (token_at_[node] == kNone) token_at_[node] = token;
}

int Vocabulary::word_separator() const {
  const int node = marks_first_word_ ? kNone : edges_.find(0, ' ');
  return node != kNone ? token_at_[node] : kNone;
}

Written Vocabulary::write(const std::vector<int32_t>& tokens) const {
  Written written;
  written.places.reserve(tokens.size());
  bool in_word = false;
  for (int place = 0; place < static_cast<int>(tokens.size()); ++place) {
    for (const char byte : spellings_[tokens[place]]) {
      if (byte != ' ' && !in_word && !written.text.empty()) written.text += ' ';
      in_word = byte != ' ';
      if (in_word) written.text += byte;
    }
    while (written.places.size() < written.text.size()) written.places.push_back(place);
  }
  written.last_word_may_grow = in_word && continues_words_;

  std::vector<WordBytes> words;
  for_each_field(written.text, [&](std::string_view run) {
    const size_t begin = run.data() - written.text.data();
    cut_into_words(written.text, {begin, begin + run.size()}, words);
  });
  written.words.reserve(words.size());
  for (const WordBytes word : words) {
    const bool shares_token = !written.words.empty() && written.words.back().end == word.begin &&
                              written.places[word.begin - 1] == written.places[word.begin];
    (shares_token ? written.words.back() : written.words.emplace_back(word)).end = word.end;
  }
  return written;
}

// A shortest path through the bytes of " text ", whose arcs are tokens.
std::optional<std::vector<int32_t>> Vocabulary::spell(std::string_view text) const {
  const std::string bytes = with_single_spaces(" " + std::string(text) + " ");
  if (bytes.size() == 1) return std::vector<int32_t>{};
  constexpr int64_t kUnreached = INT64_MAX;
  constexpr int64_t kLastResort = int64_t{1} << 40;
  struct Arrival {
    int64_t cost = kUnreached;
    size_t from = 0;
    int token = kNone;
  };
  std::vector<Arrival> arrivals(bytes.size() + 1);
  arrivals[0].cost = 0;
  arrivals[1].cost = marks_first_word_ ? kLastResort : 0;

  const auto try_tokens = [&](size_t from, size_t first_byte) {
    int node = 0;
    for (size_t at = first_byte; at < bytes.size(); ++at) {
      node = edges_.find(node, static_cast<unsigned char>(bytes[at]));
      if (node == kNone) return;
      const int64_t cost = arrivals[from].cost + 1;
      if (token_at_[node] != kNone && cost < arrivals[at + 1].cost)
        arrivals[at + 1] = {cost, from, token_at_[node]};
    }
  };
  for (size_t from = 0; from < bytes.size(); ++from) {
    if (arrivals[from].cost == kUnreached) continue;
    try_tokens(from, from);
    // One token may end with the space that the next begins with.
    if (from > 0 && bytes[from - 1] == ' ') try_tokens(from, from - 1);
  }

  size_t at = bytes.size() - (arrivals[bytes.size() - 1].cost <= arrivals.back().cost ? 1 : 0);
  if (arrivals[at].cost == kUnreached) return {};
  std::vector<int32_t> tokens;
  for (; arrivals[at].token != kNone; at = arrivals[at].from) tokens.push_back(arrivals[at].token);
  std::reverse(tokens.begin(), tokens.end());
  return tokens;
}

}  // namespace rnnt::text
