// N-gram models beside KenLM: opening, memory and queries. Usage: bench_ngram TEXT MODEL...
// TEXT has a sentence a line.
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <fstream>
#include <functional>
#include <iterator>
#include <sstream>
#include <string>

#include "api/ngram/handle.h"

#ifdef KENLM_MAX_ORDER
#include "lm/model.hh"
#endif

namespace {

using Sentences = std::vector<std::vector<std::string>>;  // each ends with </s>

// An open model. Both give the log10 probability of all the sentences.
struct Queries {
  std::function<double()> by_text;
  std::function<std::function<double()>()> prepare_ids;
};

struct Contender {
  const char* name;
  std::function<Queries()> open;
};

// One loop for every contender, so that only their models differ.
template <class State, class Find, class Score>
Queries queries(const Sentences& sentences, State start, Find find, Score score) {
  const auto total = [start, score](const auto& lists, auto id_of) {
    double sum = 0;
    State states[2];
    for (const auto& words : lists) {
      const State* state = &start;
      for (size_t at = 0; at < words.size(); state = &states[at++ % 2])
        sum += score(*state, id_of(words[at]), states[at % 2]);
    }
    return sum;
  };
  const auto prepare_ids = [=, &sentences] {
    std::vector<std::vector<uint32_t>> ids(sentences.size());
    for (size_t row = 0; row < ids.size(); ++row)
      std::transform(sentences[row].begin(), sentences[row].end(), std::back_inserter(ids[row]), find);
    return [total, ids = std::move(ids)] { return total(ids, [](uint32_t id) { return id; }); };
  };
  return {[=, &sentences] { return total(sentences, find); }, prepare_ids};
}

// Through the interface that the searches use.
Queries open_ours(const char* path, const Sentences& sentences) {
  rnnt_ngram_model* handle = nullptr;
  if (rnnt_ngram_model_load(path, &handle) != RNNT_SUCCESS) throw std::runtime_error(rnnt_last_error());
  const auto model = handle->shared;
  rnnt_ngram_model_destroy(handle);
  return queries(
      sentences, model->sentence_start(), [model](const std::string& word) { return model->find(word); },
      [model](const auto& context, uint32_t word, auto& next) { return model->score(context, word, next); });
}

#ifdef KENLM_MAX_ORDER
template <class Model>
Queries open_kenlm_as(const char* path, const Sentences& sentences, util::LoadMethod method) {
  lm::ngram::Config config;
  config.messages = nullptr;
  config.load_method = method;
  const auto model = std::make_shared<Model>(path, config);
  return queries(
      sentences, model->BeginSentenceState(),
      [model](const std::string& word) { return model->GetVocabulary().Index(word); },
      [model](const auto& state, uint32_t word, auto& next) { return model->Score(state, word, next); });
}

void add_kenlm(std::vector<Contender>& contenders, const char* path, const Sentences& sentences) {
  using namespace lm::ngram;
  auto type = PROBING;
  const bool is_binary = RecognizeBinary(path, type);
  // In the order of lm::ngram::ModelType.
  const auto open = std::array{open_kenlm_as<ProbingModel>,   open_kenlm_as<RestProbingModel>,
                               open_kenlm_as<TrieModel>,      open_kenlm_as<QuantTrieModel>,
                               open_kenlm_as<ArrayTrieModel>, open_kenlm_as<QuantArrayTrieModel>}
                        .at(type);
  contenders.push_back({"KenLM", [=, &sentences] { return open(path, sentences, util::POPULATE_OR_READ); }});
  if (is_binary)
    contenders.push_back({"KenLM, lazy", [=, &sentences] { return open(path, sentences, util::LAZY); }});
}
#endif

double status_mib(const std::string& field) {
  std::ifstream status("/proc/self/status");
  double kib = 0;
  for (std::string word; status >> word && word != field;) {
  }
  status >> kib;
  return kib / 1024;
}

double peak_mib(const std::function<void()>& run) {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";
  const double before = status_mib("VmRSS:");
  run();
  return status_mib("VmHWM:") - before;
}

// Of processor time. Contenders take turns. What `run` returns is freed once the clock has stopped.
template <class Run>
std::vector<double> median_seconds(size_t contenders, Run run) {
  const double budget = 0.7 * static_cast<double>(contenders);
  std::vector<std::vector<double>> times(contenders);
  double spent = 0;
  for (int turn = 0; turn < 3 || (turn < 41 && spent < budget); ++turn) {
    for (size_t index = 0; index < contenders; ++index) {
      const std::clock_t start = std::clock();
      [[maybe_unused]] const auto result = run(index);
      times[index].push_back(static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
      spent += times[index].back();
    }
  }
  std::vector<double> medians;
  for (auto& turns : times) {
    std::sort(turns.begin(), turns.end());
    medians.push_back(turns[turns.size() / 2]);
  }
  return medians;
}

void race(const char* path, const Sentences& sentences) {
  std::vector<Contender> contenders{{"librnnt", [&] { return open_ours(path, sentences); }}};
#ifdef KENLM_MAX_ORDER
  add_kenlm(contenders, path, sentences);
#endif
  const size_t count = contenders.size();
  std::vector<Queries> open(count);
  std::vector<std::function<double()>> by_id;
  std::vector<double> memory;
  for (size_t index = 0; index < count; ++index) {
    memory.push_back(peak_mib([&] { (open[index] = contenders[index].open()).by_text(); }));
    by_id.push_back(open[index].prepare_ids());
    if (!(std::abs(by_id[index]() / open[0].by_text() - 1) < 1e-7)) throw std::runtime_error("scores differ");
  }
  const auto text_seconds = median_seconds(count, [&](size_t index) { return open[index].by_text(); });
  const auto id_seconds = median_seconds(count, [&](size_t index) { return by_id[index](); });
  const auto open_seconds = median_seconds(count, [&](size_t index) { return contenders[index].open(); });
  double millions = 0;
  for (const auto& words : sentences) millions += 1e-6 * static_cast<double>(words.size());
  for (size_t index = 0; index < count; ++index) {
    std::printf("| %s | %-11s | %8.3f | %5.1f | %5.2f | %5.2f |\n", path, contenders[index].name,
                1e3 * open_seconds[index], memory[index], millions / id_seconds[index],
                millions / text_seconds[index]);
  }
}

}  // namespace

int main(int count, char** arguments) try {
  Sentences sentences;
  std::ifstream text(count > 2 ? arguments[1] : "");
  for (std::string line; std::getline(text, line);) {
    std::istringstream words(line + " </s>");
    sentences.emplace_back(std::istream_iterator<std::string>(words), std::istream_iterator<std::string>());
  }
  if (sentences.empty()) throw std::runtime_error("usage: bench_ngram TEXT MODEL...");
  std::puts("| model | contender | open, ms | MiB | million queries a second, by id | by text |");
  for (int index = 2; index < count; ++index) race(arguments[index], sentences);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
