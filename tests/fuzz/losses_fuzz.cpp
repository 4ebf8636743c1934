// The typed losses and aligners, with any shape, options, lengths and labels.
#include "draw.h"
#include "rnnt_align.h"

using namespace fuzz;

namespace {

enum Kind { kTransducer, kCtc, kJoint, kLattice, kBands, kTransducerAlign, kCtcAlign, kKinds };

struct Case {
  Draw& draw;
  const int kind = draw.below(kKinds);
  const bool is_ctc = kind == kCtc || kind == kCtcAlign;
  rnnt_shape shape = draw_shape();
  rnnt_options options = draw.options(shape.classes);
  // The extents as far as arrays can be made for them.
  const int64_t batch = elements({shape.batch});
  const int64_t max_frames = elements({shape.max_frames});
  const int64_t max_labels = elements({shape.max_labels});
  const size_t real_bytes = shape.dtype == RNNT_FLOAT64 ? 8 : 4;
  std::vector<int64_t> rows;
  Buffer frames, counts, labels, label_offsets, row_offsets, band_starts, windows;
  Buffer costs, outcomes, scales;

  explicit Case(Draw& source) : draw(source) {}

  rnnt_shape draw_shape() {
    rnnt_shape drawn = draw.shape();
    if (kind == kJoint && draw.one_in(2)) drawn.classes = draw.many_classes();
    return drawn;
  }

  void draw_options() {
    options.gradient_mode = draw.integer(RNNT_OVERWRITE, RNNT_ACCUMULATE);
    options.zero_infinity = draw.integer(0, 1);
    options.clamp = draw.real();
    options.occupancy_floor = draw.real();
    if (is_ctc && !draw.one_in(32)) return;
    options.fastemit_lambda = draw.real();
    options.delay_penalty = draw.real();
    options.lattice = draw.integer(RNNT_LATTICE_REGULAR, RNNT_LATTICE_MULTI_BLANK);
    if (options.lattice >= RNNT_LATTICE_TDT) {
      options.duration_count = draw.integer(1, RNNT_MAX_DURATIONS);
      options.sigma = draw.real();
      if (!draw.one_in(16)) options.delay_penalty = 0;
      for (int i = 0; i < std::min<int>(options.duration_count, RNNT_MAX_DURATIONS); ++i)
        options.durations[i] = draw.integer(2 * i, 2 * i + 3);
    }
    if (kind == kLattice || kind == kBands || draw.one_in(16)) {
      options.input_kind = RNNT_ARC_SCORES;
      options.blank = 0;
      shape.classes = 2;
    }
    if (kind == kBands || draw.one_in(4)) shape.band_width = draw.integer<int64_t>(1, 20);
  }

  // Offsets that fit `size(b)`, but for the odd wild one. Returns the total.
  template <class Size>
  int64_t draw_offsets(Buffer& offsets, Size size) {
    std::vector<int64_t> values{draw.below(3)};
    for (int b = 0; b < batch; ++b) values.push_back(values.back() + size(b));
    const int64_t total = values.back() + draw.below(3);
    for (int64_t& value : values) value = draw.integer<int64_t>(value, value);
    offsets = Buffer(values);
    return draw.integer<int64_t>(total, total);
  }

