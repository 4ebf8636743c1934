// The handle of a transducer's packed weights.
#pragma once

#include "decode/transducer/model.h"

struct rnnt_transducer_model {
  std::shared_ptr<const rnnt::decode::transducer::Model> shared;
};
