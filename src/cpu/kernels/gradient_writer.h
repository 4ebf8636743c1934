// The one way that gradients reach the caller's memory.
//
// Rows are composed in a small buffer and leave in whole cache lines, however short or misaligned each row
// is. That lets a large tensor be written with non-temporal stores, which halves its traffic.
#pragma once

#include "cpu/kernels/row_balance.h"
#include "cpu/kernels/rows.h"

namespace rnnt::cpu::RNNT_ISA {

template <class Storage>
class GradientWriter {
 public:
  using Real = RealOf<Storage>;

  explicit GradientWriter(const Loss& loss)
      : loss_(loss),
        rows_per_piece_(clamped(kPiece / loss.batch.classes, 1, kMostRows)),
        streams_(!loss.accumulate &&
                 loss.batch.cells * loss.batch.classes > kCachedBytes / int{sizeof(Storage)}) {}
  GradientWriter(const GradientWriter&) = delete;
  GradientWriter& operator=(const GradientWriter&) = delete;

  ~GradientWriter() {
    flush_all();
    finish_streaming();
  }

  // The part of the scale that the caller may multiply into a row's weights. A clamp must come before the
  // scale, so with one, write() applies both.
  RNNT_INLINE Real early_scale(Real scale) const { return loss_.clamp > 0 ? Real{1} : scale; }

  // Neighbouring rows with their own gradients.
  struct Rows {
    Storage* to;
    int64_t to_stride;
    const Storage* logits;
    int64_t stride;
    const Normaliser<Real>* normalisers;
    int count;
    Real scale;
    int64_t bytes_ahead;  // to the logits that will be wanted next
  };

  struct Nothing {
    void operator()(int /*r*/, Real* /*piece*/, int /*first*/, int /*count*/) const {}
  };

  // Row r is total(r) times its softmax, or zeros for log-probabilities, less whatever subtract(r, piece,
  // first, count) takes from the classes [first, first + count), held in `piece`. finish has the same
  // parameters, and runs last, after any clamp.
  template <class Total, class Subtract, class Finish = Nothing>
  RNNT_INLINE void write(const Rows rows, Total total, Subtract subtract, Finish finish = {}) {
    const int classes = loss_.batch.classes;
    const int together = rows.to_stride == classes ? rows_per_piece_ : 1;
    for (int begin = 0; begin < rows.count; begin += together) {
      const int end = min(begin + together, rows.count);
      for (int first = 0; first < classes; first += kPiece) {
        const int count = min(kPiece, classes - first);
        const int elements = (end - begin) * count;
        Real* const piece = claim(rows.to + begin * rows.to_stride + first, elements);
        int confident_rows = 0;
        if (loss_.from_logits) {
          Real weights[kMostRows];
          for (int r = begin; r < end; ++r) {
            weights[r - begin] = total(r) / rows.normalisers[r].sum;
            confident_rows += is_confident(rows.normalisers[r]) ? 1 : 0;
          }
          weighted_exps(rows.logits + begin * rows.stride + first, rows.stride, end - begin, count,
                        rows.normalisers + begin, weights, piece, rows.bytes_ahead);
        } else {
          fill(piece, elements, Real{0});
        }
        for (int r = begin; r < end; ++r) subtract(r, piece + (r - begin) * count, first, count);
        for (int r = begin; confident_rows > 0 && r < end; ++r) {
          if (is_confident(rows.normalisers[r])) balance(rows, r, piece + (r - begin) * count, first, count);
        }
        if (loss_.clamp > 0) clamp_and_scale(piece, elements, static_cast<Real>(loss_.clamp), rows.scale);
        for (int r = begin; r < end; ++r) finish(r, piece + (r - begin) * count, first, count);
      }
      if (classes > kPiece && loss_.from_logits && is_confident(rows.normalisers[begin]))
        add_peak_gradient(rows.to + begin * rows.to_stride, rows.scale);
    }
  }

  struct Entry {
    int index;  // negative for none
    Real value;
  };

