// The first and last stages of CTC: rows to slots, and slots to rows.
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/gradient_writer.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

// Neighbouring frames of one utterance, of which the first `valid` are not padding.
struct Frames {
  int64_t cell;
  int b;
  int t;
  int valid;
  int count;
};

template <class Visit>
RNNT_INLINE void for_each_utterance(const Batch& batch, int64_t cell, int64_t end, Visit visit) {
  while (cell < end) {
    const int b = batch.owner(cell);
    const int t = static_cast<int>(cell % batch.max_frames);
    const int count = static_cast<int>(min<int64_t>(batch.max_frames - t, end - cell));
    visit(Frames{cell, b, t, clamped(batch.utterances[b].frames - t, 0, count), count});
    cell += count;
  }
}

template <class Storage, class Real>
RNNT_INLINE void fill_slots(const Ctc& problem, int b, const Storage* row, Real peak, Real log_sum,
                            Real* slots) {
  const int count = problem.used_slots(problem.batch.utterances[b].labels);
  if (problem.slots_by_class()) {
    for (int i = 0; i < count; i += kLanes<Real>)
      store_some(slots + i, (load_some(row + i, count - i) - peak) - log_sum, count - i);
  } else {
    const int32_t* labels = problem.batch.labels_of(b);
    slots[0] = (load_one(row + problem.batch.blank) - peak) - log_sum;
    for (int u = 0; u < count - 1; ++u) slots[u + 1] = (load_one(row + labels[u]) - peak) - log_sum;
  }
  if (problem.checks_rows && problem.is_unnormalised(peak, log_sum)) slots[problem.blank_slot()] = kNaN;
}

template <class Storage>
void score_frames(const Ctc& problem, const Frames frames) {
  using Real = RealOf<Storage>;
  const int64_t stride = problem.logit_strides.frame;
  const Storage* rows = static_cast<const Storage*>(problem.logits) +
                        problem.offset(problem.logit_strides, frames.b, frames.t, 0, frames.cell);
  auto* normalisers = static_cast<Normaliser<Real>*>(problem.normalisers) + frames.cell;
  const RowNormaliser<Storage> normalise(problem.batch.classes, stride);
  const int group = normalise.group();
  for (int first = 0; first < frames.valid; first += kLanes<Real>) {
    const int count = min(kLanes<Real>, frames.valid - first);
    Vec<Real> peaks{};
    Vec<Real> log_sums{};
    if (problem.from_logits) {
      if (first % group == 0)
        normalise(rows + first * stride, min(group, frames.valid - first), normalisers + first);
      load_pairs(reinterpret_cast<const Real*>(normalisers + first), count, peaks, log_sums);
      log_sums = log(log_sums);
    }
    for (int r = 0; r < count; ++r) {
      fill_slots(problem, frames.b, rows + (first + r) * stride, peaks[r], log_sums[r],
                 problem.slots_of<Real>(frames.cell + first + r));
    }
  }
}

template <class Storage>
void write_frames(const Ctc& problem, GradientWriter<Storage>& writer, const Frames frames) {
  using Real = RealOf<Storage>;
  const Utterance& utterance = problem.batch.utterances[frames.b];
  const int64_t stride = problem.logit_strides.frame;
  const int64_t to_stride = problem.gradient_strides.frame;
  Storage* to = static_cast<Storage*>(problem.gradients) +
                problem.offset(problem.gradient_strides, frames.b, frames.t, 0, frames.cell);
  if (utterance.outcome == RNNT_OUTCOME_OK) {
    const Storage* rows = static_cast<const Storage*>(problem.logits) +
                          problem.offset(problem.logit_strides, frames.b, frames.t, 0, frames.cell);
    const Real scale = problem.scale<Real>(frames.b);
    const Real weight = writer.early_scale(scale);
    const int32_t* labels = problem.batch.labels_of(frames.b);
    const int blank = problem.batch.blank;
    writer.write(
        {to, to_stride, rows, stride, static_cast<const Normaliser<Real>*>(problem.normalisers) + frames.cell,
         frames.valid, scale, bytes_ahead<Storage>(problem.batch.classes, stride)},
        [=](int /*r*/) { return weight; },
        [&](int r, Real* piece, int first, int count) {
          const Real* slots = problem.slots_of<Real>(frames.cell + r);
          if (problem.slots_by_class()) {
            for (int v = 0; v < count; v += kLanes<Real>)
              store_some(piece + v, load(piece + v) - weight * load_some(slots + first + v, count - v),
                         count - v);
            return;
          }
          if (is_within(blank, first, count)) piece[blank - first] -= weight * slots[0];
          for (int u = 0, end = utterance.labels; u < end; ++u) {
            if (is_within(labels[u], first, count)) piece[labels[u] - first] -= weight * slots[u + 1];
          }
        });
  } else {
    writer.constant_rows(to, to_stride, frames.valid, utterance.outcome == RNNT_OUTCOME_NO_PATH ? 0 : kNaN);
  }
  writer.constant_rows(to + frames.valid * to_stride, to_stride, frames.count - frames.valid, 0);
}

}  // namespace

void ctc_scores(const Ctc& problem, int64_t begin, int64_t end) {
  with_storage(problem.dtype, [&](auto storage) {
    for_each_utterance(problem.batch, begin, end,
                       [&](const Frames& frames) { score_frames<decltype(storage)>(problem, frames); });
  });
}

void ctc_gradients(const Ctc& problem, int64_t begin, int64_t end) {
  with_storage(problem.dtype, [&](auto storage) {
    GradientWriter<decltype(storage)> writer(problem);
    for_each_utterance(problem.batch, begin, end,
                       [&](const Frames& frames) { write_frames(problem, writer, frames); });
  });
}

}  // namespace rnnt::cpu::RNNT_ISA
