#include "inputs.h"

#include <dlfcn.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "race.h"

namespace bench {

Inputs::Inputs(const Workload& workload) {
  shape.struct_size = sizeof shape;
  shape.batch = static_cast<int64_t>(workload.lengths.size());
  shape.classes = workload.classes;
  for (const auto& [frames, count] : workload.lengths) {
    input_lengths.push_back(frames);
    label_lengths.push_back(count);
    shape.max_frames = std::max<int64_t>(shape.max_frames, frames);
    shape.max_labels = std::max<int64_t>(shape.max_labels, count);
  }
  std::mt19937 engine(1);
  labels.resize(shape.batch * shape.max_labels);
  for (int32_t& label : labels) label = 1 + static_cast<int32_t>(engine() % (workload.classes - 1));
}

rnnt_options default_options() {
  rnnt_options options{};
  options.struct_size = sizeof options;
  return options;
}

std::vector<float> normal_values(size_t count) {
  constexpr size_t kBlock = 1 << 20;
  std::vector<float> values(count);
#pragma omp parallel for
  for (size_t first = 0; first < count; first += kBlock) {
    std::mt19937 engine(first + count);
    std::normal_distribution<float> normal;
    std::generate_n(&values[first], std::min(kBlock, count - first), [&] { return normal(engine); });
  }
  return values;
}

std::vector<uint16_t> to_bfloat16(const std::vector<float>& values) {
  std::vector<uint16_t> halves(values.size());
  std::transform(values.begin(), values.end(), halves.begin(), [](float value) {
    uint32_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    return (bits + 0x8000) >> 16;
  });
  return halves;
}

void threaded_copy(void* to, const void* from, size_t bytes) {
#pragma omp parallel
  {
    const size_t begin = bytes * omp_get_thread_num() / omp_get_num_threads();
    const size_t end = bytes * (omp_get_thread_num() + 1) / omp_get_num_threads();
    std::memcpy(static_cast<char*>(to) + begin, static_cast<const char*>(from) + begin, end - begin);
  }
}

void require_same_costs(const std::vector<float>& a, const std::vector<float>& b, double tolerance,
                        const char* what) {
  const auto agree = [&](float x, float y) { return std::abs(x - y) <= tolerance * std::abs(y); };
  require(std::equal(a.begin(), a.end(), b.begin(), agree), std::string("the costs of ") + what + " differ");
}

void require_agreement(const std::vector<Contender>& contenders, std::vector<float>& costs) {
  contenders[0].run();
  const std::vector<float> expected = costs;
  for (const Contender& contender : contenders) {
    std::fill(costs.begin(), costs.end(), 0);
    contender.run();
    require_same_costs(costs, expected, 1e-3, contender.name.c_str());
  }
}

void* open_peer(const char* variable) {
  const char* path = std::getenv(variable);
  return path == nullptr || *path == 0 ? nullptr : open_library(path);
}

void* open_library(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  require(library != nullptr, library == nullptr ? dlerror() : "");
  return library;
}

}  // namespace bench
