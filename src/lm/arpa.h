// ARPA text, as lmplz, SRILM, IRSTLM and Sphinx write it.
#pragma once

#include "lm/input.h"
#include "lm/model.h"

namespace rnnt::lm {

std::shared_ptr<const Model> read_arpa(Input& input);

}  // namespace rnnt::lm
