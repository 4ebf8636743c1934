// The handle of an n-gram model, which scorers share.
#pragma once

#include <memory>

#include "lm/model.h"
#include "rnnt_ngram.h"

struct rnnt_ngram_model {
  std::shared_ptr<const rnnt::lm::Model> shared;
};
