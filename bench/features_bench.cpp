// Splice, shift and rescale of an hour of 40-dimensional features, beside a copy of the output.
#include "inputs.h"
#include "rnnt_features.h"

namespace bench {
namespace {

const Suite suite([] {
  if (!is_selected("features")) return;
  constexpr int64_t kFrames = 360000;
  const std::string prototype =
      "<Splice> <InputDim> 40 <OutputDim> 440 <BuildVector> -5:5 </BuildVector>\n"
      "<AddShift> <InputDim> 440 <OutputDim> 440 <InitParam> 1\n"
      "<Rescale> <InputDim> 440 <OutputDim> 440 <InitParam> 2\n";
  rnnt_transform* transform = nullptr;
  require(rnnt_transform_read(prototype.data(), prototype.size(), &transform) == RNNT_SUCCESS, "reading");
  const rnnt_options options = default_options();
  size_t bytes[2] = {};
  rnnt_transform_sizes(transform, 1, kFrames, &options, &bytes[0], &bytes[1]);
  const std::vector<float> input = normal_values(kFrames * 40);
  std::vector<float> output(kFrames * 440);
  std::vector<float> copy(output.size());
  std::vector<char> workspace(bytes[0]);
  const auto ours = [&] {
    require(rnnt_transform_forward(transform, nullptr, input.data(), nullptr, output.data(), 1, kFrames,
                                   workspace.data(), bytes[0], &options) == RNNT_SUCCESS,
            "rnnt_transform_forward");
  };
  ours();
  require(output[1000 * 440 + 3] == (input[995 * 40 + 3] + 1) * 2, "the output is wrong");
  race("features", {{"copy", [&] { threaded_copy(copy.data(), output.data(), copy.size() * sizeof(float)); }},
                    {"librnnt", ours}});
  rnnt_transform_destroy(transform);
});

}  // namespace
}  // namespace bench