  // A row of zeros but for two entries, unclamped. Only the entries' cache lines pass through the buffer.
  RNNT_INLINE void sparse_row(Storage* row, Entry a, Entry b) {
    int done = 0;
    const auto zeros_until = [&](int end) {
      if (!loss_.accumulate && end > done) constant(row + done, end - done, 0);
    };
    for (const Entry& entry : {a.index < b.index ? a : b, a.index < b.index ? b : a}) {
      if (entry.index < 0) continue;
      zeros_until(entry.index);
      *claim(row + entry.index, 1) = entry.value;
      done = entry.index + 1;
    }
    zeros_until(loss_.batch.classes);
  }

  // Whether softmax_row is the faster way.
  RNNT_INLINE bool streams_long_rows() const {
    return streams_ && loss_.from_logits && loss_.clamp == 0 && loss_.batch.classes >= kLongRow;
  }

  // `total` times the softmax, plus two entries, unclamped. Only the entries' cache lines and the row's ends
  // pass through the buffer. The other lines are stored as they are computed, so that the arithmetic hides
  // the time of the stores.
  RNNT_INLINE void softmax_row(Storage* row, const Storage* logits, Normaliser<Real> normaliser, Real total,
                               Entry a, Entry b, int64_t bytes_ahead) {
    if (is_confident(normaliser)) return confident_row(row, logits, normaliser, total, a, b, bytes_ahead);
    const Real weight = total / normaliser.sum;
    const int classes = loss_.batch.classes;
    const int head = to_line_end(row);
    const int lines_end = head + (classes - head) / kLine * kLine;
    const auto through_buffer = [&](int first, int count) {
      Real* piece = claim(row + first, count);
      weighted_exp(logits + first, count, normaliser.peak, weight, piece, bytes_ahead);
      for (const Entry& entry : {a, b}) {
        if (is_within(entry.index, first, count)) piece[entry.index - first] += entry.value;
      }
    };
    through_buffer(0, head);
    for (int first = head; first < lines_end;) {
      int end = lines_end;
      for (const Entry& entry : {a, b}) {
        if (entry.index >= first) end = min(end, first + (entry.index - first) / kLine * kLine);
      }
      flush_all();
      for (; first < end; first += kLine) {
        prefetch<Cache::kSecond>(logits + first, bytes_ahead);
        for (int v = 0; v < kLine; v += kWidth)
          stream_as(row + first + v,
                    encode<Storage>(exp(load(logits + first + v) - normaliser.peak) * weight));
      }
      if (first == lines_end) break;
      through_buffer(first, kLine);
      first += kLine;
    }
    through_buffer(lines_end, classes - lines_end);
  }

  // `rows` rows, `stride` apart, of 0 or NaN.
  RNNT_INLINE void constant_rows(Storage* to, int64_t stride, int64_t rows, Real value) {
    if (rows == 0 || (loss_.accumulate && value == 0)) return;
    const int classes = loss_.batch.classes;
    if (stride == classes) return constant(to, rows * classes, value);
    for (int64_t r = 0; r < rows; ++r) constant(to + r * stride, classes, value);
  }

 private:
  static constexpr int kWidth = kLanes<Real>;
  static constexpr int kLine = kLineBytes / sizeof(Storage);
  static constexpr int kPiece = 512;
  static constexpr int kMostRows = 64;  // of a piece
  static constexpr int kLongRow = 2048;
  static constexpr int kCapacity = kPiece + kLine;
  // A smaller gradient fits the cache beside its logits, and is better left there for whoever reads it next.
  static constexpr int64_t kCachedBytes = 8 << 20;

  RNNT_INLINE static int to_line_end(const Storage* at) {
    return static_cast<int>(-reinterpret_cast<uintptr_t>(at) % kLineBytes / sizeof(Storage));
  }

  // A row of one piece gets its peak's gradient at once. In a longer row, that gradient stays 0 until
  // add_peak_gradient.
  void balance(const Rows& rows, int r, Real* piece, int first, int count) {
    if (first == 0) balance_ = {};
    balance_.add(rows.logits + r * rows.stride, rows.normalisers[r].peak, piece, first,
                 min(count, loss_.batch.tokens - first));
    if (count == loss_.batch.classes && balance_.peak_class() >= 0)
      piece[balance_.peak_class()] = balance_.peak_gradient();
  }

