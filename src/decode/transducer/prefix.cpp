#include "decode/transducer/prefix.h"

namespace rnnt::decode::transducer {

Prefix::~Prefix() {
  owner.by_identity_.erase(identity);
  if (text_state != kNone) owner.states_.release(text_state);
}

std::shared_ptr<Prefix> LivePrefixes::start() {
  auto empty = std::make_shared<Prefix>(*this);
  empty->text_state = states_.start();
  return empty;
}

std::shared_ptr<Prefix> LivePrefixes::extend(const std::shared_ptr<Prefix>& prefix, int token) {
  const uint64_t identity = hashed(prefix->identity, token);
  std::weak_ptr<Prefix>& known = by_identity_[identity];
  if (std::shared_ptr<Prefix> alive = known.lock()) return alive;
  auto child = std::make_shared<Prefix>(*this);
  known = child;
  child->identity = identity;
  child->last_tokens = prefix->last_tokens << 8 ^ hashed(0, token);
  child->token = token;
  child->parent = prefix;
  child->text_state = states_.extend(prefix->text_state, token);
  child->bonus = states_.bonus(child->text_state);
  return child;
}

void LivePrefixes::remember(const std::shared_ptr<Prefix>& predicted) {
  recent_.push_back(predicted);
  if (recent_.size() > remembered_) recent_.pop_front();
}

}  // namespace rnnt::decode::transducer
