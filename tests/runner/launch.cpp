// The calls with which nvcc's objects register and launch their kernels.
#include <algorithm>
#include <cstdlib>
#include <memory>

#include "kernel.h"
#include "memory.h"
#include "runner.h"

namespace runner {
namespace {

// As in the toolkit's fatbinary_section.h.
struct FatBinary {
  int magic;
  int version;
  const char* data;
};

// Of the PTX in it, that for the card which is most like ours. cmake/Library.cmake leaves it uncompressed.
std::string_view ptx_in(const FatBinary& binary) {
  struct {
    uint32_t magic;
    uint16_t version, own_bytes;
    uint64_t bytes;
  } header{};
  std::memcpy(&header, binary.data, sizeof header);
  const std::string_view all(binary.data + header.own_bytes, header.bytes);
  constexpr std::string_view kTarget = "\n.target sm_";
  std::string_view best;
  int least_distance = INT32_MAX;
  for (size_t at = 0; (at = all.find(kTarget, at)) != std::string::npos; ++at) {
    const int distance = std::abs(std::atoi(&all[at + kTarget.size()]) - compute_capability);
    if (distance < least_distance) best = all.substr(at, all.find('\0', at) - at);
    least_distance = std::min(least_distance, distance);
  }
  return best;
}

struct Function {
  const FatBinary* binary;
  const char* name;
  std::shared_ptr<const Kernel> parsed;

  std::string ptx() const {
    const std::string_view module = ptx_in(*binary);
    const size_t start = module.find(std::string(".entry ") + name + "(");
    if (start == std::string::npos) throw Fault(std::string("no PTX for ") + name);
    size_t end = module.find('{', start);
    for (int depth = 1; depth > 0; depth += module[end] == '{' ? 1 : -1)
      end = module.find_first_of("{}", end + 1);
    return std::string(module.substr(start, end + 1 - start));
  }

  std::shared_ptr<const Kernel> kernel() {
    if (tamper) return std::make_shared<Kernel>(parse_kernel(tamper(ptx())));
    if (!parsed) parsed = std::make_shared<Kernel>(parse_kernel(ptx()));
    return parsed;
  }
};

// By the address of the host's stub.
std::unordered_map<const void*, Function> functions;

// Stricter than a GPU: only one dimension, and only whole warps.
bool is_within_limits(const cudaLaunchConfig_t& config, const Kernel& kernel) {
  const dim3 grid = config.gridDim;
  const dim3 block = config.blockDim;
  return grid.x > 0 && grid.x <= INT32_MAX && block.x > 0 && block.x <= kernel.most_threads &&
         block.x % kWarp == 0 && grid.y * grid.z * block.y * block.z == 1 &&
         config.dynamicSmemBytes <= kMostSharedBytes;
}

}  // namespace

std::function<std::string(const std::string&)> tamper;

int parse_every_kernel() {
  for (auto& [stub, function] : functions) function.kernel();
  return static_cast<int>(functions.size());
}

cudaError_t launch(const cudaLaunchConfig_t& config, const std::shared_ptr<const Kernel>& kernel,
                   void** arguments) {
  if (!is_within_limits(config, *kernel)) return cudaErrorInvalidConfiguration;
  Launch launch{config.gridDim.x, config.blockDim.x, config.dynamicSmemBytes, 0,
                std::vector<char>(kernel->parameter_bytes)};
  cudaGetDevice(&launch.card);
  for (const Kernel::Parameter& parameter : kernel->parameters)
    std::memcpy(&launch.parameters[parameter.offset], *arguments++, parameter.bytes);
  return enqueue(config.stream, [kernel, launch] { run_kernel(*kernel, launch); });
}

}  // namespace runner

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): these are CUDA's names
extern "C" {

void* __cudaRegisterFatBinary(void* binary) { return binary; }
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterVar() {}

void __cudaRegisterFunction(const runner::FatBinary* binary, const void* stub, char* /*unused*/,
                            const char* name) {
  const auto held = runner::lock();
  runner::functions[stub] = {binary, name, nullptr};
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* stub, void** arguments) {
  const auto held = runner::lock();
  try {
    return runner::launch(*config, runner::functions.at(stub).kernel(), arguments);
  } catch (const runner::Fault& fault) {
    return runner::enqueue(config->stream, [fault] { throw runner::Fault(fault); });
  }
}

// nvcc's stubs refer to these for <<<...>>>, which only PyTorch's own kernels use. None of those may run.
cudaError_t __cudaPushCallConfiguration() { return cudaSuccess; }
cudaError_t __cudaGetKernel() { return cudaErrorNotSupported; }
cudaError_t __cudaLaunchKernel() { return cudaErrorNotSupported; }

cudaError_t __cudaPopCallConfiguration() {
  runner::enqueue(nullptr, [] { throw runner::Fault("launch of a kernel that is not librnnt's"); });
  return cudaErrorNotSupported;
}

cudaError_t cudaLaunchKernel(const void* /*stub*/, dim3 /*grid*/, dim3 /*block*/, void** /*arguments*/,
                             size_t /*shared_bytes*/, cudaStream_t /*stream*/) {
  return __cudaPopCallConfiguration();
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
