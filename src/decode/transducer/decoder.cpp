#include "decode/transducer/decoder.h"

#include <numeric>

#include "decode/transducer/passes.h"

namespace rnnt::decode::transducer {
namespace {

class StreamingSearch final : public TextSearch {
 public:
  StreamingSearch(const Model& model, const TextScorer& scorer, const SearchSettings& settings)
      : utterance_(model, scorer, settings), passes_(model, settings) {}

  void feed(const Frames& frames, int utterance, int count, threads::Cancellation& cancellation) override {
    if (count > 0) run({&utterance_, frames.row(utterance, 0), count, false}, frames, cancellation);
  }

  void finish() override {
    threads::Cancellation cancellation;
    run({&utterance_, nullptr, 0, true}, {}, cancellation);
    utterance_.finish();
  }

  TimedTexts best() const override { return utterance_.search().best(); }
  LivePaths live_paths() const override { return utterance_.search().live_paths(); }

 private:
  void run(const Feed& feed, const Frames& layout, threads::Cancellation& cancellation) {
    for (std::vector<Feed> feeds{feed}; !feeds.empty();)
      passes_.step(feeds, layout, cancellation, [](Utterance*) {});
  }

  Utterance utterance_;
  Passes passes_;
};

}  // namespace

std::vector<TimedTexts> decode_batch(const Model& model, const TextScorer& scorer,
                                     const SearchSettings& settings, const Frames& frames,
                                     const std::vector<int32_t>& lengths) {
  constexpr size_t kMostAtOnce = 48;
  // The longest utterance starts first, so that the last passes are not left to one utterance.
  std::vector<int> waiting(lengths.size());
  std::iota(waiting.begin(), waiting.end(), 0);
  std::stable_sort(waiting.begin(), waiting.end(), [&](int a, int b) { return lengths[a] < lengths[b]; });

  struct Running {
    std::unique_ptr<Utterance> utterance;
    int place;
  };
  std::map<const Utterance*, Running> running;
  std::vector<TimedTexts> results(lengths.size());
  const std::function<void(Utterance*)> done = [&](Utterance* utterance) {
    utterance->finish();
    results[running.at(utterance).place] = utterance->search().best();
    running.erase(utterance);
  };

  threads::Cancellation cancellation;
  Passes passes(model, settings);
  for (std::vector<Feed> feeds; !feeds.empty() || !waiting.empty();) {
    for (; feeds.size() < kMostAtOnce && !waiting.empty(); waiting.pop_back()) {
      const int b = waiting.back();
      auto utterance = std::make_unique<Utterance>(model, scorer, settings);
      feeds.push_back({utterance.get(), lengths[b] > 0 ? frames.row(b, 0) : nullptr, lengths[b], true});
      running.emplace(feeds.back().utterance, Running{std::move(utterance), b});
    }
    passes.step(feeds, frames, cancellation, done);
  }
  return results;
}

std::unique_ptr<TextSearch> make_stream(const Model& model, const TextScorer& scorer,
                                        const SearchSettings& settings) {
  return std::make_unique<StreamingSearch>(model, scorer, settings);
}

}  // namespace rnnt::decode::transducer
