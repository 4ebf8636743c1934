// The shapes that the benchmarks time and the slow tests check.
#pragma once

#include <string>
#include <utility>
#include <vector>

namespace bench {

using Lengths = std::vector<std::pair<int, int>>;  // frames and labels of each utterance

struct Workload {
  std::string name;
  Lengths lengths;
  int classes;
};

// LibriSpeech train-clean-100 after 4x subsampling, with 500 BPE classes, as published by
// csukuangfj/transducer-loss-benchmarking.
inline Lengths librispeech(int count) {
  const Lengths all{{433, 101}, {288, 73}, {325, 92}, {342, 83}, {381, 77}, {360, 73}, {419, 73}, {396, 77},
                    {323, 59},  {133, 32}, {320, 70}, {326, 87}, {361, 72}, {312, 76}, {354, 80}, {282, 67},
                    {370, 76},  {393, 89}, {335, 93}, {354, 93}, {236, 32}, {185, 53}, {336, 82}, {283, 78},
                    {347, 67},  {76, 18},  {327, 70}, {54, 18},  {80, 19},  {437, 64}, {92, 20},  {380, 93}};
  return {all.begin(), all.begin() + count};
}

inline std::vector<Workload> transducer_workloads() {
  return {{"libri", librispeech(8), 500},
          {"wide", Lengths(16, {150, 20}), 5000},
          {"long", {{1500, 300}}, 50},
          {"chars", Lengths(16, {150, 40}), 28}};
}

inline std::vector<Workload> ctc_workloads() {
  return {{"ctc-libri", librispeech(32), 500},
          {"ctc-chars", Lengths(64, {150, 40}), 28},
          {"ctc-wide", Lengths(64, {150, 20}), 5000},
          {"ctc-long", Lengths(4, {3000, 800}), 32}};
}

}  // namespace bench
