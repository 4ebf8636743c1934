// Timed text in each format, byte for byte. tests/python/test_cues.py has other projects' parsers read it.
#include <cmath>
#include <string>
#include <vector>

#include "rnnt_cues.h"
#include "support/catch.h"

namespace {

struct Cue {
  std::string text;
  double start = 0;
  double end = 1;
};

struct Cues {
  std::string texts;
  std::vector<int64_t> offsets{0};
  std::vector<double> times;
  int64_t count = 0;

  Cues(std::initializer_list<Cue> cues) {
    for (const Cue& cue : cues) {
      texts += cue.text;
      offsets.push_back(static_cast<int64_t>(texts.size()));
      times.insert(times.end(), {cue.start, cue.end});
      ++count;
    }
  }
};

// The file, or else the message of the failure.
template <class Write, class... Details>
std::string written(Write write, const Cues& cues, Details... details) {
  const auto call = [&](char* file, int64_t capacity, int64_t* bytes) {
    return write(cues.texts.data(), cues.offsets.data(), cues.times.data(), details..., file, capacity,
                 bytes);
  };
  int64_t bytes = -1;
  if (call(nullptr, 0, &bytes) != RNNT_SUCCESS) return rnnt_last_error();
  std::string file(bytes + 1, '~');
  if (bytes > 0) CHECK(call(file.data(), bytes - 1, &bytes) == RNNT_BUFFER_TOO_SMALL);
  CHECK(file == std::string(file.size(), '~'));
  CHECK(call(file.data(), bytes, &bytes) == RNNT_SUCCESS);
  CHECK(file.back() == '~');
  return file.substr(0, bytes);
}

std::string srt(const Cues& cues) { return written(rnnt_cues_to_srt, cues, cues.count); }
std::string webvtt(const Cues& cues) { return written(rnnt_cues_to_webvtt, cues, cues.count); }

std::string ctm(const Cues& cues, const std::string& recording, const double* confidences = nullptr) {
  const auto bytes = static_cast<int64_t>(recording.size());
  return written(rnnt_cues_to_ctm, cues, confidences, cues.count, recording.data(), bytes, 1);
}

// Tiers are named "a" and "b".
std::string textgrid(const Cues& cues, const std::vector<int64_t>& tier_offsets, double duration) {
  const int64_t name_offsets[] = {0, 1, 2};
  const auto tiers = static_cast<int64_t>(tier_offsets.size()) - 1;
  return written(rnnt_cues_to_textgrid, cues, tier_offsets.data(), "ab", &name_offsets[0], tiers, duration);
}

// The values of its intervals, in one line.
std::string intervals(const std::string& grid) {
  const std::string indent = "\n            ";
  std::string values;
  for (size_t at = 0; (at = grid.find(indent, at)) != std::string::npos;) {
    at = grid.find("= ", at) + 2;
    values += grid.substr(at, grid.find('\n', at) - at);
  }
  return values;
}

bool mentions(const std::string& message, const char* part) {
  return message.find(part) != std::string::npos;
}

}  // namespace

TEST_CASE("Cues: subtitles are numbered and timed, and blank ones are left out", "[cpu]") {
  const Cues cues{{"One", 0, 59.9996}, {" \n", 60, 61}, {"Two\nlines", 3725.25, 3725.25}, {"é", 36e4, 1e9}};
  CHECK(srt(cues) ==
        "1\n00:00:00,000 --> 00:01:00,000\nOne\n\n"
        "2\n01:02:05,250 --> 01:02:05,251\nTwo\nlines\n\n"
        "3\n100:00:00,000 --> 277777:46:40,000\né\n\n");
  CHECK(webvtt({{"One", 1.5, 3601}}) == "WEBVTT\n\n00:00:01.500 --> 01:00:01.000\nOne\n\n");
  CHECK(srt({}).empty());
  CHECK(webvtt({}) == "WEBVTT\n\n");
}

