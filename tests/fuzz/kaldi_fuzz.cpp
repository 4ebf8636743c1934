// The readers of Kaldi's models and prototypes.
#include "transforms.h"

using namespace fuzz;

FUZZ(bytes, size) {
  if (const Transform transform = read_transform(bytes, size)) check_round_trips(transform);
  return 0;
}
