// The entry points of forced alignment.
#include "cpu/align.h"

#include "api/guard.h"
#include "api/loss_arguments.h"
#include "api/problems.h"

using namespace rnnt;
using namespace rnnt::api;

namespace {

template <class Problem>
struct AlignCall {
  rnnt_options options;
  Problem problem;
  size_t workspace_bytes;

  AlignCall(const rnnt_shape* shape, const rnnt_options* given,
            Problem (*describe)(const rnnt_shape&, const rnnt_options&))
      : options(read_options(given)), problem(describe(read_shape(shape), options)) {
    if (options.loc != RNNT_CPU)
      fail(RNNT_UNSUPPORTED, "loc is RNNT_GPU, but alignment runs only on the CPU");
    require_two_arcs(options, "alignment");
    Carver workspace = Carver::for_scratch(nullptr);
    cpu::measure_alignment(problem, workspace);
    workspace_bytes = problem.batch.size > 0 ? workspace.bytes() : 0;
  }

  void size(size_t* bytes) const {
    require_array("bytes", bytes, 1);
    *bytes = workspace_bytes;
  }

  template <class Results>
  void run(const void* logits, const Transcripts& given, const Results& results, void* workspace,
           size_t bytes) {
    attach_logits(problem, logits);
    require_array("scores", results.scores, problem.batch.size);
    require_array("outcomes", results.outcomes, 0);
    require_buffer("workspace", workspace, bytes, workspace_bytes, 1);
    check_transcripts(problem.batch, given, true);
    if (problem.batch.size > 0)
      cpu::align(problem, given, results, Carver::for_scratch(workspace), placement_of(options));
  }
};

}  // namespace

RNNT_EXPORT rnnt_status rnnt_ctc_align_workspace_size(const rnnt_shape* shape, const rnnt_options* options,
                                                      size_t* bytes) {
  return guarded([&] { AlignCall(shape, options, describe_ctc).size(bytes); });
}

RNNT_EXPORT rnnt_status rnnt_ctc_align(const void* logits, const int32_t* labels,
                                       const int32_t* input_lengths, const int32_t* label_lengths,
                                       const int64_t* label_offsets, int32_t* paths, double* frame_scores,
                                       int32_t* spans, double* confidences, double* scores, int32_t* outcomes,
                                       void* workspace, size_t workspace_bytes, const rnnt_shape* shape,
                                       const rnnt_options* options) {
  return guarded([&] {
    require_array("paths", paths, 0);
    require_array("frame_scores", frame_scores, 0);
    require_array("spans", spans, 0);
    require_array("confidences", confidences, 0);
    AlignCall(shape, options, describe_ctc)
        .run(logits, {labels, input_lengths, label_lengths, label_offsets},
             cpu::CtcAlignment{paths, frame_scores, spans, confidences, scores, outcomes}, workspace,
             workspace_bytes);
  });
}

RNNT_EXPORT rnnt_status rnnt_transducer_align_workspace_size(const rnnt_shape* shape,
                                                             const rnnt_options* options, size_t* bytes) {
  return guarded([&] { AlignCall(shape, options, describe_transducer).size(bytes); });
}

RNNT_EXPORT rnnt_status rnnt_transducer_align(const void* logits, const int32_t* labels,
                                              const int32_t* input_lengths, const int32_t* label_lengths,
                                              const int64_t* label_offsets, const int64_t* row_offsets,
                                              const int32_t* band_starts, const int32_t* label_windows,
                                              int32_t* label_frames, double* scores, int32_t* outcomes,
                                              void* workspace, size_t workspace_bytes,
                                              const rnnt_shape* shape, const rnnt_options* options) {
  return guarded([&] {
    require_array("label_frames", label_frames, 0);
    AlignCall call(shape, options, describe_transducer);
    call.problem.label_windows = label_windows;
    call.run(logits,
             {labels, input_lengths, label_lengths, label_offsets, row_offsets, band_starts, label_windows},
             cpu::TransducerAlignment{label_frames, scores, outcomes}, workspace, workspace_bytes);
  });
}
