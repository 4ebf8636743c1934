// Decodes a batch, or one utterance as a stream. Call both under threads::KernelFloatMode.
#pragma once

#include "decode/transducer/search.h"

namespace rnnt::decode::transducer {

std::vector<TimedTexts> decode_batch(const Model& model, const TextScorer& scorer,
                                     const SearchSettings& settings, const Frames& frames,
                                     const std::vector<int32_t>& lengths);

// The model and the scorer must outlive the stream.
std::unique_ptr<TextSearch> make_stream(const Model& model, const TextScorer& scorer,
                                        const SearchSettings& settings);

}  // namespace rnnt::decode::transducer
