#include "support/joint_call.h"

#include <map>
#include <sstream>

#include "support/catch.h"
#include "support/table.h"
#include "support/text_call.h"

namespace test {
namespace {

Problem with_one_class(Problem problem) {
  problem.classes = 1;
  problem.logits.resize(problem.size());
  return problem;
}

struct Sizes {
  rnnt_status status = RNNT_SUCCESS;
  size_t saved = 0;
  size_t scratch = 0;
};

Sizes sizes_of(const JointCall& joint) {
  Sizes sizes;
  sizes.status =
      rnnt_joint_sizes(&joint.joiner, &joint.call.shape, &joint.call.options, &sizes.saved, &sizes.scratch);
  return sizes;
}

template <class Number>
std::string text_of(Number number) {
  std::ostringstream text;
  text.precision(17);
  text << number;
  return text.str();
}

// The table's operator for a model, with its options as attributes.
Op create_joiner(const Model& model) {
  const rnnt_options& options = model.problem.options;
  const char* const kernels[] = {"best", "baseline", "avx2", "avx512", "avx512bf16"};
  const char* const activations[] = {"tanh", "relu", "identity", "sigmoid", "gelu", "leaky_relu"};
  const char* const lattices[] = {"regular", "modified", "constrained"};
  std::map<std::string, std::string> attributes{{"blank", text_of(options.blank)},
                                                {"zero_infinity", text_of(options.zero_infinity)},
                                                {"kernels", kernels[options.max_kernels]},
                                                {"occupancy_floor", text_of(options.occupancy_floor)},
                                                {"activation", activations[model.joiner.activation]},
                                                {"dropout", text_of(model.joiner.dropout)},
                                                {"every_row", text_of(model.joiner.every_row)}};
  const char* name = "joint_transducer_loss";
  if (options.lattice < RNNT_LATTICE_TDT) {
    attributes["lattice"] = lattices[options.lattice];
    attributes["delay_penalty"] = text_of(options.delay_penalty);
    attributes["band_width"] = text_of(model.problem.band_width);
  } else {
    const bool is_tdt = options.lattice == RNNT_LATTICE_TDT;
    name = is_tdt ? "joint_tdt_loss" : "joint_multiblank_rnnt_loss";
    attributes["sigma"] = text_of(options.sigma);
    std::string& durations = attributes[is_tdt ? "durations" : "big_blank_durations"];
    for (int i = 0; i < options.duration_count; ++i)
      durations += (i > 0 ? "," : "") + text_of(options.durations[i]);
  }
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : attributes) {
    keys.push_back(key.c_str());
    values.push_back(value.c_str());
  }
  return create_op(name, keys, values);
}

}  // namespace

JointCall::JointCall(const Model& model)
    : model(model),
      problem(with_one_class(model.problem)),
      call(problem, {Style::kDense, Style::kNone}),
      joiner(model.joiner),
      backward_floor(problem.options.occupancy_floor),
      seed(model.seed),
      kept_cells(problem.samples.size()) {
  call.shape.classes = model.problem.classes;
  for (int i = 0; i < 4; ++i) {
    const size_t count = model.inputs[i].size();
    inputs[i] = std::make_unique<Elements>(problem.dtype, model.inputs[i], call.guard_start);
    gradients[i] = problem.options.gradient_mode == RNNT_ACCUMULATE
                       ? std::make_unique<Elements>(problem.dtype, Values(count, Call::kPrior))
                       : std::make_unique<Elements>(problem.dtype, count);
  }
}

JointCall::Memory::Memory(const JointCall& call)
    : saved(sizes_of(call).saved / 8), scratch(sizes_of(call).scratch) {}

rnnt_status JointCall::enqueue_forward(const Memory& memory) {
  return rnnt_joint_forward(inputs[kEncoder]->data(), inputs[kPredictor]->data(), inputs[kWeight]->data(),
                            inputs[kBias]->data(), seed.data(), call.labels.data(), call.input_lengths.data(),
                            call.label_lengths.data(), nullptr, call.band_starts.data(), call.windows.data(),
                            call.costs.data(), call.outcomes.data(), kept_cells.data(), memory.saved.data(),
                            memory.saved.bytes(), memory.scratch.data(), memory.scratch.bytes(), &joiner,
                            &call.shape, &call.options);
}