TEST_CASE("Cues: text stays text in subtitles", "[cpu]") {
  const auto in_srt = [](const std::string& text) { return srt({{text}}).substr(32); };
  const auto in_webvtt = [](const std::string& text) { return webvtt({{text}}).substr(38); };
  CHECK(in_srt("\n a \r\n\r\n\u00a0\nb\rc\u2028\u2029d\te\u00a0f ") == "a\nb\nc\nd e\u00a0f\n\n");
  CHECK(in_srt(std::string("a\0b\x1b", 4)) == "a b\n\n");
  CHECK(in_srt("a --> <i>b &lt; \\N") == "a --\u2060> <\u2060i>b &\u2060lt; \\\u2060N\n\n");
  CHECK(in_srt("1\n2\n3 4\n5") == "1\n\u20602\n3 4\n5\n\n");
  CHECK(in_srt("{\\an8}a") == "\uff5b\\an8\uff5da\n\n");
  CHECK(in_srt("} \"R&D\" > 1 < 2 {") == "} \"R&D\" > 1 < 2 {\n\n");
  CHECK(in_webvtt("a --> <i>\n\n&lt; {b}") == "a --&gt; &lt;i&gt;\n&amp;lt; {b}\n\n");
}

TEST_CASE("Cues: CTM has no space within a field", "[cpu]") {
  const Cues cues{{"New York", 0.02, 0.5}, {""}, {"a\nb\u3000c", 4000, 4000.0804}};
  CHECK(mentions(ctm(cues, "talk"), "cue 1 starts at 0 seconds, before"));
  const Cues words{{"New York", 0.02, 0.5}, {"", 1, 2}, {"a\nb\u3000c", 4000, 4000.0804}};
  const double confidences[] = {1, 0, 0.0456};
  CHECK(ctm(words, "my talk", confidences) ==
        "my_talk 1 0.020 0.480 New_York 1.000\nmy_talk 1 4000.000 0.080 a_b_c 0.046\n");
  CHECK(ctm({{"a"}}, "talk") == "talk 1 0.000 1.000 a\n");
}

TEST_CASE("Cues: a TextGrid's tiers cover its duration", "[cpu]") {
  CHECK(textgrid({{"\"a\"\nb", 0, 0.0125}}, {0, 1}, 0) ==
        "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\n"
        "xmin = 0 \nxmax = 0.0125 \ntiers? <exists> \nsize = 1 \nitem []: \n"
        "    item [1]:\n        class = \"IntervalTier\" \n        name = \"a\" \n"
        "        xmin = 0 \n        xmax = 0.0125 \n        intervals: size = 1 \n"
        "        intervals [1]:\n            xmin = 0 \n            xmax = 0.0125 \n"
        "            text = \"\"\"a\"\" b\" \n");
  CHECK(intervals(textgrid({{"a", 1, 2}, {"b", 3, 4}}, {0, 2, 2}, 10)) ==
        R"(0 1 "" 1 2 "a" 2 3 "" 3 4 "b" 4 10 "" 0 10 "" )");
  CHECK(intervals(textgrid({{"a", 0, 2}, {"b", 1, 1}, {"c", 1, 3}, {"d", 3, 3}, {"e", 0, 1}}, {0, 4, 5},
                           2)) == R"(0 1 "a" 1 2 "b" 2 3 "c" 3 3.001 "d" 0 1 "e" 1 3.001 "" )");
  CHECK(intervals(textgrid({}, {0, 0}, 0)) == R"(0 0.001 "" )");
}

TEST_CASE("Cues: bad input is named", "[cpu]") {
  for (const Cue& cue : {Cue{"a", -1, 1}, Cue{"a", 2, 1}, Cue{"a", 0, 2e9}, Cue{"a", std::nan(""), 1}}) {
    CHECK(mentions(srt({cue}), "cue 0 lasts from"));
  }
  for (const char* text : {"\xe9t", "\xc3", "\x80", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80",
                           "\xe2\xc3\xa9", "\xf8\x90\x80\x80"}) {
    CHECK(mentions(webvtt({{"a"}, {text}}), "string 1 of texts is not UTF-8"));
  }
  for (const char* recording : {"", " ", " ;;a", "\xff"}) CHECK(mentions(ctm({}, recording), "recording is"));
  const double confidence = 1.5;
  CHECK(mentions(ctm({{"a"}}, "talk", &confidence), "confidence"));
  CHECK(mentions(textgrid({{"a"}}, {0, 1, 0}, 1), "offset"));
  CHECK(mentions(textgrid({}, {0}, 1), "tiers"));
  CHECK(mentions(textgrid({}, {0, 0}, -1), "duration"));
  CHECK(rnnt_cues_to_srt(nullptr, nullptr, nullptr, 0, nullptr, 0, nullptr) == RNNT_INVALID_ARGUMENT);
}
