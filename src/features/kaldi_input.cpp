#include "features/kaldi_input.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/failure.h"
#include "core/numbers.h"
#include "features/chain.h"

namespace rnnt::features {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kSpace = " \t\r\n\f\v";

bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

template <class Number>
bool parse(std::string_view text, Number& number) {
  if (starts_with(text, "+") && !starts_with(text, "+-")) text.remove_prefix(1);
  return parse_number(text, number);
}

float narrow(double value) {
  if (!(std::abs(value) < 0x1.ffffffp127))
    fail(RNNT_INVALID_ARGUMENT, "the number %g is not a finite float", value);
  return static_cast<float>(value);
}

void require_length(int64_t count) {
  if (count < 0 || count > kMaxDim)
    fail(RNNT_INVALID_ARGUMENT, "a vector's length must be in [0, %d]", kMaxDim);
}

}  // namespace

std::string quoted(std::string_view text) {
  std::string shown(text.substr(0, 40));
  const bool is_ascii = std::all_of(shown.begin(), shown.end(), [](unsigned char c) { return c < 128; });
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  return "'" + shown + (is_ascii ? "'" : "' (with characters that are not ASCII)");
}

int32_t parse_integer(std::string_view text) {
  int32_t number = 0;
  if (!parse(text, number))
    fail(RNNT_INVALID_ARGUMENT, "expected a 32-bit integer, but found %s", quoted(text).c_str());
  return number;
}

KaldiInput::KaldiInput(std::string_view bytes) : bytes_(bytes), binary_(starts_with(bytes, "\0B"sv)) {
  if (binary_) next_ = 2;
  if (starts_with(bytes, "\xef\xbb\xbf")) next_ = 3;
  if (!binary_ && bytes.find('\0') != std::string_view::npos) {
    fail(RNNT_INVALID_ARGUMENT,
         "the file has zero bytes but is not a binary Kaldi model; if it is UTF-16 text, save it as UTF-8");
  }
}

std::string KaldiInput::place() const {
  if (binary_) return "byte " + std::to_string(last_);
  // A line ends at a line feed, or at a carriage return that has none after it.
  size_t line = 1;
  for (size_t i = 0; i < last_; ++i)
    line += bytes_[i] == '\n' || (bytes_[i] == '\r' && bytes_.substr(i + 1, 1) != "\n") ? 1 : 0;
  return "line " + std::to_string(line);
}

void KaldiInput::skip_space() { next_ = std::min(bytes_.find_first_not_of(kSpace, next_), bytes_.size()); }

bool KaldiInput::at_end() {
  skip_space();
  return next_ == bytes_.size();
}

bool KaldiInput::at_line_end() const {
  const size_t next = bytes_.find_first_not_of(" \t", next_);
  return next == std::string_view::npos || bytes_[next] == '\n' || bytes_[next] == '\r';
}

std::string_view KaldiInput::take(size_t bytes) {
  last_ = next_;
  if (bytes > bytes_.size() - next_) fail(RNNT_INVALID_ARGUMENT, "the file is cut off");
  next_ += bytes;
  return bytes_.substr(last_, bytes);
}

template <class T>
T KaldiInput::raw() {
  T value;
  std::memcpy(&value, take(sizeof value).data(), sizeof value);
  return value;
}

// Brackets and markers end a token too, as people leave out the space beside them.
std::string_view KaldiInput::token() {
  skip_space();
  const std::string_view rest = bytes_.substr(next_);
  const size_t stop = std::min(rest.find_first_of(" \t\r\n\f\v[]<>", 1), rest.size());
  const bool is_bracket = starts_with(rest, "[") || starts_with(rest, "]");
  const std::string_view found =
      take(rest.empty() || is_bracket ? 1 : stop + (rest.substr(stop, 1) == ">" ? 1 : 0));
  if (binary_ && next_ < bytes_.size() && bytes_[next_] == ' ') ++next_;
  return found;
}

bool KaldiInput::accept(std::string_view expected) {
  const size_t next = next_;
  const size_t last = last_;
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  const std::string_view found = at_end() ? "" : token();
  if (std::equal(found.begin(), found.end(), expected.begin(), expected.end(),
                 [&](char a, char b) { return lower(a) == lower(b); }))
    return true;
  next_ = next;
  last_ = last;
  return false;
}

void KaldiInput::expect(std::string_view expected) {
  if (!accept(expected))
    fail(RNNT_INVALID_ARGUMENT, "expected %s, but found %s", quoted(expected).c_str(),
         quoted(token()).c_str());
}

int32_t KaldiInput::integer() {
  if (!binary_) return parse_integer(token());
  if (raw<char>() != sizeof(int32_t)) fail(RNNT_INVALID_ARGUMENT, "expected a 32-bit integer");
  return raw<int32_t>();
}

float KaldiInput::real() {
  if (binary_) {
    const char size = raw<char>();
    if (size != sizeof(float) && size != sizeof(double)) fail(RNNT_INVALID_ARGUMENT, "expected a number");
    return narrow(size == sizeof(float) ? raw<float>() : raw<double>());
  }
  const std::string_view text = token();
  double number = 0;
  if (!parse(text, number))
    fail(RNNT_INVALID_ARGUMENT, "expected a number, but found %s", quoted(text).c_str());
  return narrow(number);
}

std::vector<int32_t> KaldiInput::integers() {
  std::vector<int32_t> found;
  if (binary_) {
    const int32_t count = integer();
    require_length(count);
    for (int i = 0; i < count; ++i) found.push_back(raw<int32_t>());
    return found;
  }
  for (expect("["); !accept("]"); require_length(static_cast<int64_t>(found.size())))
    found.push_back(integer());
  return found;
}

std::vector<float> KaldiInput::reals() {
  std::vector<float> found;
  if (binary_) {
    const bool is_double = accept("DV");
    if (!is_double) expect("FV");
    const int32_t count = integer();
    require_length(count);
    for (int i = 0; i < count; ++i) found.push_back(narrow(is_double ? raw<double>() : raw<float>()));
    return found;
  }
  for (expect("["); !accept("]"); require_length(static_cast<int64_t>(found.size()))) found.push_back(real());
  return found;
}

}  // namespace rnnt::features
