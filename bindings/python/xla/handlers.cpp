// XLA custom calls that run any operator of the table, on the CPU and on CUDA.
//
// Attributes: `op`, the operator's name and then its keys and values, each ended by a newline; `pass`;
// the numbers of `inputs` and `outputs`; and `present`, a bit for each tensor that is given, in the
// order inputs, outputs, input gradients, output gradients. Those that the pass reads are the
// operands and those that it writes are the results. No address is among them, so compiled programs
// can be cached and exported.
#include <memory>
#include <string>
#include <vector>
#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

#include "rnnt_ops.h"
#include "xla/ffi/api/ffi.h"

namespace {

namespace ffi = xla::ffi;

rnnt_tensor describe(const ffi::AnyBuffer& buffer, int device_type) {
  uint8_t code = RNNT_CODE_FLOAT;
  switch (buffer.element_type()) {
    case ffi::BF16: code = RNNT_CODE_BFLOAT; break;
    case ffi::S32:
    case ffi::S64: code = RNNT_CODE_INT; break;
    case ffi::U8: code = RNNT_CODE_UINT; break;
    default: break;
  }
  const auto bits = static_cast<uint8_t>(8 * ffi::ByteWidth(buffer.element_type()));
  const auto shape = buffer.dimensions();
  return {buffer.untyped_data(),
          device_type,
          0,
          static_cast<int32_t>(shape.size()),
          code,
          bits,
          1,
          const_cast<int64_t*>(shape.begin()),
          nullptr,
          0};
}

struct Request {
  ffi::RemainingArgs operands;
  ffi::RemainingRets results;
  std::string_view op;
  int32_t pass;
  int32_t inputs;
  int32_t outputs;
  uint32_t present;
};

ffi::Error failure(rnnt_status status) {
  return {status <= RNNT_UNSUPPORTED ? ffi::ErrorCode::kInvalidArgument : ffi::ErrorCode::kInternal,
          rnnt_last_error()};
}

using Op = std::unique_ptr<rnnt_op, decltype(&rnnt_op_destroy)>;

// Null on failure.
Op create(std::string lines) {
  std::vector<const char*> words[2];  // the name and the values; the keys
  for (size_t begin = 0, end = 0, i = 0; (end = lines.find('\n', begin)) != std::string::npos;
       begin = end + 1) {
    lines[end] = '\0';
    words[i++ % 2].push_back(&lines[begin]);
  }
  rnnt_op* op = nullptr;
  rnnt_op_create(lines.c_str(), words[1].data(), words[0].data() + 1, static_cast<int32_t>(words[1].size()),
                 &op);
  return {op, rnnt_op_destroy};
}

template <class Allocate>
ffi::Error run(const Request& request, int device_type, void* stream, Allocate allocate) {
  const int ports = request.inputs + request.outputs;
  const bool is_backward = request.pass == RNNT_PASS_BACKWARD;
  const int first_result = is_backward ? ports : request.inputs;
  const int last_result = is_backward ? ports + request.inputs : ports;
  std::vector<rnnt_tensor> tensors(2 * ports);
  std::vector<const rnnt_tensor*> given(2 * ports);
  for (int i = 0, operand = 0, result = 0; i < 2 * ports; ++i) {
    if ((uint64_t{request.present} >> i & 1U) == 0) continue;
    const bool is_result = i >= first_result && i < last_result;
    tensors[i] = describe(is_result ? *request.results.get<ffi::AnyBuffer>(result++).value()
                                    : request.operands.get<ffi::AnyBuffer>(operand++).value(),
                          device_type);
    given[i] = &tensors[i];
  }

  const Op op = create(std::string(request.op));
  if (op == nullptr) return failure(RNNT_INVALID_ARGUMENT);
  size_t bytes = 0;
  rnnt_status status =
      rnnt_op_workspace_size(op.get(), request.pass, given.data(), request.inputs, 0, &bytes);
  if (status != RNNT_SUCCESS) return failure(status);
  void* workspace = bytes > 0 ? allocate(bytes) : nullptr;
  if (bytes > 0 && workspace == nullptr)
    return {ffi::ErrorCode::kResourceExhausted, "no memory for librnnt's workspace"};
  const rnnt_tensor* const* outputs = &given[request.inputs];
  status = is_backward
               ? rnnt_op_backward(op.get(), given.data(), &given[ports], nullptr, request.inputs, outputs,
                                  outputs + ports, request.outputs, workspace, bytes, stream, 0)
               : rnnt_op_forward(op.get(), given.data(), request.inputs, outputs, request.outputs, workspace,
                                 bytes, stream, 0);
  return status == RNNT_SUCCESS ? ffi::Error::Success() : failure(status);
}

// XLA's large buffers are fresh, and faulting in small pages takes several times as long as the loss itself.
void* with_huge_pages(void* memory, [[maybe_unused]] size_t bytes) {
#ifdef __linux__
  if (bytes >= size_t{4} << 20) {
    const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
    const size_t skip = -reinterpret_cast<uintptr_t>(memory) % page;
    madvise(static_cast<char*>(memory) + skip, bytes - skip - page, MADV_HUGEPAGE);
  }
#endif
  return memory;
}

ffi::Error on_cpu(ffi::RemainingArgs operands, ffi::RemainingRets results, std::string_view op, int32_t pass,
                  int32_t inputs, int32_t outputs, uint32_t present) {
  for (size_t i = 0; i < results.size(); ++i) {
    const ffi::AnyBuffer result = *results.get<ffi::AnyBuffer>(i).value();
    with_huge_pages(result.untyped_data(), result.size_bytes());
  }
  std::unique_ptr<char[]> workspace;
  return run({operands, results, op, pass, inputs, outputs, present}, RNNT_DEVICE_CPU, nullptr,
             [&](size_t bytes) {
               workspace.reset(new (std::nothrow) char[bytes]);
               return workspace == nullptr ? nullptr : with_huge_pages(workspace.get(), bytes);
             });
}

// XLA reuses scratch in stream order, so it may be released while the kernels are still queued.
ffi::Error on_cuda(void* stream, ffi::ScratchAllocator scratch, ffi::RemainingArgs operands,
                   ffi::RemainingRets results, std::string_view op, int32_t pass, int32_t inputs,
                   int32_t outputs, uint32_t present) {
  return run({operands, results, op, pass, inputs, outputs, present}, RNNT_DEVICE_CUDA, stream,
             [&](size_t bytes) { return scratch.Allocate(bytes).value_or(nullptr); });
}

template <class Binding>
auto with_request(Binding binding) {
  return std::move(binding)
      .RemainingArgs()
      .RemainingRets()
      .template Attr<std::string_view>("op")
      .template Attr<int32_t>("pass")
      .template Attr<int32_t>("inputs")
      .template Attr<int32_t>("outputs")
      .template Attr<uint32_t>("present");
}

}  // namespace

#pragma GCC visibility push(default)
XLA_FFI_DEFINE_HANDLER_SYMBOL(rnnt_xla_cpu, on_cpu, with_request(ffi::Ffi::Bind()));
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    rnnt_xla_cuda, on_cuda,
    with_request(ffi::Ffi::Bind().Ctx<ffi::PlatformStream<void*>>().Ctx<ffi::ScratchAllocator>()));
#pragma GCC visibility pop
