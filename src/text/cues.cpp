#include "text/cues.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "text/cue_text.h"

// Numbers are written from integers, since printf's decimal mark follows the locale.
namespace rnnt::text {
namespace {

constexpr int64_t kThousand = 1000;
constexpr int64_t kMillion = 1000000;

// Whole milliseconds or microseconds.
struct Ticks {
  int64_t start;
  int64_t end;
};

int64_t to_ticks(double seconds, int64_t per_second) {
  return std::llround(seconds * static_cast<double>(per_second));
}

Ticks ticks_of(const Cue& cue, int64_t per_second) {
  const int64_t start = to_ticks(cue.start, per_second);
  return {start, std::max(to_ticks(cue.end, per_second), start + per_second / kThousand)};
}

std::string padded(int64_t number, size_t digits) {
  const std::string text = std::to_string(number);
  return std::string(digits - std::min(digits, text.size()), '0') + text;
}

std::string clock_time(int64_t milliseconds, char decimal_mark) {
  const int64_t seconds = milliseconds / kThousand;
  return padded(seconds / 3600, 2) + ':' + padded(seconds / 60 % 60, 2) + ':' + padded(seconds % 60, 2) +
         decimal_mark + padded(milliseconds % kThousand, 3);
}

std::string timing_line(const Cue& cue, char decimal_mark) {
  const Ticks ticks = ticks_of(cue, kThousand);
  return clock_time(ticks.start, decimal_mark) + " --> " + clock_time(ticks.end, decimal_mark) + '\n';
}

std::string from_thousandths(int64_t number) {
  return std::to_string(number / kThousand) + '.' + padded(number % kThousand, 3);
}

// Without trailing zeros.
std::string from_millionths(int64_t number) {
  std::string text = std::to_string(number / kMillion) + '.' + padded(number % kMillion, 6);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.back() == '.') text.pop_back();
  return text;
}

struct Interval {
  Ticks microseconds;
  std::string text;
};

// A tier's intervals, which cover the time from 0 to the end of the last cue without gaps or overlap.
std::vector<Interval> intervals_of(const std::vector<Cue>& cues) {
  std::vector<Interval> written;
  for (const Cue& cue : cues) {
    if (std::string text = tidy_lines(cue.text, ' '); !text.empty())
      written.push_back({ticks_of(cue, kMillion), std::move(text)});
  }
  std::vector<Interval> intervals;
  int64_t covered = 0;
  for (auto first = written.begin(), end = first; first != written.end(); first = end) {
    Ticks shared = first->microseconds;
    for (; end != written.end() && end->microseconds.start == shared.start; ++end)
      shared.end = std::max(shared.end, end->microseconds.end);
    if (end != written.end()) shared.end = std::min(shared.end, end->microseconds.start);
    if (covered < shared.start) intervals.push_back({{covered, shared.start}, {}});
    const int64_t start = covered = std::max(covered, shared.start);
    const int64_t each = std::max<int64_t>((shared.end - start) / (end - first), 1);
    for (auto own = first; own != end; ++own) {
      const int64_t until = own + 1 == end ? std::max(shared.end, covered + 1) : covered + each;
      intervals.push_back({{std::exchange(covered, until), until}, std::move(own->text)});
    }
  }
  return intervals;
}

int64_t end_of(const std::vector<Interval>& intervals) {
  return intervals.empty() ? 0 : intervals.back().microseconds.end;
}

// As Praat does, this ends each value with a space.
void add_value(std::string& file, size_t depth, const char* name, const std::string& value) {
  file.append(4 * depth, ' ').append(name).append(" = ").append(value).append(" \n");
}

void add_range(std::string& file, size_t depth, Ticks microseconds) {
  add_value(file, depth, "xmin", from_millionths(microseconds.start));
  add_value(file, depth, "xmax", from_millionths(microseconds.end));
}

}  // namespace

std::string to_srt(const std::vector<Cue>& cues) {
  std::string file;
  int64_t number = 0;
  for (const Cue& cue : cues) {
    const std::string text = srt_text(cue.text);
    if (!text.empty()) file += std::to_string(++number) + '\n' + timing_line(cue, ',') + text + "\n\n";
  }
  return file;
}

std::string to_webvtt(const std::vector<Cue>& cues) {
  std::string file = "WEBVTT\n\n";
  for (const Cue& cue : cues) {
    const std::string text = webvtt_text(cue.text);
    if (!text.empty()) file += timing_line(cue, '.') + text + "\n\n";
  }
  return file;
}

std::string to_ctm(const std::vector<Cue>& cues, std::string_view recording, std::string_view channel) {
  const std::string source = ctm_field(recording) + ' ' + std::string(channel) + ' ';
  std::string file;
  for (const Cue& cue : cues) {
    const std::string text = ctm_field(cue.text);
    if (text.empty()) continue;
    const Ticks ticks = ticks_of(cue, kThousand);
    file.append(source).append(from_thousandths(ticks.start)).append(" ");
    file.append(from_thousandths(ticks.end - ticks.start)).append(" ").append(text);
    if (cue.confidence) file += ' ' + from_thousandths(to_ticks(*cue.confidence, kThousand));
    file += '\n';
  }
  return file;
}

std::string to_textgrid(const std::vector<Tier>& tiers, double duration) {
  std::vector<std::vector<Interval>> tilings;
  // Praat refuses a grid of no length.
  int64_t end = std::max(to_ticks(duration, kMillion), kThousand);
  for (const Tier& tier : tiers) {
    tilings.push_back(intervals_of(tier.cues));
    end = std::max(end, end_of(tilings.back()));
  }
  std::string file = "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\n";
  add_range(file, 0, {0, end});
  file += "tiers? <exists> \n";
  add_value(file, 0, "size", std::to_string(tiers.size()));
  file += "item []: \n";
  for (size_t tier = 0; tier < tiers.size(); ++tier) {
    std::vector<Interval>& intervals = tilings[tier];
    if (end_of(intervals) < end) intervals.push_back({{end_of(intervals), end}, {}});
    file += "    item [" + std::to_string(tier + 1) + "]:\n";
    add_value(file, 2, "class", praat_string("IntervalTier"));
    add_value(file, 2, "name", praat_string(tidy_lines(tiers[tier].name, ' ')));
    add_range(file, 2, {0, end});
    add_value(file, 2, "intervals: size", std::to_string(intervals.size()));
    for (size_t i = 0; i < intervals.size(); ++i) {
      file += "        intervals [" + std::to_string(i + 1) + "]:\n";
      add_range(file, 3, intervals[i].microseconds);
      add_value(file, 3, "text", praat_string(intervals[i].text));
    }
  }
  return file;
}

}  // namespace rnnt::text
