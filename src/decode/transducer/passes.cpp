#include "decode/transducer/passes.h"

#include "decode/search/batch.h"

namespace rnnt::decode::transducer {
namespace {

// With more cells a pass is bound by arithmetic, and more rows would only take memory.
constexpr size_t kCellsPerPass = 96;
constexpr int kFramesPerBlock = 48;
constexpr int kLongestLookAhead = 4;

}  // namespace

void Passes::project_frames(Feed& feed, const Frames& layout) {
  const int count = min(feed.rows_left, kFramesPerBlock);
  const int64_t width = model_.encoder_width();
  float* projected = feed.utterance->add_frames(count);
  if (model_.encoder_projection) rows_.resize(count * width);
  float* rows = model_.encoder_projection ? rows_.data() : projected;
  const char* first = feed.next_row;
  for (int t = 0; t < count; ++t) {
    const bool is_finite = multiplier_.kernels().row_as_floats(first + t * layout.frame_bytes, layout.dtype,
                                                               width, rows + t * width);
    if (!is_finite) feed.utterance->reject_frames();
  }
  feed.rows_left -= count;
  if (feed.rows_left > 0) feed.next_row += count * layout.frame_bytes;
  if (!model_.encoder_projection) return;
  multiplier_.multiply_into(
      *model_.encoder_projection, count, [&](int t, float* to) { std::copy_n(rows + t * width, width, to); },
      [&](int64_t t) { return projected + t * model_.joint_width(); });
}

// False once the utterance has used all its frames.
bool Passes::gather_requests(Feed& feed, const Frames& layout, int look_ahead,
                             threads::Cancellation& cancellation) {
  while (!feed.utterance->ask(look_ahead, requests_)) {
    cancellation.fail_if_requested();
    if (feed.rows_left > 0) {
      project_frames(feed, layout);
    } else if (feed.ends_utterance && !feed.utterance->is_ending()) {
      feed.utterance->end_frames();
    } else {
      return false;
    }
  }
  return true;
}

void Passes::predict() {
  const std::vector<Prefix*>& prefixes = requests_.predictions;
  if (prefixes.empty()) return;
  const Predictor& predictor = *model_.predictor;
  const int64_t width = predictor.width();
  const int joint_width = model_.joint_width();
  first_state_.resize(predictor.state_floats());
  rows_.resize(prefixes.size() * width);
  steps_.clear();
  for (Prefix* prefix : prefixes) {
    float* own = prefix->prediction.data();
    const float* state =
        prefix->parent ? prefix->parent->prediction.data() + joint_width : first_state_.data();
    steps_.push_back({prefix->token, state, own + joint_width,
                      model_.predictor_projection ? &rows_[steps_.size() * width] : own});
  }
  predictor.advance(steps_, multiplier_);
  if (model_.predictor_projection) {
    multiplier_.multiply_into(
        *model_.predictor_projection, static_cast<int>(steps_.size()),
        [&](int row, float* to) { std::copy_n(steps_[row].output, width, to); },
        [&](int row) { return prefixes[row]->prediction.data(); });
  }
  for (Prefix* prefix : prefixes) prefix->parent.reset();
}

void Passes::join() {
  const std::vector<Requests::Cell>& cells = requests_.cells;
  const int64_t outputs = model_.output.outputs();
  logits_.resize(max<size_t>(logits_.size(), cells.size() * outputs));
  const auto read = [&](int row, float* to) {
    multiplier_.kernels().join_rows(cells[row].frame, cells[row].prefix->prediction.data(),
                                    model_.joint_width(), model_.activation, to);
  };
  multiplier_.multiply_into(model_.output, static_cast<int>(cells.size()), read,
                            [&](int row) { return &logits_[row * outputs]; });
}

void Passes::step(std::vector<Feed>& feeds, const Frames& layout, threads::Cancellation& cancellation,
                  const std::function<void(Utterance*)>& done) {
  multiplier_.watch(&cancellation);
  requests_.predictions.clear();
  requests_.cells.clear();
  first_cell_of_.clear();
  const int look_ahead = max(kLongestLookAhead / static_cast<int>(feeds.size()), 1);
  while (first_cell_of_.size() < feeds.size() && requests_.cells.size() < kCellsPerPass) {
    const auto feed = feeds.begin() + static_cast<int64_t>(first_cell_of_.size());
    const auto first_cell = static_cast<int>(requests_.cells.size());
    if (gather_requests(*feed, layout, look_ahead, cancellation)) {
      first_cell_of_.push_back(first_cell);
    } else {
      done(feed->utterance);
      feeds.erase(feed);
    }
  }
  if (first_cell_of_.empty()) return;
  predict();
  join();
  const int64_t outputs = model_.output.outputs();
  const threads::Team team = multiplier_.team(4 * outputs * static_cast<int64_t>(requests_.cells.size()));
  try_each(team, static_cast<int>(first_cell_of_.size()),
           [&](int i) { feeds[i].utterance->take(&logits_[first_cell_of_[i] * outputs], outputs); });
}

}  // namespace rnnt::decode::transducer
