#include "api/arrays.h"

#include "api/arguments.h"

namespace rnnt::api {

const char* name_of(Array array) {
#define RNNT_ARRAY_NAME(value, name) name,
  static constexpr const char* kNames[] = {RNNT_FOR_EACH_ARRAY(RNNT_ARRAY_NAME)};
#undef RNNT_ARRAY_NAME
  return kNames[static_cast<int>(array)];
}

void* Arrays::take(Array array, int64_t count, size_t element_bytes) {
  Given& given = given_[index(array)];
  require_array(name_of(array), given.data, count, element_bytes);
  given.taken = true;
  // Inputs and outputs share one list; the problem's own fields say which may be written.
  return const_cast<void*>(given.data);
}

char* Arrays::take_buffer(Array array, size_t needed, size_t alignment) {
  Given& given = given_[index(array)];
  require_buffer(name_of(array), given.data, given.bytes, needed, alignment);
  given.taken = true;
  return static_cast<char*>(const_cast<void*>(given.data));
}

void Arrays::require_reachable(const Engine& engine, const Placement& placement) const {
  NamedArray taken[kCount];
  int count = 0;
  for (int i = 0; i < kCount; ++i) {
    if (given_[i].taken) taken[count++] = {name_of(static_cast<Array>(i)), given_[i].data};
  }
  engine.require_available(taken, count, placement);
}

}  // namespace rnnt::api
