// The runner must catch the mistakes that it exists to catch.
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>

#include "kernel.h"
#include "runner.h"
#include "support/catch.h"
#include "support/elements.h"

namespace {

struct Shape {
  unsigned blocks = 1;
  unsigned threads = 64;
  size_t shared_bytes = 256;
};

// %thread is the thread's index in its block, %global its word of the array, and %shared its word of shared
// memory.
cudaError_t run(const std::string& body, const Shape& shape, void* array) {
  const std::string ptx = R"(.entry test(.param .u64 array) {
    .reg .b32 %thread, %shared, %r<4>; .reg .b64 %global, %rd<2>; .reg .pred %p<2>;
    mov.u32 %thread, %tid.x;
    ld.param.u64 %global, [array];
    mad.wide.u32 %global, %thread, 4, %global;
    mad.lo.u32 %shared, %thread, 4, rnnt_shared_memory;)" +
                          body + "ret; }";
  const cudaLaunchConfig_t config{
      dim3(shape.blocks), dim3(shape.threads), shape.shared_bytes, nullptr, nullptr, 0};
  void* arguments[] = {&array};
  const cudaError_t error =
      runner::launch(config, std::make_shared<runner::Kernel>(runner::parse_kernel(ptx)), arguments);
  return error != cudaSuccess ? error : cudaStreamSynchronize(nullptr);
}

// Without the place, and the same in both orders.
std::string fault_of(const std::string& body, const Shape& shape = {}) {
  const test::Array<int32_t> array(64);
  const runner::Order original = runner::order;
  std::vector<std::string> faults;
  for (const runner::Order order : {runner::Order::kAscending, runner::Order::kDescending}) {
    runner::order = order;
    const cudaError_t error = run(body, shape, array.data());
    const std::string text = error == cudaSuccess ? "none" : cudaGetErrorString(error);
    faults.push_back(text.substr(0, std::min(text.find(':'), text.find(" at `"))));
  }
  runner::order = original;
  CHECK(faults[0] == faults[1]);
  return faults[0];
}

}  // namespace

TEST_CASE("The runner catches a missing barrier, before a read or before a write", "[runner]") {
  // Each thread reads the word of a neighbour in its own warp, or in the other.
  for (const std::string partner : {"4", "128"}) {
    const std::string write = "st.shared.u32 [%shared], %thread;";
    const std::string read = "xor.b32 %r0, %shared, " + partner + "; ld.shared.u32 %r1, [%r0];";
    for (const auto& [first, second] : {std::pair(write, read), std::pair(read, write)}) {
      const auto fault_with = [&, first = first, second = second](const char* barrier) {
        return fault_of(std::string(first).append(barrier).append(second));
      };
      CHECK(fault_with("bar.sync 0;") == "none");
      CHECK(fault_with("") == "race");
      CHECK(fault_with("bar.warp.sync -1;") == (partner == "4" ? "none" : "race"));
    }
  }
}

TEST_CASE("The runner catches races in global memory", "[runner]") {
  const std::string update = "ld.global.u32 %r0, [%global]; bar.sync 0; st.global.u32 [%global], %r0;";
  CHECK(fault_of(update) == "none");
  CHECK(fault_of(update, {2}) == "race");
  CHECK(fault_of("ld.global.u32 %r0, [%global];", {2}) == "none");
  // All read one word, which its owner then writes.
  CHECK(fault_of("and.b64 %rd0, %global, -256; ld.global.u32 %r0, [%rd0]; st.global.u32 [%global], 0;") ==
        "race");
  CHECK(fault_of("st.global.u32 [%global], %ctaid.x;", {2}) == "race");
  CHECK(fault_of("st.global.u32 [%global], 7;", {2}) == "none");
  // Two threads may each have half of a word.
  CHECK(fault_of("xor.b64 %rd0, %global, 6; st.global.u16 [%global], 0; st.global.u16 [%rd0], 0;") == "none");
}

TEST_CASE("The runner catches accesses that are out of bounds or misaligned", "[runner]") {
  CHECK(fault_of("ld.global.u8 %r0, [%global+3];") == "none");
  CHECK(fault_of("ld.global.u8 %r0, [%global+4];") == "access out of bounds");
  CHECK(fault_of("ld.shared.u32 %r0, [%shared+4];") == "access out of bounds");
  CHECK(fault_of("ld.shared.u32 %r0, [%shared+-4];") == "access out of bounds");
  CHECK(fault_of("ld.global.v2.u32 {%r0, %r1}, [%global];") == "misaligned access");
  CHECK(fault_of("ld.global.u32 %r0, [0];") == "access outside the card's memory");
}