  // False if the arrays would be too large.
  bool draw_transcripts() {
    if (std::max(elements({batch, max_labels + 1}), elements({batch, max_frames + 1})) > kMostElements)
      return false;
    frames = draw.integers(batch, 0, max_frames);
    counts = draw.integers(batch, 0, max_labels);
    const auto count_of = [&](int b) { return elements({counts.data<int32_t>()[b]}); };
    int64_t label_count = batch * max_labels;
    if (draw.one_in(4)) label_count = shape.total_labels = draw_offsets(label_offsets, count_of);
    const bool is_pruned = shape.band_width != 0 && kind != kBands;
    rows = {shape.batch, shape.max_frames, is_ctc ? 1 : is_pruned ? shape.band_width : max_labels + 1};
    if (!is_ctc && draw.one_in(4)) {
      shape.total_rows = draw_offsets(row_offsets, [&](int b) {
        return elements({frames.data<int32_t>()[b], count_of(b) + 1});
      });
      if (shape.total_rows != 0) rows = {shape.total_rows};
    } else if (kind != kJoint && kind != kBands && has_strides(shape)) {
      draw_strides(draw, rows, shape.classes, shape.strides);
      draw_strides(draw, rows, shape.classes, shape.gradient_strides);
    }
    if (label_count > kMostElements) return false;
    labels = draw.integers(elements({label_count}), 0, elements({shape.classes}) - 1);
    if (!draw.one_in(32))
      std::replace(labels.data<int32_t>(), labels.data<int32_t>() + labels.size() / 4, options.blank,
                   options.blank == 0 ? 1 : 0);
    if (is_pruned) {
      std::vector<int32_t> starts;
      for (int b = 0; b < batch; ++b) {
        for (int64_t t = 0, start = 0; t < max_frames;
             ++t, start = std::min(start + draw.below(4), count_of(b)))
          starts.push_back(draw.integer(start, start));
      }
      band_starts = Buffer(starts);
    }
    if (!is_ctc && draw.one_in(4)) {
      std::vector<int32_t> bounds(batch * max_labels * 2);
      for (size_t i = 0; i < bounds.size(); ++i)
        bounds[i] = i % 2 == 0 ? draw.integer(0, 8) : draw.integer(8, 40);
      windows = Buffer(bounds);
    }
    costs = Buffer(batch * real_bytes);
    outcomes = Buffer(batch * 4);
    if (draw.one_in(2)) scales = draw.scores(real_bytes == 8 ? RNNT_FLOAT64 : RNNT_FLOAT32, batch);
    return true;
  }

  void check_costs() {
    for (int b = 0; b < batch; ++b) {
      const double cost = real_bytes == 8 ? costs.data<double>()[b] : costs.data<float>()[b];
      switch (outcomes.data<int32_t>()[b]) {
        case RNNT_OUTCOME_OK: require(std::isfinite(cost), "a fine utterance has a finite cost"); break;
        case RNNT_OUTCOME_NO_PATH: require(cost == 0 || cost == HUGE_VAL, "no path costs inf"); break;
        case RNNT_OUTCOME_NOT_FINITE: require(std::isnan(cost), "bad scores cost NaN"); break;
        default: require(false, "each utterance has an outcome");
      }
    }
  }

  // Calls use(the integer arrays) in the order in which both losses and both aligners take them.
  template <class OfCtc, class OfTransducer, class Use>
  rnnt_status with_transcripts(OfCtc of_ctc, OfTransducer of_transducer, Use use) {
    const auto with = [&](auto function, auto... more) {
      return use(function, labels.data<int32_t>(), frames.data<int32_t>(), counts.data<int32_t>(),
                 label_offsets.data<int64_t>(), more...);
    };
    return is_ctc ? with(of_ctc)
                  : with(of_transducer, row_offsets.data<int64_t>(), band_starts.data<int32_t>(),
                         windows.data<int32_t>());
  }

  // One call and two must give the same bits.
  void loss(const char* logits, size_t saved_bytes, size_t scratch_bytes) {
    const Span span(rows, shape.gradient_strides, shape.classes);
    if (span.count > kMostElements) return;
    Buffer gradients(span.count * element_bytes(shape.dtype));
    Buffer again = gradients;
    Buffer workspace(saved_bytes + scratch_bytes);
    const auto at_once = [&](auto function, auto... arrays) {
      return function(logits, span.in(gradients, shape.dtype), scales.data(), arrays..., costs.data(),
                      outcomes.data<int32_t>(), workspace.data(), draw.claimed(workspace.size()), &shape,
                      &options);
    };
    if (!succeeded(with_transcripts(rnnt_ctc_loss, rnnt_transducer_loss, at_once),
                   {&gradients, &costs, &outcomes}))
      return;
    check_costs();
    Buffer costs_again(costs.size());
    Buffer saved(saved_bytes);
    Buffer scratch(scratch_bytes);
    options.num_threads = 2;
    const auto forward = [&](auto function, auto... arrays) {
      return function(logits, arrays..., costs_again.data(), nullptr, saved.data(), saved_bytes,
                      scratch.data(), scratch_bytes, &shape, &options);
    };
    require(succeeded(with_transcripts(rnnt_ctc_forward, rnnt_transducer_forward, forward)) &&
                succeeded((is_ctc ? rnnt_ctc_backward : rnnt_transducer_backward)(
                    logits, span.in(again, shape.dtype), scales.data(), saved.data(), saved_bytes, &shape,
                    &options)),
            "two calls succeed where one does");
    require(costs == costs_again && gradients == again, "two calls give the bits of one");
  }

