#include "api/call.h"

#include <algorithm>

#include "api/attach.h"
#include "api/loss_arguments.h"
#include "api/stamp.h"
#include "api/transcripts.h"
#include "cpu/align/align.h"

namespace rnnt::api {
namespace {

// Saved state is an array of these.
constexpr size_t kWord = 8;

template <class P>
constexpr bool kIsLoss = std::is_same_v<P, Transducer> || std::is_same_v<P, Ctc> || std::is_same_v<P, Joint>;

template <class P>
constexpr bool kIsAlignment = std::is_same_v<P, CtcAlignment> || std::is_same_v<P, TransducerAlignment> ||
                              std::is_same_v<P, JointAlignment>;

// Calls use(problem) if the problem has a backward pass.
template <class AnyProblem, class Use>
void if_loss(AnyProblem& any, Use use) {
  std::visit(
      [&](auto& problem) {
        if constexpr (kIsLoss<std::decay_t<decltype(problem)>>) use(problem);
      },
      any);
}

const Batch& batch_of(const Problem& any) {
  return std::visit([](const auto& problem) -> const Batch& { return problem.batch; }, any);
}

Transcripts attach_forward(Problem& any, Arrays& arrays) {
  return std::visit([&](auto& problem) { return api::attach_forward(problem, arrays); }, any);
}

// Its pairs are null unless the problem is a transducer's loss, and they have been given.
ArcOutput take_arc_output(const Problem& any, Arrays& arrays, Pass pass) {
  ArcOutput output{nullptr, pass == Pass::kBackward};
  if_loss(any, [&](const auto& loss) {
    const Array array = output.is_gradient ? Array::kOffsetGradient : Array::kPosteriors;
    output.pairs = arrays.take(array, Arrays::kOptional, real_bytes(loss.dtype));
  });
  return output;
}

bool wants_gradients_of_rows(const Loss& loss) { return loss.gradients != nullptr; }

bool wants_gradients_of_rows(const Joint& problem) {
  return std::count(problem.input_gradients, problem.input_gradients + kJointInputs, nullptr) < kJointInputs;
}

}  // namespace

Call::Call(Operation& operation, const rnnt_shape* shape, const rnnt_options* options,
           const rnnt_joiner* joiner)
    : Call(operation, read_request(shape, options, joiner)) {}

Call::Call(Operation& operation, const Request& request)
    : problem_(operation(request)),
      engine_(engine_for(request.options)),
      placement_(placement_of(request.options)),
      on_host_(request.options.loc == RNNT_CPU),
      saved_bytes_(attach_saved(nullptr)) {}

Call& Call::for_costs_alone() {
  // The joiner's bounds need the posteriors in any case.
  if_loss(problem_, [](auto& loss) { loss.wants_posteriors = std::is_same_v<decltype(loss), Joint&>; });
  return *this;
}

size_t Call::scratch_bytes(Pass pass) const {
  Carver scratch = Carver::for_scratch(nullptr);
  const auto measure = [&](const auto& problem) {
    using P = std::decay_t<decltype(problem)>;
    if constexpr (kIsLoss<P>) engine_.measure(problem, pass, scratch, placement_);
    if constexpr (kIsAlignment<P>) cpu::measure_alignment(problem, scratch, placement_);
  };
  if (pass == Pass::kBackward) {
    if_loss(problem_, measure);
    return scratch.is_unused() ? 0 : scratch.bytes();
  }
  std::visit(measure, problem_);
  if (batch_of(problem_).size == 0 || (scratch.is_unused() && saved_bytes_ == 0)) return 0;
  // The extra word lets a workspace of any alignment begin with saved state.
  return scratch.bytes() + kWord;
}

void Call::write_sizes(size_t* saved_bytes, size_t* scratch_bytes) const {
  require_array("saved_bytes", saved_bytes, 1);
  require_array("scratch_bytes", scratch_bytes, 1);
  *scratch_bytes = std::max(this->scratch_bytes(Pass::kForward), this->scratch_bytes(Pass::kBackward));
  *saved_bytes = saved_bytes_;
}

void Call::write_workspace_size(size_t* bytes) const {
  require_array("bytes", bytes, 1);
  *bytes = workspace_bytes();
}

void Call::run(Arrays arrays) {
  const Transcripts given = attach_forward(problem_, arrays);
  char* workspace = arrays.take_buffer(Array::kWorkspace, workspace_bytes(), 1);
  char* saved = workspace + -reinterpret_cast<uintptr_t>(workspace) % kWord;
  run_forward(given, arrays, saved, saved + saved_bytes_);
  // An empty batch skips forward, but packed logits may have spare rows whose gradient is 0.
  if (batch_of(problem_).size == 0 && arrays.has(Array::kGradients)) {
    if_loss(problem_,
            [&](const auto& loss) { engine_.backward(loss, Carver::for_scratch(nullptr), placement_); });
  }
}

void Call::forward(Arrays arrays) {
  const Transcripts given = attach_forward(problem_, arrays);
  char* saved = arrays.take_buffer(Array::kSaved, saved_bytes_, kWord);
  char* scratch = arrays.take_buffer(Array::kScratch, scratch_bytes(Pass::kForward), 1);
  if_loss(problem_, [&](auto& loss) { set_stamp(loss.batch, settings_of(loss, on_host_)); });
  run_forward(given, arrays, saved, scratch);
}

void Call::backward(Arrays arrays) {
  if_loss(problem_, [&](auto& loss) {
    attach_backward(loss, arrays);
    attach_saved(arrays.take_buffer(Array::kSaved, saved_bytes_, kWord));
    char* scratch = arrays.take_buffer(Array::kScratch, scratch_bytes(Pass::kBackward), 1);
    const BackwardSettings settings = settings_of(loss, on_host_);
    set_stamp(loss.batch, settings);
    if (on_host_) check_stamp(loss.batch, settings);
    const ArcOutput of_offsets = take_arc_output(problem_, arrays, Pass::kBackward);
    arrays.require_reachable(engine_, placement_);
    if (wants_gradients_of_rows(loss)) engine_.backward(loss, Carver::for_scratch(scratch), placement_);
    write_arcs(of_offsets);
  });
}

// Points the problem into the saved state at `base`, and returns its size. A null base only measures.
size_t Call::attach_saved(void* base) {
  Carver saved = Carver::for_saved(base);
  std::visit([&](auto& problem) { carve_saved(problem, saved); }, problem_);
  return saved.bytes();
}

void Call::run_forward(const Transcripts& given, Arrays& arrays, void* saved, void* scratch) {
  const ArcOutput posteriors = take_arc_output(problem_, arrays, Pass::kForward);
  if (on_host_) check_transcripts(batch_of(problem_), given);
  arrays.require_reachable(engine_, placement_);
  attach_saved(saved);
  const auto run = [&](const auto& problem) {
    if constexpr (kIsAlignment<std::decay_t<decltype(problem)>>) {
      cpu::run_alignment(problem, given, Carver::for_scratch(scratch), placement_);
    } else {
      engine_.forward(problem, given, Carver::for_scratch(scratch), placement_);
    }
  };
  if (batch_of(problem_).size > 0) std::visit(run, problem_);
  write_arcs(posteriors);
}

void Call::write_arcs(const ArcOutput& output) const {
  if_loss(problem_, [&](const auto& loss) {
    if constexpr (std::is_base_of_v<Transducer, std::decay_t<decltype(loss)>>) {
      if (output.pairs != nullptr) engine_.write_arcs(loss, output, placement_);
    }
  });
}

}  // namespace rnnt::api
