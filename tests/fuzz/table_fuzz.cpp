// Any operator of the table, with any attribute strings, on tensors that mostly fit its ports.
#include <deque>
#include <map>

#include "draw.h"
#include "rnnt_ops.h"

using namespace fuzz;

namespace {

std::string draw_value(Draw& draw, const rnnt_attribute_info& attribute) {
  if (draw.one_in(8)) return draw.text();
  if (attribute.type == RNNT_ATTRIBUTE_FLOAT) return std::to_string(draw.real());
  if (attribute.type == RNNT_ATTRIBUTE_BOOL) return draw.among({"true", "false"});
  if (attribute.type == RNNT_ATTRIBUTE_CHOICE) {
    std::string choices = attribute.choices;
    for (int skip = draw.below(5); skip > 0; --skip) choices.erase(0, choices.find('|') + 1);
    return choices.substr(0, choices.find('|'));
  }
  std::string numbers = std::to_string(draw.integer<int64_t>(-1, 5));
  for (int more = attribute.type == RNNT_ATTRIBUTE_INTS ? draw.below(18) : 0; more > 0; --more)
    numbers += "," + std::to_string(draw.integer<int64_t>(0, 20));
  return numbers;
}

rnnt_op* draw_op(Draw& draw, const rnnt_op_info& info) {
  std::deque<std::string> texts;
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (int a = 0; a < info.attribute_count; ++a) {
    const rnnt_attribute_info& attribute = *info.attributes[a];
    if (attribute.default_value != nullptr ? !draw.one_in(4) : draw.one_in(64)) continue;
    keys.push_back(texts.emplace_back(draw.one_in(32) ? draw.text() : attribute.name).c_str());
    values.push_back(texts.emplace_back(draw_value(draw, attribute)).c_str());
  }
  const std::string name = draw.one_in(128) ? draw.text() : info.name;
  rnnt_op* op = nullptr;
  succeeded(rnnt_op_create(name.c_str(), keys.data(), values.data(), static_cast<int32_t>(keys.size()), &op));
  return op;
}

struct Tensor : rnnt_tensor {
  std::vector<int64_t> extents = std::vector<int64_t>(RNNT_MAX_RANK);
  std::vector<int64_t> steps;
  Buffer memory;

  Tensor() : rnnt_tensor{nullptr, RNNT_DEVICE_CPU, 0, 0, RNNT_CODE_INT, 32, 1, nullptr, nullptr, 0} {
    shape = extents.data();
  }

  int64_t count() const { return elements({shape, shape + ndim}); }
  int dtype() const {
    return bits == 64                ? RNNT_FLOAT64
           : bits == 32              ? RNNT_FLOAT32
           : code == RNNT_CODE_FLOAT ? RNNT_FLOAT16
                                     : RNNT_BFLOAT16;
  }
  void hold(Buffer buffer) {
    memory = std::move(buffer);
    data = memory.data();
  }
};

class Host {
 public:
  Host(Draw& draw, const rnnt_op_info& info, const rnnt_op* op) : draw_(draw), info_(info), op_(op) {}

  void run() {
    for (int i = 0; i < info_.input_count; ++i) inputs_.push_back(draw_input(*info_.inputs[i]));
    for (int i = 0; i < info_.output_count; ++i) outputs_.push_back(&tensors_.emplace_back());
    const int given = draw_.one_in(16) ? draw_.below(info_.input_count) : info_.input_count;
    const bool inferred =
        succeeded(rnnt_op_infer(op_, inputs_.data(), given, outputs_.data(), info_.output_count));
    if (!affordable_) return;
    succeeded(rnnt_op_check_labels(op_, inputs_.data(), given));
    const int pass = draw_.among<int>({RNNT_PASS_FORWARD, RNNT_PASS_INFERENCE});
    for (int i = 0; i < info_.output_count; ++i) {
      auto& output = static_cast<Tensor&>(*outputs_[i]);
      if (output.count() > kMostElements) return;
      output.hold(Buffer(output.count() * output.bits / 8));
      if (pass == RNNT_PASS_INFERENCE && (info_.outputs[i]->flags & RNNT_PORT_HIDDEN) != 0)
        outputs_[i] = nullptr;
    }
    const int threads = draw_.integer(1, 3);
    const auto in_workspace = [&](int which, auto function, auto... arguments) {
      size_t bytes = 0;
      succeeded(rnnt_op_workspace_size(op_, which, inputs_.data(), given, threads, &bytes));
      Buffer workspace(std::min(bytes, kMostWorkspace));
      return function(op_, inputs_.data(), arguments..., info_.output_count, workspace.data(),
                      draw_.claimed(workspace.size()), nullptr, threads);
    };
    if (!succeeded(in_workspace(pass, rnnt_op_forward, given, outputs_.data()),
                   {&static_cast<Tensor*>(outputs_[0])->memory}))
      return;
    require(inferred, "what runs can be inferred");
    const auto input_gradients = draw_gradients(inputs_, info_.inputs);
    const auto output_gradients = draw_gradients(outputs_, info_.outputs);
    Buffer modes = draw_.integers(info_.input_count, RNNT_OVERWRITE, RNNT_ACCUMULATE);
    succeeded(in_workspace(RNNT_PASS_BACKWARD, rnnt_op_backward, input_gradients.data(),
                           modes.data<int32_t>(), given, outputs_.data(), output_gradients.data()));
  }

