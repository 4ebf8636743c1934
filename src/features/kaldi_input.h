// Kaldi's tokens, numbers and vectors, in text or in binary.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rnnt::features {

class KaldiInput {
 public:
  explicit KaldiInput(std::string_view bytes);

  bool at_end();
  bool at_line_end() const;
  std::string_view token();
  // Takes the next token only if it is this one, in any case.
  bool accept(std::string_view expected);
  void expect(std::string_view expected);

  int32_t integer();
  float real();
  std::vector<int32_t> integers();
  std::vector<float> reals();

  // "line 3" or "byte 17": where the last thing that was read begins.
  std::string place() const;

 private:
  void skip_space();
  std::string_view take(size_t bytes);
  template <class T>
  T raw();

  std::string_view bytes_;
  bool binary_;
  size_t next_ = 0;
  size_t last_ = 0;
};

int32_t parse_integer(std::string_view text);

// Short, and free of bytes that a terminal would act on.
std::string quoted(std::string_view text);

}  // namespace rnnt::features
