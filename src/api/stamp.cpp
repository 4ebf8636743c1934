#include "api/stamp.h"

#include <algorithm>
#include <cstring>
#include <string>

namespace rnnt::api {
namespace {

enum LossKind { kTransducer, kCtc, kJoint };

template <class Number>
Setting setting(const char* name, Number value) {
  return {name, static_cast<double>(value)};
}

void append(BackwardSettings& settings, std::initializer_list<Setting> more) {
  const auto is_unused = [](const Setting& own) { return own.name == nullptr; };
  std::copy(more.begin(), more.end(), std::find_if(settings.begin(), settings.end(), is_unused));
}

// Each value follows one field of the caller's, so that a change of one field can be named.
BackwardSettings loss_settings(const Loss& loss, LossKind kind) {
  const Batch& batch = loss.batch;
  return {setting("the loss function", kind),
          setting("dtype", loss.dtype),
          setting("batch", batch.size),
          setting("max_frames", batch.max_frames),
          setting("max_labels", batch.max_labels),
          setting("classes", batch.classes),
          setting("blank", batch.blank),
          setting("input_kind", batch.unlabelled   ? RNNT_ARC_SCORES
                                : loss.from_logits ? RNNT_LOGITS
                                                   : RNNT_LOG_PROBS),
          setting("clamp", loss.clamp)};
}

BackwardSettings transducer_settings(const Transducer& problem, LossKind kind) {
  const Batch& batch = problem.batch;
  const LatticeKind& lattice = problem.kind;
  const int traits = (lattice.label_keeps_frame ? 1 : 0) + (lattice.label_pays_blank ? 2 : 0) +
                     4 * static_cast<int>(lattice.duration_classes);
  BackwardSettings settings = loss_settings(problem, kind);
  append(settings, {setting("total_rows", batch.packed ? batch.cells : 0),
                    setting("band_width", batch.pruned ? batch.width : 0), setting("lattice", traits),
                    setting("duration_count", problem.duration_count),
                    setting("fastemit_lambda", problem.label_weight)});
  return settings;
}

uint32_t hash_of(double value, uint64_t position) {
  const double with_one_zero = value + 0.0;
  uint64_t bits = 0;
  std::memcpy(&bits, &with_one_zero, sizeof bits);
  return static_cast<uint32_t>(mix_bits(mix_bits(bits) + position));
}

// Null unless the checksums point to one setting.
const char* changed_setting(const Batch& batch, const Utterance& saved, const BackwardSettings& settings) {
  const uint32_t change = saved.stamp - batch.stamp;
  if (saved.is_seeded != batch.is_seeded()) return nullptr;
  if (change == 0) return "seed";
  const uint32_t weighted_change = saved.locator - batch.seeded_locator();
  for (uint32_t i = 0; i < settings.size(); ++i) {
    if ((((i + 1) * change - weighted_change) & kLocatorMask) == 0) return settings[i].name;
  }
  return nullptr;
}

}  // namespace

BackwardSettings settings_of(const Transducer& problem, bool /*on_host*/) {
  BackwardSettings settings = transducer_settings(problem, kTransducer);
  append(settings, {setting("occupancy_floor", problem.floor - default_floor(problem.dtype))});
  return settings;
}

BackwardSettings settings_of(const Ctc& problem, bool on_host) {
  BackwardSettings settings = loss_settings(problem, kCtc);
  // The engines fill the slots differently.
  append(settings, {setting("loc", on_host)});
  return settings;
}

// The header lets each of the joiner's passes have its own floor.
BackwardSettings settings_of(const Joint& problem, bool on_host) {
  BackwardSettings settings = transducer_settings(problem, kJoint);
  append(settings, {setting("width", problem.width), setting("activation", problem.activation),
                    setting("dropout", problem.drop_below),
                    setting("allow_tf32", problem.allow_tf32 && !on_host && problem.dtype == RNNT_FLOAT32),
                    setting("the presence of bias", problem.inputs[kBias] != nullptr)});
  return settings;
}

void set_stamp(Batch& batch, const BackwardSettings& settings) {
  batch.stamp = batch.locator = 0;
  for (uint32_t i = 0; i < settings.size(); ++i) {
    const uint32_t hash = hash_of(settings[i].value, i);
    batch.stamp += hash;
    batch.locator += (i + 1) * hash;
  }
}

void check_stamp(const Batch& batch, const BackwardSettings& settings) {
  for (int b = 0; b < batch.size; ++b) {
    const Utterance& saved = batch.utterances[b];
    if (batch.has_stamped(saved)) continue;
    if (const char* name = b == 0 ? changed_setting(batch, saved, settings) : nullptr)
      fail(RNNT_INVALID_ARGUMENT, "%s differs from forward's; give both passes the same", name);
    // With a seed on only one side, the locator says nothing.
    if (static_cast<int>(settings[0].value) == kJoint && saved.is_seeded != batch.is_seeded())
      fail(RNNT_INVALID_ARGUMENT, "dropout differs from forward's, or saved is not what forward wrote");
    std::string names = batch.is_seeded() ? ", seed" : "";
    for (const Setting& own : settings) {
      if (own.name != nullptr) names.append(", ").append(own.name);
    }
    fail(RNNT_INVALID_ARGUMENT,
         "saved is not what forward wrote, or several of these differ from forward's:%s", names.c_str() + 1);
  }
}

}  // namespace rnnt::api