rnnt_status JointCall::enqueue_backward(const Memory& memory, int wanted) {
  rnnt_options options = call.options;
  options.occupancy_floor = backward_floor;
  const auto gradient = [&](int i) { return (wanted >> i & 1) != 0 ? gradients[i]->data() : nullptr; };
  return rnnt_joint_backward(inputs[kEncoder]->data(), inputs[kPredictor]->data(), inputs[kWeight]->data(),
                             inputs[kBias]->data(), seed.data(), gradient(kEncoder), gradient(kPredictor),
                             gradient(kWeight), gradient(kBias), call.scales.data(), memory.saved.data(),
                             memory.saved.bytes(), memory.scratch.data(), memory.scratch.bytes(), &joiner,
                             &call.shape, &options);
}

rnnt_status JointCall::invoke(int wanted) {
  if (const rnnt_status status = sizes_of(*this).status) return status;
  const Memory memory(*this);
  rnnt_status status = enqueue_forward(memory);
  if (status == RNNT_SUCCESS) {
    // Backward must not rely on what forward left in the scratch.
    if (memory.scratch.size() > 0) target::fill(memory.scratch.data(), 0xff, memory.scratch.bytes());
    status = enqueue_backward(memory, wanted);
  }
  target::finish();
  return status;
}

Answer JointCall::answer(int wanted) {
  require_success(invoke(wanted));
  return written();
}

Answer JointCall::written() const {
  Answer answer{call.costs.values(), call.outcomes.values(), kept_cells.values(), {}, {}};
  for (int i = 0; i < 4; ++i) answer.gradients[i] = gradients[i]->values();
  return answer;
}

Answer JointCall::forward_by_table(int pass) {
  const Op op = create_joiner(model);
  INFO(rnnt_last_error());
  REQUIRE(op != nullptr);
  const int64_t batch = problem.batch();
  const int64_t width = joiner.width;
  const uint8_t code = problem.dtype == RNNT_BFLOAT16 ? RNNT_CODE_BFLOAT : RNNT_CODE_FLOAT;
  const auto bits = static_cast<uint8_t>(8 * element_bytes(problem.dtype));
  const Tensor given[] = {{inputs[kEncoder]->data(), code, {batch, problem.max_frames, width}, bits},
                          {inputs[kPredictor]->data(), code, {batch, problem.max_labels + 1, width}, bits},
                          {inputs[kWeight]->data(), code, {call.shape.classes, width}, bits},
                          {inputs[kBias]->data(), code, {call.shape.classes}, bits},
                          {call.labels.data(), RNNT_CODE_INT, {batch, problem.max_labels}},
                          {call.input_lengths.data(), RNNT_CODE_INT, {batch}},
                          {call.label_lengths.data(), RNNT_CODE_INT, {batch}},
                          {seed.data(), RNNT_CODE_INT, {2}},
                          {call.band_starts.data(), RNNT_CODE_INT, {batch, problem.max_frames}},
                          {call.windows.data(), RNNT_CODE_INT, {batch, problem.max_labels, 2}}};
  std::vector<const rnnt_tensor*> in;
  for (const Tensor& tensor : given) {
    const bool is_left_out =
        tensor.data == nullptr && std::count(tensor.shape, tensor.shape + tensor.ndim, 0) == 0;
    in.push_back(is_left_out ? nullptr : &tensor);
  }
  const int in_count = problem.options.lattice < RNNT_LATTICE_TDT ? 10 : 8;

  const Array<int32_t> full_rows(batch);
  Tensor results[] = {{call.costs.data(), 0, {}},
                      {call.outcomes.data(), 0, {}},
                      {kept_cells.data(), 0, {}},
                      {full_rows.data(), 0, {}}};
  Tensor saved(nullptr, 0, {});
  rnnt_tensor* out[] = {results, results + 1, results + 2, results + 3, &saved};
  require_success(rnnt_op_infer(op.get(), in.data(), in_count, out, 5));
  const Array<uint64_t> saved_memory(saved.shape[0] / 8);
  saved.data = saved_memory.data();
  if (pass == RNNT_PASS_INFERENCE) out[4] = nullptr;

  const int threads = call.options.num_threads;
  size_t bytes = 0;
  require_success(rnnt_op_workspace_size(op.get(), pass, in.data(), in_count, threads, &bytes));
  const Array<char> workspace(bytes);
  require_success(rnnt_op_forward(op.get(), in.data(), in_count, out, 5, workspace.data(), bytes,
                                  target::stream(), threads));
  target::finish();
  return {call.costs.values(), call.outcomes.values(), kept_cells.values(), full_rows.values(), {}};
}

Labels full_rows(const Model& model) { return JointCall(model).forward_by_table().full_rows; }

}  // namespace test
