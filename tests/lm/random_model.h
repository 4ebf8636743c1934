// A small model of any order, its ARPA text, and its scores by the definition of backing off.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace test {

// Words are letters, with < for <s>, > for </s> and ? for <unk>. Any suffix or context of an entry may be
// missing. `below(n)` draws a number in [0, n).
class RandomModel {
 public:
  template <class Below>
  explicit RandomModel(Below below) : order_(1 + below(10)) {
    const std::string words = std::string("<>a?bcd").substr(0, 3 + below(5));
    // Eighths, whose sums are exact. Back-offs may be positive, but never lift a probability above 1.
    const auto add = [&](const std::string& ngram) {
      entries_[ngram] = {-(16 + below(32)) / 8.0, below(3) == 0 ? 0 : (1 - below(16)) / 8.0};
    };
    for (const char word : words) add({word});
    for (int count = below(40); count > 0; --count) {
      std::string text = below(2) == 0 ? "<" : "";
      for (int left = 1 + below(12); left > 0; --left) text += words[1 + below(words.size() - 1)];
      texts_.push_back(text.substr(text[0] == '<' ? 1 : 0));
      for (int left = below(8); left > 0; --left) {
        const size_t start = below(text.size());
        add(text.substr(start, 1 + below(order_)));
      }
    }
    texts_.insert(texts_.end(), {"", "z", "azab"});
  }

  // Texts that meet long entries.
  const std::vector<std::string>& texts() const { return texts_; }

  static std::string spell(const std::string& letters) {
    std::string text;
    for (const char letter : letters) {
      text += letter == '<' ? "<s>" : letter == '>' ? "</s>" : letter == '?' ? "<unk>" : std::string{letter};
      text += ' ';
    }
    return text;
  }

  std::string arpa() const {
    std::string header = "\\data\\\n", body;
    for (size_t n = 1; n <= order_; ++n) {
      int count = 0;
      body += "\n\\" + std::to_string(n) + "-grams:\n";
      for (const auto& [ngram, entry] : entries_) {
        if (ngram.size() != n) continue;
        ++count;
        body += std::to_string(entry.probability) + '\t' + spell(ngram);
        body += entry.backoff == 0 || n == order_ ? "\n" : std::to_string(entry.backoff) + '\n';
      }
      header += "ngram " + std::to_string(n) + '=' + std::to_string(count) + '\n';
    }
    return header + body + "\n\\end\\\n";
  }

  // From <s> through </s>.
  double log10(const std::string& letters) const {
    std::string history = "<";
    double total = 0;
    for (const char letter : letters + '>') {
      history += entries_.count({letter}) != 0 ? letter : '?';
      if (history.size() > order_) history.erase(0, 1);
      total += last_word(history);
    }
    return total;
  }

 private:
  struct Entry {
    double probability, backoff;
  };

  double last_word(const std::string& ngram) const {
    if (const auto found = entries_.find(ngram); found != entries_.end()) return found->second.probability;
    if (ngram.size() == 1) return -100;
    const auto context = entries_.find(ngram.substr(0, ngram.size() - 1));
    return (context == entries_.end() ? 0 : context->second.backoff) + last_word(ngram.substr(1));
  }

  size_t order_;
  std::map<std::string, Entry> entries_;
  std::vector<std::string> texts_;
};

}  // namespace test