  void add_peak_gradient(Storage* row, Real scale) {
    if (balance_.peak_class() < 0) return;
    Real gradient[kWidth] = {balance_.peak_gradient()};
    if (loss_.clamp > 0) clamp_and_scale(gradient, 1, static_cast<Real>(loss_.clamp), scale);
    flush_all();
    put_part_of_line(row + balance_.peak_class(), gradient, 1);
  }

  void confident_row(Storage* row, const Storage* logits, Normaliser<Real> normaliser, Real total, Entry a,
                     Entry b, int64_t bytes_ahead) {
    write(
        {row, 0, logits, 0, &normaliser, 1, /*scale=*/1, bytes_ahead}, [=](int /*r*/) { return total; },
        [=](int /*r*/, Real* piece, int first, int count) {
          for (const Entry& entry : {a, b}) {
            if (is_within(entry.index, first, count)) piece[entry.index - first] += entry.value;
          }
        });
  }

  // Returns the place in the buffer for `count` elements that belong at `to`.
  RNNT_INLINE Real* claim(Storage* to, int count) {
    if (to != target_ + filled_) {
      flush_all();
      target_ = to;
    } else if (filled_ + count > kCapacity) {
      flush_lines();
    }
    filled_ += count;
    return buffer_ + filled_ - count;
  }

  void constant(Storage* to, int64_t count, Real value) {
    const int head = static_cast<int>(min<int64_t>(count, to_line_end(to)));
    fill(claim(to, head), head, value);
    if (head == count) return;
    flush_all();
    const int64_t body = (count - head) / kLine * kLine;
    put_lines(to + head, body, [&](int64_t /*index*/) { return splat(value); });
    const int tail = static_cast<int>(count - head - body);
    fill(claim(to + head + body, tail), tail, value);
  }

  template <class Values>
  RNNT_INLINE void put_lines(Storage* to, int64_t count, Values values) const {
    if (streams_) {
      for (int64_t v = 0; v < count; v += kWidth) stream_as(to + v, encode<Storage>(values(v)));
      return;
    }
    const bool adds = loss_.accumulate;
    for (int64_t line = 0; line < count; line += kLine) {
      // These stores come in bursts, and would each wait for their line.
      prefetch(to + line, kPrefetchBytes / 2);
      for (int64_t v = line; v < line + kLine; v += kWidth)
        store(to + v, adds ? load(to + v) + values(v) : values(v));
    }
  }

  void put_part_of_line(Storage* to, const Real* from, int count) const {
    for (int v = 0; v < count; v += kWidth) {
      const int lanes = min(kWidth, count - v);
      const Vec<Real> values = load(from + v);
      store_first(to + v, loss_.accumulate ? load_first(to + v, lanes) + values : values, lanes);
    }
  }

  // Leaves less than a line in the buffer.
  void flush_lines() {
    const int head = min(filled_, to_line_end(target_));
    const int body = (filled_ - head) / kLine * kLine;
    put_part_of_line(target_, buffer_, head);
    put_lines(target_ + head, body, [&](int64_t v) { return load(buffer_ + head + v); });
    target_ += head + body;
    filled_ -= head + body;
    for (int v = 0; v < filled_; v += kWidth) store(buffer_ + v, load(buffer_ + head + body + v));
  }

  void flush_all() {
    if (filled_ == 0) return;
    flush_lines();
    put_part_of_line(target_, buffer_, filled_);
    target_ += filled_;
    filled_ = 0;
  }

  const Loss& loss_;
  int rows_per_piece_;
  bool streams_;
  Storage* target_ = nullptr;  // where buffer_[0] belongs
  int filled_ = 0;
  RowBalance<Storage> balance_;  // of the row being written
  alignas(kLineBytes) Real buffer_[kCapacity + 2 * kWidth];
};

}  // namespace rnnt::cpu::RNNT_ISA
