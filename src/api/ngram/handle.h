// The handle of an n-gram model, which scorers share.
#pragma once

#include <atomic>
#include <memory>

#include "lm/model.h"
#include "rnnt_ngram.h"

struct rnnt_ngram_model {
  std::shared_ptr<const rnnt::lm::Model> shared;
  mutable std::atomic<bool> is_known_as_utf8{false};
};