 private:
  int64_t extent(char letter) {
    if (letters_.count(letter) > 0) return letters_[letter];
    // Only a joiner has D before V.
    if (letter == 'V' && letters_.count('D') > 0 && draw_.one_in(2))
      return letters_[letter] = draw_.many_classes();
    return letters_[letter] = draw_.integer<int64_t>(0, letter == 'N' ? 60 : 12);
  }

  rnnt_tensor* draw_input(const rnnt_port_info& port) {
    if (draw_.one_in((port.flags & RNNT_PORT_OPTIONAL) != 0 ? 2 : 128)) return nullptr;
    Tensor& tensor = tensors_.emplace_back();
    for (const char* c = port.axes; *c != 0; ++c) {
      int64_t& size = tensor.extents[tensor.ndim];
      if (*c == ',') ++tensor.ndim;
      if (*c >= 'A') size = extent(*c);
      if (*c >= '0' && *c <= '9' && size < INT64_MAX) size += *c - '0';
    }
    if (!draw_.one_in(128)) ++tensor.ndim;
    for (int64_t& size : tensor.extents) size = draw_.one_in(256) ? draw_.integer<int64_t>(0, 9) : size;
    const bool is_float = port.type == RNNT_PORT_FLOAT || draw_.one_in(128);
    if (is_float) tensor.code = dtype_ == RNNT_BFLOAT16 ? RNNT_CODE_BFLOAT : RNNT_CODE_FLOAT;
    const bool is_wide = port.type == RNNT_PORT_INT64 || draw_.one_in(8);
    tensor.bits = is_float ? 8 * element_bytes(dtype_) : is_wide ? 64 : 32;
    tensor.device_type = draw_.integer(RNNT_DEVICE_CPU, RNNT_DEVICE_CPU);

    int64_t first = 0;
    int64_t count = tensor.count();
    if (tensor.ndim > 1 && draw_.one_in(4)) {
      const std::vector<int64_t> rows(tensor.shape, tensor.shape + tensor.ndim - 1);
      tensor.steps.resize(RNNT_MAX_RANK);
      draw_strides(draw_, rows, tensor.shape[rows.size()], tensor.steps.data());
      const Span span(rows, tensor.steps.data(), tensor.shape[rows.size()]);
      first = span.first, count = span.count;
      tensor.steps[rows.size()] = 1;
      tensor.strides = tensor.steps.data();
    }
    affordable_ = affordable_ && count <= kMostElements;
    if (!affordable_) return &tensor;
    const int64_t most = elements({extent(std::string(port.name) == "label_lengths" ? 'U' : 'T')});
    tensor.hold(is_float ? draw_.scores(dtype_, count)
                : tensor.bits == 64
                    ? draw_.integers<int64_t>(count, 0, port.type == RNNT_PORT_INT64 ? 60 : most)
                    : draw_.integers(count, draw_.below(2), most));
    tensor.byte_offset = first * tensor.bits / 8;
    return &tensor;
  }

  std::vector<rnnt_tensor*> draw_gradients(const std::vector<rnnt_tensor*>& values,
                                           const rnnt_port_info* const* ports) {
    std::vector<rnnt_tensor*> gradients(values.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (values[i] == nullptr || ((ports[i]->flags & RNNT_PORT_DIFFERENTIABLE) != 0) == draw_.one_in(32))
        continue;
      Tensor& gradient = tensors_.emplace_back();
      gradient.ndim = values[i]->ndim, gradient.code = values[i]->code, gradient.bits = values[i]->bits;
      std::copy_n(values[i]->shape, gradient.ndim, gradient.shape);
      gradient.hold(draw_.scores(gradient.dtype(), gradient.count()));
      gradients[i] = &gradient;
    }
    return gradients;
  }

  Draw& draw_;
  const rnnt_op_info& info_;
  const rnnt_op* op_;
  const int dtype_ = draw_.below(4);
  bool affordable_ = true;
  std::map<char, int64_t> letters_;
  std::deque<Tensor> tensors_;
  std::vector<rnnt_tensor*> inputs_;
  std::vector<rnnt_tensor*> outputs_;
};

}  // namespace

FUZZ(bytes, size) {
  Draw draw(bytes, size);
  const rnnt_op_info* info = rnnt_op_describe(draw.below(32));
  rnnt_op* op = info != nullptr ? draw_op(draw, *info) : nullptr;
  if (op != nullptr) Host(draw, *info, op).run();
  rnnt_op_destroy(op);
  return 0;
}
