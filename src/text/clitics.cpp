#include "text/clitics.h"

#include "text/characters.h"

namespace rnnt::text {
namespace {

constexpr std::string_view kAfterApostrophe =
    "s d ll re ve "
    "a e ya ye ı i u ü yı yi yu yü da de ta te dan den tan ten daki deki taki teki "
    "ın in un ün nın nin nun nün la le yla yle";

// A Korean noun takes up to one of each of these, in this order.
constexpr std::string_view kKoreanSuffixes = "들 님 씨";
constexpr std::string_view kKoreanParticles =
    "이 가 은 는 을 를 의 에 에서 에게 에게서 께 께서 한테 한테서 로 으로 로서 으로서 로써 으로써 로부터 "
    "으로부터 "
    "와 과 랑 이랑 하고 도 만 뿐 만큼 부터 에서부터 까지 보다 처럼 같이 마다 조차 마저 밖에 나 이나 든지 "
    "이든지 "
    "라도 이라도 라고 이라고 라는 이라는 란 이란 야 이야 다 이다 입니다 예요 이에요 였다 이었다 인 이고 이며";
constexpr std::string_view kKoreanLastParticles = "은 는 도 만 의 이 가 을 를 요";

constexpr std::string_view kElided =
    "c d j l m n s t qu jusqu lorsqu puisqu un all dall dell nell sull quest";

int small_byte(char byte) {
  return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : static_cast<unsigned char>(byte);
}

}  // namespace

const Endings& Endings::all() {
  static const Endings endings;
  return endings;
}

Endings::Endings() {
  for (const std::string_view apostrophe : {"'", "’"}) {
    const int node = add(kRoot, apostrophe);
    for_each_field(kAfterApostrophe, [&](std::string_view ending) { add(node, ending); });
  }
  const auto add_particles = [&](int noun) {
    for_each_field(kKoreanParticles, [&](std::string_view particle) {
      const int node = add(noun, particle);
      for_each_field(kKoreanLastParticles, [&](std::string_view last) { add(node, last); });
    });
  };
  add_particles(kRoot);
  for_each_field(kKoreanSuffixes, [&](std::string_view suffix) { add_particles(add(kRoot, suffix)); });
}

int Endings::add(int node, std::string_view bytes) {
  for (const char byte : bytes) {
    const int fresh = static_cast<int>(is_whole_.size());
    node = edges_.find_or_add(node, small_byte(byte), fresh);
    if (node == fresh) is_whole_.push_back(false);
  }
  is_whole_[node] = true;
  return node;
}

int Endings::next(int node, std::string_view bytes) const {
  for (size_t at = 0; at < bytes.size() && node != kNone; ++at)
    node = edges_.find(node, small_byte(bytes[at]));
  return node;
}

bool ElisionReader::is_elided(uint64_t letters) {
  bool is_listed = false;
  for_each_field(kElided, [&](std::string_view word) {
    uint64_t listed = 0;
    for (const char letter : word) listed = with(listed, letter);
    is_listed = is_listed || listed == letters;
  });
  return is_listed;
}

}  // namespace rnnt::text
