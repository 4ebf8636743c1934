// The entry points of the operator table.
#include <algorithm>
#include <string>

#include "api/arguments.h"
#include "api/guard.h"
#include "api/ops/invocation.h"
#include "api/ops/table.h"

using namespace rnnt;
using namespace rnnt::api;
using namespace rnnt::ops;

struct rnnt_op {  // NOLINT(readability-identifier-naming)
  const Definition& definition;
  Settings settings;
};

namespace {

// Puts the operator's name before any message.
template <class Body>
void on_behalf_of(const Definition& definition, const Body& body) {
  try {
    body();
  } catch (const Failure& failure) {
    fail(failure.status, "%s: %s", definition.name, failure.message);
  }
}

template <class Body>
rnnt_status with_invocation(const rnnt_op* op, const rnnt_tensor* const* inputs, int count, int num_threads,
                            const Body& body) {
  return guarded([&] {
    require_array("op", op, 1);
    on_behalf_of(op->definition, [&] {
      Invocation invocation(op->definition, op->settings, inputs, count, num_threads);
      body(invocation);
    });
  });
}

void place(Invocation& invocation, void* workspace, size_t workspace_bytes, void* stream) {
  invocation.workspace = workspace;
  invocation.workspace_bytes = workspace_bytes;
  invocation.options.stream = stream;
}

const Definition& find_definition(const char* name) {
  require_array("name", name, 1);
  std::string names;
  for (const Definition* definition : kTable) {
    if (std::string_view(name) == definition->name) return *definition;
    names.append(names.empty() ? "" : "|").append(definition->name);
  }
  fail(RNNT_INVALID_ARGUMENT, "there is no operator '%.60s'; there are %s", name, names.c_str());
}

}  // namespace

RNNT_EXPORT const rnnt_op_info* rnnt_op_describe(int32_t index) {
  return index >= 0 && index < static_cast<int>(std::size(kTable)) ? kTable[index] : nullptr;
}

RNNT_EXPORT rnnt_status rnnt_op_create(const char* name, const char* const* keys, const char* const* values,
                                       int32_t count, rnnt_op** op) {
  return guarded([&] {
    require_array("op", op, 1);
    const Definition& definition = find_definition(name);
    on_behalf_of(definition, [&] {
      *op = new rnnt_op{definition, read_attributes(definition, keys, values, count)};
    });
  });
}

RNNT_EXPORT void rnnt_op_destroy(rnnt_op* op) { delete op; }

RNNT_EXPORT rnnt_status rnnt_op_infer(const rnnt_op* op, const rnnt_tensor* const* inputs,
                                      int32_t input_count, rnnt_tensor* const* outputs,
                                      int32_t output_count) {
  return with_invocation(op, inputs, input_count, 0, [&](Invocation& invocation) {
    // Shapes are the same on both engines, and a host may ask about a GPU that it does not have.
    invocation.options.loc = RNNT_CPU;
    op->definition.measure(invocation, RNNT_PASS_FORWARD);
    invocation.describe_outputs(outputs, output_count);
  });
}

RNNT_EXPORT rnnt_status rnnt_op_check_labels(const rnnt_op* op, const rnnt_tensor* const* inputs,
                                             int32_t input_count) {
  return with_invocation(op, inputs, input_count, 0, [&](Invocation& invocation) {
    invocation.narrow_on_host(0);
    op->definition.check_labels(invocation);
  });
}

RNNT_EXPORT rnnt_status rnnt_op_workspace_size(const rnnt_op* op, int32_t pass,
                                               const rnnt_tensor* const* inputs, int32_t input_count,
                                               int32_t num_threads, size_t* bytes) {
  return with_invocation(op, inputs, input_count, num_threads, [&](Invocation& invocation) {
    require_range("pass", pass, RNNT_PASS_INFERENCE, RNNT_PASS_BACKWARD);
    require_array("bytes", bytes, 1);
    *bytes = op->definition.measure(invocation, pass) + invocation.narrowing_bytes(pass);
  });
}

RNNT_EXPORT rnnt_status rnnt_op_forward(const rnnt_op* op, const rnnt_tensor* const* inputs,
                                        int32_t input_count, const rnnt_tensor* const* outputs,
                                        int32_t output_count, void* workspace, size_t workspace_bytes,
                                        void* stream, int32_t num_threads) {
  return with_invocation(op, inputs, input_count, num_threads, [&](Invocation& invocation) {
    place(invocation, workspace, workspace_bytes, stream);
    invocation.attach_forward(outputs, output_count);
    op->definition.forward(invocation);
  });
}

RNNT_EXPORT rnnt_status rnnt_op_backward(const rnnt_op* op, const rnnt_tensor* const* inputs,
                                         const rnnt_tensor* const* input_gradients, const int32_t* modes,
                                         int32_t input_count, const rnnt_tensor* const* outputs,
                                         const rnnt_tensor* const* output_gradients, int32_t output_count,
                                         void* workspace, size_t workspace_bytes, void* stream,
                                         int32_t num_threads) {
  return with_invocation(op, inputs, input_count, num_threads, [&](Invocation& invocation) {
    place(invocation, workspace, workspace_bytes, stream);
    invocation.attach_backward(input_gradients, modes, outputs, output_gradients, output_count);
    op->definition.backward(invocation);
  });
}