  void lattice(const char* arc_scores, size_t bytes) {
    const Span span(rows, shape.gradient_strides, shape.classes);
    if (span.count > kMostElements) return;
    Buffer posteriors(span.count * element_bytes(shape.dtype));
    Buffer workspace(bytes);
    if (succeeded(
            rnnt_lattice(arc_scores, span.in(posteriors, shape.dtype), frames.data<int32_t>(),
                         counts.data<int32_t>(), row_offsets.data<int64_t>(), band_starts.data<int32_t>(),
                         windows.data<int32_t>(), costs.data(), outcomes.data<int32_t>(), workspace.data(),
                         draw.claimed(bytes), &shape, &options),
            {&posteriors, &costs, &outcomes}))
      check_costs();
  }

  void choose_bands(const char* posteriors) {
    Buffer starts(batch * max_frames * 4);
    if (!succeeded(rnnt_choose_bands(posteriors, frames.data<int32_t>(), counts.data<int32_t>(),
                                     starts.data<int32_t>(), &shape, &options),
                   {&starts}))
      return;
    for (int b = 0; b < batch; ++b) {
      const int32_t* first = starts.data<int32_t>() + b * max_frames;
      const int32_t* end = first + frames.data<int32_t>()[b];
      require(
          first == end || (std::is_sorted(first, end) && *first >= 0 && end[-1] <= counts.data<int32_t>()[b]),
          "the loss accepts chosen bands");
    }
  }

  void align(const char* logits, size_t bytes) {
    Buffer workspace(bytes);
    Buffer scores(batch * 8);
    Buffer paths(batch * max_frames * 4);
    Buffer frame_scores(batch * max_frames * 8);
    Buffer spans(batch * max_labels * (is_ctc ? 8 : 4));
    Buffer confidences(batch * max_labels * 8);
    const auto finish = [&](auto function, auto... first) {
      return function(logits, first..., scores.data<double>(), outcomes.data<int32_t>(), workspace.data(),
                      draw.claimed(bytes), &shape, &options);
    };
    const auto of_ctc = [&](auto... arrays) {
      return finish(rnnt_ctc_align, arrays..., paths.data<int32_t>(), frame_scores.data<double>(),
                    spans.data<int32_t>(), confidences.data<double>());
    };
    const auto of_transducer = [&](auto... arrays) {
      return finish(rnnt_transducer_align, arrays..., spans.data<int32_t>());
    };
    if (!is_ctc && draw.one_in(2)) {
      Buffer durations(spans.size());
      succeeded(finish(rnnt_tdt_align, labels.data<int32_t>(), frames.data<int32_t>(), counts.data<int32_t>(),
                       label_offsets.data<int64_t>(), row_offsets.data<int64_t>(), spans.data<int32_t>(),
                       durations.data<int32_t>()),
                {&scores, &spans, &durations, &outcomes});
      return;
    }
    succeeded(
        with_transcripts(of_ctc, of_transducer, [](auto call, auto... arrays) { return call(arrays...); }),
        {&scores, &paths, &frame_scores, &spans, &confidences, &outcomes});
  }

  void joint_align(const rnnt_joiner& joiner, Buffer (&inputs)[4]) {
    size_t bytes = 0;
    if (!succeeded(rnnt_joint_align_workspace_size(&joiner, &shape, &options, &bytes)) ||
        bytes > kMostWorkspace)
      return;
    Buffer workspace(bytes);
    Buffer scores(batch * 8);
    Buffer label_frames(batch * max_labels * 4);
    Buffer durations(label_frames.size());
    Buffer full_rows(batch * 4);
    succeeded(
        rnnt_joint_align(inputs[0].data(), inputs[1].data(), inputs[2].data(), inputs[3].data(),
                         labels.data<int32_t>(), frames.data<int32_t>(), counts.data<int32_t>(),
                         label_offsets.data<int64_t>(), band_starts.data<int32_t>(), windows.data<int32_t>(),
                         label_frames.data<int32_t>(), durations.data<int32_t>(), scores.data<double>(),
                         outcomes.data<int32_t>(), full_rows.data<int32_t>(), workspace.data(),
                         draw.claimed(bytes), &joiner, &shape, &options),
        {&scores, &label_frames, &durations, &full_rows, &outcomes});
  }