TEST_CASE("The runner catches a barrier or shuffle that only some threads reach", "[runner]") {
  const auto only_below = [](const std::string& thread, const std::string& statement) {
    return fault_of("setp.ge.u32 %p0, %thread, " + thread + "; @%p0 bra $end;" + statement + "$end:");
  };
  const std::string shuffle = "shfl.sync.bfly.b32 %r0|%p1, %thread, 1, 31, -1;";
  CHECK(only_below("32", "bar.sync 0;") == "warps diverge");
  CHECK(only_below("32", shuffle) == "none");
  CHECK(only_below("5", shuffle) == "lanes diverge");
}

TEST_CASE("A register in braces hides one of the same name only there", "[runner]") {
  const test::Array<int32_t> array(64);
  REQUIRE(run("mov.u32 %r1, 1; { .reg .b32 %r1; mov.u32 %r1, 2; } st.global.u32 [%global], %r1;", {},
              array.data()) == cudaSuccess);
  CHECK(array[0] == 1);
}

TEST_CASE("The runner refuses what it does not know", "[runner]") {
  for (const char* statement :
       {"sin.approx.f32 %r0, %r1;", "add.sat.s32 %r0, %r1, %r2;", "mov.u32 %r0, %clock;",
        "ld.local.u32 %r0, [%r1];", "setp.eq.s32 %p0|%p1, %r0, 0;"})
    CHECK_THROWS_AS(run(statement, {}, nullptr), runner::Fault);
}

TEST_CASE("The runner enforces the limits of a launch", "[runner]") {
  CHECK(run("", {1, 1024, 48 << 10}, nullptr) == cudaSuccess);
  for (const Shape& shape : {Shape{0}, Shape{1U << 31}, Shape{1, 1056}, Shape{1, 32, 49 << 10}})
    CHECK(run("", shape, nullptr) == cudaErrorInvalidConfiguration);
}

TEST_CASE("The runner's approximate instructions err as much as a GPU's may", "[runner]") {
  struct Approximation {
    std::string name;
    double (*exact)(double);
    double least;  // of the largest error, in units of 2^-23; the results lie between 1 and 2
    double most;
    float first_operand;
  };
  for (const auto& [name, exact, least, most, first_operand] :
       {Approximation{"ex2", std::exp2, 1.5, 2.5, 0.1F}, Approximation{"lg2", std::log2, 1, 2.5, 2.1F},
        Approximation{"rcp", [](double x) { return 1 / x; }, 0.5, 1.5, 0.51F}}) {
    std::vector<float> operands(64);
    for (int i = 0; i < 64; ++i) operands[i] = first_operand + 0.007F * static_cast<float>(i);
    const test::Array<float> array(operands);
    REQUIRE(run("ld.global.f32 %r0, [%global];" + name +
                    ".approx.ftz.f32 %r0, %r0; st.global.f32 [%global], %r0;",
                {}, array.data()) == cudaSuccess);
    double largest = 0;
    for (int i = 0; i < 64; ++i)
      largest = std::fmax(largest, std::abs(array[i] - exact(operands[i])) * 0x1p23);
    CHECK((largest > least && largest <= most));
  }
}

TEST_CASE("The runner counts the longest thread's instructions, and each warp's lines", "[runner]") {
  const test::Array<int32_t> array(64 * 32);
  std::vector<runner::Profile> profiles;
  runner::profiles = &profiles;
  // Thread i loops i + 1 times. Then a warp touches one line, and after the barrier 32.
  const cudaError_t error = run(R"(mov.u32 %r0, 0;
    $loop: add.u32 %r0, %r0, 1; setp.le.u32 %p0, %r0, %thread; @%p0 bra $loop;
    ld.global.u32 %r1, [%global]; bar.sync 0;
    mad.wide.u32 %rd0, %thread, 124, %global; ld.global.u32 %r1, [%rd0];)",
                                {}, array.data());
  runner::profiles = nullptr;
  REQUIRE(error == cudaSuccess);
  CHECK(profiles.at(0).longest_threads == std::vector<int64_t>{4 + 1 + 3 * 64 + 4 + 1});
  CHECK(profiles.at(0).most_lines == 32);
  CHECK(profiles.at(0).mean_lines == 16.5);
}

TEST_CASE("The runner catches the host reading device memory", "[runner]") {
  const test::Array<float> array(std::vector<float>{1, 2, 3, 4});
  CHECK(array[1] == 2);
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGSEGV, [](int /*signal*/) { _exit(77); });
    _exit(static_cast<int>(array.data()[1]));
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == 77);
}
