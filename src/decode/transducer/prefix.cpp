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

std::shared_ptr<Prefix> LivePrefixes::extend(const Prefix& prefix, int token,
                                             const std::shared_ptr<Prefix>& state) {
  const bool changes_state = state.get() != &prefix;
  const uint64_t identity =
      hashed(changes_state ? hashed(~prefix.identity, state->identity) : prefix.identity, token);
  std::weak_ptr<Prefix>& known = by_identity_[identity];
  if (std::shared_ptr<Prefix> alive = known.lock()) return alive;
  auto child = std::make_shared<Prefix>(*this);
  known = child;
  child->identity = identity;
  child->last_tokens = state->last_tokens << 8 ^ hashed(0, token);
  child->token = token;
  child->parent = state;
  if (states_.scorer().vocabulary->is_mark(token))
    child->before_marks = state->before_marks ? state->before_marks : state;
  child->text_state = states_.extend(prefix.text_state, token);
  child->bonus = states_.bonus(child->text_state);
  return child;
}

std::shared_ptr<Prefix> LivePrefixes::borrow(const Prefix& other) {
  auto copy = std::make_shared<Prefix>(*this);
  copy->identity = hashed(other.identity, kNone);
  copy->token = other.token;
  copy->last_tokens = other.last_tokens;
  copy->prediction = other.prediction;
  return copy;
}

std::shared_ptr<Prefix> LivePrefixes::extend_state(const std::shared_ptr<Prefix>& state, int token) {
  auto child = std::make_shared<Prefix>(*this);
  child->token = token;
  child->parent = state;
  return child;
}

void LivePrefixes::remember(const std::shared_ptr<Prefix>& predicted) {
  recent_.push_back(predicted);
  if (recent_.size() > remembered_) recent_.pop_front();
}

}  // namespace rnnt::decode::transducer
