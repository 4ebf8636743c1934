// The first and last stages of the transducer: rows to arc scores, and posteriors to rows.
#include "core/arc_offsets.h"
#include "cpu/kernels/arc_scores.h"
#include "cpu/kernels/cell_runs.h"
#include "cpu/kernels/duration_gradients.h"
#include "cpu/kernels/entry_points.h"
#include "cpu/kernels/gradient_writer.h"

namespace rnnt::cpu::RNNT_ISA {
namespace {

RNNT_INLINE int64_t frame_stride(const Transducer& problem, int b) {
  const Batch& batch = problem.batch;
  return batch.packed ? batch.pitch(batch.utterances[b]) * problem.logit_strides.row
                      : problem.logit_strides.frame;
}

template <class Storage>
void score_run(const Transducer& problem, RowNormaliser<Storage>& normalise, const Run run) {
  using Real = RealOf<Storage>;
  constexpr int kWidth = kLanes<Real>;
  const Batch& batch = problem.batch;
  const int64_t stride = problem.logit_strides.row;
  const Storage* rows = static_cast<const Storage*>(problem.logits) +
                        problem.offset(problem.logit_strides, run.b, run.t, run.row, run.cell);
  const int32_t* labels = batch.labels_of(run.b) + run.u;
  const int labelled = batch.utterances[run.b].labels - run.u;
  auto* normalisers = static_cast<Normaliser<Real>*>(problem.normalisers) + run.cell;
  auto* arcs = static_cast<Arcs<Real>*>(problem.arcs) + run.cell;
  const int blank = batch.blank;
  const auto read_arcs = [&](int r) {
    const Storage* row = rows + r * stride;
    return Arcs<Real>{load_one(row + blank),
                      r < labelled ? load_one(row + labels[r]) : static_cast<Real>(-kInfinity)};
  };

  const int group = normalise.group();
  // Padding may follow the run, so its last rows prefetch the first of a later frame.
  const int lead = rows_ahead<Storage>(batch.tokens);
  const int wrap = max(0, run.count - lead);
  const int64_t later_frame =
      bytes_of<Storage>(wrap > 0 ? 1 : ceil_div(lead, run.count), frame_stride(problem, run.b));
  for (int first = 0, end = 0; first < run.count; first = end) {
    end = min(first + group, first < wrap ? wrap : run.count);
    normalise.prefetch_at(first < wrap ? bytes_of<Storage>(lead, stride)
                                       : later_frame - bytes_of<Storage>(wrap, stride));
    if (problem.from_logits) normalise(rows + first * stride, end - first, normalisers + first);
    for (int r = first; r < end; ++r) arcs[r] = read_arcs(r);
    for (int r = first; problem.duration_count > 0 && r < end; r += kWidth) {
      Real* scores = problem.duration_scores_of<Real>(run.cell + r);
      const int64_t pitch = Batch::even(problem.duration_count);
      score_durations(problem, rows + r * stride + problem.first_duration_class(), stride, normalisers + r,
                      min(kWidth, end - r), [=](int i) { return scores + i * pitch; });
    }
  }
  if (problem.from_logits) normalise_arcs(normalisers, arcs, run.count);
}

// Reads no row of a closed cell.
template <class Storage>
void score_with_offsets(const Transducer& problem, RowNormaliser<Storage>& normalise, const Run run) {
  using Real = RealOf<Storage>;
  const auto at = [&](int i) { return CellAt{run.cell + i, run.b, run.t, run.u + i}; };
  for (int first = 0, end = 0; first < run.count; first = end + 1) {
    for (end = first; end < run.count && !is_closed<Real>(problem, at(end));) ++end;
    if (end > first)
      score_run(problem, normalise,
                {run.cell + first, run.b, run.t, run.row + first, run.u + first, end - first});
  }
  for (int i = 0; i < run.count; ++i) add_offsets<Real>(problem, at(i));
}

template <bool HasDurations, class Storage>
void write_run(const Transducer& problem, GradientWriter<Storage>& writer, const Run run, Storage* to) {
  using Real = RealOf<Storage>;
  const Batch& batch = problem.batch;
  const Utterance& utterance = batch.utterances[run.b];
  const int64_t to_stride = problem.gradient_strides.row;
  if (utterance.outcome != RNNT_OUTCOME_OK) {
    const Real value = utterance.outcome == RNNT_OUTCOME_NO_PATH ? 0 : kNaN;
    return writer.constant_rows(to, to_stride, run.count, value);
  }
  const int64_t stride = problem.logit_strides.row;
  const Storage* rows = static_cast<const Storage*>(problem.logits) +
                        problem.offset(problem.logit_strides, run.b, run.t, run.row, run.cell);
  const int32_t* labels = batch.labels_of(run.b) + run.u;
  const auto* normalisers = static_cast<const Normaliser<Real>*>(problem.normalisers) + run.cell;
  const auto* posteriors = static_cast<const Arcs<Real>*>(problem.arcs) + run.cell;
  const Real scale = problem.scale<Real>(run.b);
  const Real early_scale = writer.early_scale(scale);
  const auto label_weight = static_cast<Real>(problem.label_weight);
  // As is_above_floor, in one comparison: kernels have no denormals.
  constexpr Real kSmallest = sizeof(Real) == 4 ? __FLT_MIN__ : __DBL_MIN__;
  const Real floor = max(static_cast<Real>(problem.floor), kSmallest);
  const bool has_big_blanks = HasDurations && batch.big_blanks > 0;
  // The first row from r on that is not as `kept` says.
  const auto end_of = [=, &problem](int r, bool kept) {
    const auto occupancy = [&] {
      return has_big_blanks ? problem.occupancy<Real>(run.cell + r)
                            : posteriors[r].blank + posteriors[r].label;
    };
    while (r < run.count && (occupancy() >= floor) == kept) ++r;
    return r;
  };
  const int blank = batch.blank;
  const int labelled = utterance.labels - run.u;
  const Real* duration_scores = problem.duration_scores_of<Real>(run.cell);
  const int64_t duration_pitch = Batch::even(problem.duration_count);
  // Kept cells form a band that drifts slowly, so those of the next frame lie at about the same rows. A long
  // row takes long enough that prefetching the next row suffices.
  const bool rows_are_long = batch.classes * sizeof(Storage) >= 1024;
  const int64_t ahead = bytes_of<Storage>(1, rows_are_long ? stride : frame_stride(problem, run.b));

  for (int r = 0; r < run.count;) {
    const int first_dropped = r;
    r = end_of(r, false);
    writer.constant_rows(to + first_dropped * to_stride, to_stride, r - first_dropped, 0);
    const int kept = r;
    r = end_of(r, true);
    const auto cell = [=, &problem](int i) {
      return has_big_blanks ? CellGradient<Real>(problem, run.cell + kept + i, early_scale)
                            : CellGradient<Real>(posteriors[kept + i], label_weight, early_scale);
    };
    const auto label_of = [=](int i) { return kept + i < labelled ? labels[kept + i] : -1; };
    if (!HasDurations && !problem.from_logits && rows_are_long && problem.clamp == 0) {
      for (int i = 0; i < r - kept; ++i) {
        writer.sparse_row(to + (kept + i) * to_stride, {blank, 0 - cell(i).blank},
                          {label_of(i), 0 - cell(i).label});
      }
      continue;
    }
    if (!HasDurations && writer.streams_long_rows()) {
      for (int i = 0; i < r - kept; ++i) {
        writer.softmax_row(to + (kept + i) * to_stride, rows + (kept + i) * stride, normalisers[kept + i],
                           cell(i).total, {blank, -cell(i).blank}, {label_of(i), -cell(i).label}, ahead);
      }
      continue;
    }
    writer.write(
        {to + kept * to_stride, to_stride, rows + kept * stride, stride, normalisers + kept, r - kept, scale,
         ahead},
        [=](int i) { return cell(i).total; },
        [=, &batch](int i, Real* piece, int first, int count) {
          const CellGradient<Real> gradient = cell(i);
          const int label = label_of(i);
          if (is_within(blank, first, count)) piece[blank - first] -= gradient.blank;
          if (is_within(label, first, count)) piece[label - first] -= gradient.label;
          if (HasDurations)
            subtract_big_blanks(batch, duration_scores + (kept + i) * duration_pitch, early_scale, piece,
                                first, count);
        },
        [=, &batch](int i, Real* piece, int first, int count) {
          if (HasDurations)
            write_duration_gradients(batch, duration_scores + (kept + i) * duration_pitch, scale, piece,
                                     first, count);
        });
  }
}

}  // namespace

void transducer_scores(const Transducer& problem, int64_t begin, int64_t end) {
  with_storage(problem.dtype, [&](auto storage) {
    RowNormaliser<decltype(storage)> normalise(problem.batch.tokens, problem.logit_strides.row);
    for_each_run(
        problem.batch, begin, end,
        [&](const Run& run) {
          problem.has_offsets() ? score_with_offsets(problem, normalise, run)
                                : score_run(problem, normalise, run);
        },
        [](const Run& /*padding*/) {});
  });
}

void transducer_gradients(const Transducer& problem, int64_t begin, int64_t end) {
  with_storage(problem.dtype, [&](auto storage) {
    using Storage = decltype(storage);
    GradientWriter<Storage> writer(problem);
    const auto target = [&](const Run& run) {
      return static_cast<Storage*>(problem.gradients) +
             problem.offset(problem.gradient_strides, run.b, run.t, run.row, run.cell);
    };
    for_each_run(
        problem.batch, begin, end,
        [&](const Run& run) {
          (problem.duration_count > 0 ? write_run<true, Storage>
                                      : write_run<false, Storage>)(problem, writer, run, target(run));
        },
        [&](const Run& run) {
          writer.constant_rows(target(run), problem.gradient_strides.row, run.count, 0);
        });
  });
}

}  // namespace rnnt::cpu::RNNT_ISA