  void joint(const rnnt_joiner& joiner, size_t saved_bytes, size_t scratch_bytes) {
    const int64_t sizes[] = {elements({batch, max_frames, joiner.width}),
                             elements({batch, max_labels + 1, joiner.width}),
                             elements({shape.classes, joiner.width}), elements({shape.classes})};
    if (*std::max_element(sizes, sizes + 4) > kMostElements) return;
    Buffer inputs[4];
    Buffer gradients[4];
    for (int i = 0; i < 4; ++i) {
      if (i < 3 || draw.one_in(2)) inputs[i] = draw.scores(shape.dtype, sizes[i]);
      if (!draw.one_in(4)) gradients[i] = Buffer(sizes[i] * element_bytes(shape.dtype));
    }
    if (draw.one_in(3)) return joint_align(joiner, inputs);
    const uint32_t seed[] = {1, 2};
    Buffer kept(batch * 4);
    Buffer saved(saved_bytes);
    Buffer scratch(scratch_bytes);
    const auto with_inputs = [&](auto function, auto... middle) {
      return function(inputs[0].data(), inputs[1].data(), inputs[2].data(), inputs[3].data(), seed, middle...,
                      saved.data(), saved_bytes, scratch.data(), scratch_bytes, &joiner, &shape, &options);
    };
    if (!succeeded(with_inputs(rnnt_joint_forward, labels.data<int32_t>(), frames.data<int32_t>(),
                               counts.data<int32_t>(), label_offsets.data<int64_t>(),
                               band_starts.data<int32_t>(), windows.data<int32_t>(), costs.data(),
                               outcomes.data<int32_t>(), kept.data<int32_t>()),
                   {&costs, &outcomes, &kept}))
      return;
    check_costs();
    require(succeeded(with_inputs(rnnt_joint_backward, gradients[0].data(), gradients[1].data(),
                                  gradients[2].data(), gradients[3].data(), scales.data())),
            "backward succeeds where forward does");
  }

  void run() {
    draw_options();
    const bool affordable = draw_transcripts();
    auto joiner = draw.sized<rnnt_joiner>();
    size_t saved = 0;
    size_t scratch = 0;
    if (kind == kJoint) {
      joiner = {joiner.struct_size,
                draw.integer(0, 5),
                draw.integer<int64_t>(1, 70),
                draw.real(),
                draw.one_in(4) ? draw.integer(0, 1) : 0,
                0};
      succeeded(rnnt_joint_sizes(&joiner, &shape, &options, &saved, &scratch));
    } else if (kind >= kTransducerAlign) {
      succeeded((is_ctc ? rnnt_ctc_align_workspace_size : rnnt_transducer_align_workspace_size)(
          &shape, &options, &scratch));
    } else {
      succeeded((is_ctc ? rnnt_ctc_sizes : rnnt_transducer_sizes)(&shape, &options, &saved, &scratch));
    }
    if (!affordable || saved + scratch > kMostWorkspace) return;
    succeeded(rnnt_check_labels(labels.data<int32_t>(), frames.data<int32_t>(), counts.data<int32_t>(),
                                label_offsets.data<int64_t>(), &shape, &options));
    const Span span(rows, shape.strides, shape.classes);
    if (span.count > kMostElements) return;
    if (kind == kJoint) return joint(joiner, saved, scratch);
    Buffer scores = draw.scores(shape.dtype, span.count);
    const char* logits = span.in(scores, shape.dtype);
    if (kind == kLattice) return lattice(logits, saved + scratch);
    if (kind == kBands) return choose_bands(logits);
    kind >= kTransducerAlign ? align(logits, scratch) : loss(logits, saved, scratch);
  }
};

}  // namespace

FUZZ(bytes, size) {
  Draw draw(bytes, size);
  Case(draw).run();
  return 0;
}
