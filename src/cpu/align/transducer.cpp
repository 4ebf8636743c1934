// Aligns each transcript of a batch to a transducer's logits.
#include "cpu/align/align.h"
#include "cpu/align/best_path.h"
#include "cpu/dispatch.h"
#include "cpu/stages.h"

namespace rnnt::cpu {
namespace {

double* carve_sums(const Batch& batch, Carver& scratch) { return scratch.take<double>(batch.cells); }

}  // namespace

void measure_alignment(const TransducerAlignment& problem, Carver& scratch, const Placement& /*placement*/) {
  carve_sums(problem.batch, scratch);
}

void run_alignment(const TransducerAlignment& problem, const Transcripts& given, Carver scratch,
                   const Placement& placement) {
  const Batch& batch = problem.batch;
  double* sums = carve_sums(batch, scratch);
  threads::Cancellation cancellation;
  const threads::Team team(placement.num_threads, batch.cells * batch.classes, &cancellation);
  record_batch(batch, given);
  for_each_row<Transducer>(team, problem, choose_kernels(placement.max_kernels).kernels->transducer_scores);
  team.for_each(batch.size, [&](int64_t index, int /*thread*/) {
    const int b = static_cast<int>(index);
    const double best = viterbi_backward(problem, b, sums, cancellation);
    write_best_path(problem, b, best, sums, problem.of_labels);
    conclude_alignment(problem, b, best);
  });
}

}  // namespace rnnt::cpu
