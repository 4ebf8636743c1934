// Turns the PTX of one kernel into instructions.
#include <algorithm>
#include <map>
#include <set>

#include "kernel.h"
#include "memory.h"
#include "runner.h"

namespace runner {
namespace {

using Words = std::vector<std::string>;
constexpr const char* kBlanks = " \t\r\n";

Words split(std::string_view text, const std::string& separators) {
  Words words;
  for (size_t start = 0; (start = text.find_first_not_of(separators, start)) != std::string::npos;) {
    words.emplace_back(text.substr(start, text.find_first_of(separators, start) - start));
    start += words.back().size();
  }
  return words;
}

bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

std::string without_comments(std::string_view ptx) {
  std::string text;
  for (const std::string& line : split(ptx, "\n")) text.append(line, 0, line.find("//")) += '\n';
  return text;
}

Execute find_instruction(const std::string& opcode) {
  static const InstructionSet kSet = [] {
    InstructionSet set;
    add_integer_instructions(set);
    add_float_instructions(set);
    add_memory_instructions(set);
    return set;
  }();
  const auto found = kSet.find(opcode);
  if (found == kSet.end()) throw Fault("unknown instruction");
  return found->second;
}

Flow flow_of(const std::string& opcode) {
  static const std::map<std::string, Flow> kFlows = {
      {"bra", Flow::kBranch},       {"bra.uni", Flow::kBranch},
      {"bar.sync", Flow::kBarrier}, {"bar.red.or.pred", Flow::kVotingBarrier},
      {"ret", Flow::kExit},         {"bar.warp.sync", Flow::kWarpBarrier}};
  if (const auto found = kFlows.find(opcode); found != kFlows.end()) return found->second;
  return starts_with(opcode, "shfl.") || starts_with(opcode, "vote.") ? Flow::kExchange : Flow::kStraight;
}

// Takes the state space out of a load's or a store's opcode, and the hints for caches.
Space take_space(std::string& opcode) {
  static const std::map<std::string, Space> kSpaces = {
      {"global", Space::kGlobal}, {"shared", Space::kShared}, {"param", Space::kParameters}};
  static const std::set<std::string> kHints = {"nc", "ca", "cg", "cs", "wb"};
  Space space = Space::kGeneric;
  for (const std::string& part : split(std::exchange(opcode, ""), ".")) {
    if (kSpaces.count(part) != 0) {
      space = kSpaces.at(part);
    } else if (kHints.count(part) == 0) {
      opcode += (opcode.empty() ? "" : ".") + part;
    }
  }
  return space;
}

// nvcc never reuses a register, so a warp's would not fit the processor's cache. Here those that live within
// one basic block take turns in a few places.
void pack_registers(Kernel& kernel, const std::set<size_t>& block_starts) {
  struct Life {
    size_t first = SIZE_MAX;
    size_t last = 0;
    bool is_temporary = false;
    int place = -1;
  };
  std::vector<Life> lives(kernel.register_count);
  size_t block_start = 0;
  for (size_t at = 0; at < kernel.code.size(); ++at) {
    if (block_starts.count(at) != 0) block_start = at;
    const Instruction& instruction = kernel.code[at];
    const auto use = [&](int index, bool is_overwritten) {
      Life& life = lives[index];
      if (life.first == SIZE_MAX) life = {at, at, is_overwritten};
      life.last = at;
      life.is_temporary &= life.first >= block_start;
    };
    if (instruction.guard >= 0) use(instruction.guard, false);
    for (int i = instruction.operand_count - 1; i >= 0; --i)
      use(instruction.operands[i], i < instruction.result_count && instruction.guard < 0);
  }

  kernel.register_count = 0;
  for (Life& life : lives) {
    if (!life.is_temporary) life.place = kernel.register_count++;
  }
  for (Kernel::Constant& constant : kernel.constants) constant.index = lives[constant.index].place;
  std::vector<int> free_places;
  for (size_t at = 0; at < kernel.code.size(); ++at) {
    Instruction& instruction = kernel.code[at];
    std::set<int> ended;
    const auto move = [&](int& index) {
      Life& life = lives[index];
      if (life.place < 0) {
        if (free_places.empty()) free_places.push_back(kernel.register_count++);
        life.place = free_places.back();
        free_places.pop_back();
      }
      if (life.is_temporary && life.last == at) ended.insert(life.place);
      index = life.place;
    };
    for (int i = 0; i < instruction.result_count; ++i) {
      if (!lives[instruction.operands[i]].is_temporary) instruction.spare_lanes = 0;
    }
    if (instruction.guard >= 0) move(instruction.guard);
    std::for_each_n(instruction.operands, instruction.operand_count, move);
    free_places.insert(free_places.end(), ended.begin(), ended.end());
  }
}

class Parser {
 public:
  Kernel parse(std::string_view ptx) {
    const std::string text = without_comments(ptx);
    const size_t body = text.find('{');
    parse_heading(text.substr(0, body));
    for (size_t at = body; (at = text.find_first_not_of(kBlanks, at)) != std::string::npos;) {
      if (text[at] == '{' || text[at] == '}') {
        scopes_.resize(text[at++] == '{' ? scopes_.size() + 1 : scopes_.size() - 1);
        continue;
      }
      const size_t end = text.find_first_of(text[at] == '$' ? ":" : ";", at);
      const std::string statement = text.substr(at, end - at);
      try {
        parse_statement(statement);
      } catch (const std::exception& error) {
        throw Fault(std::string(error.what()) + " `" + statement + "` in " + kernel_.name);
      }
      at = std::min(end, text.size() - 1) + 1;
    }
    for (const auto& [at, label] : branches_) kernel_.code[at].offset = labels_.at(label);
    pack_registers(kernel_, block_starts_);
    return std::move(kernel_);
  }

 private:
  void parse_heading(const std::string& heading) {
    const size_t open = heading.find('(');
    const size_t close = heading.find(')');
    kernel_.name = split(heading.substr(0, open), kBlanks).back();
    for (const std::string& parameter : split(heading.substr(open + 1, close - open - 1), ",")) {
      const Words words = split(parameter, std::string(kBlanks) + "[]");
      if (words.empty()) continue;
      // Either ".param .align 8 .b8 name[96]" or ".param .u64 ... name".
      const bool is_array = words[1] == ".align";
      const size_t bytes = is_array ? std::stoul(words[5]) : std::stoul(words[1].substr(2)) / 8;
      const size_t alignment = is_array ? std::stoul(words[2]) : bytes;
      const size_t offset = (kernel_.parameter_bytes + alignment - 1) / alignment * alignment;
      kernel_.parameters.push_back({offset, bytes});
      kernel_.parameter_bytes = offset + bytes;
      symbols_[is_array ? words[4] : words.back()] = kParametersAddress + offset;
    }
    if (const size_t at = heading.find(".maxntid"); at != std::string::npos)
      kernel_.most_threads = std::stoul(split(heading.substr(at), kBlanks)[1]);
  }

  void parse_statement(const std::string& statement) {
    Words words = split(statement, std::string(kBlanks) + ",{}|");
    if (words[0][0] == '$') {
      labels_[words[0]] = static_cast<int64_t>(kernel_.code.size());
      block_starts_.insert(kernel_.code.size());
    } else if (words[0] == ".reg") {
      std::for_each(words.begin() + 2, words.end(), [&](const std::string& name) { declare(name); });
    } else if (words[0] != ".pragma") {
      kernel_.code.push_back(parse_instruction(statement, std::move(words)));
      kernel_.statements.push_back(statement);
    }
  }

  void declare(const std::string& name) {
    if (const size_t range = name.find('<'); range != std::string::npos) {
      numbered_.insert(name.substr(0, range));
    } else {
      scopes_.back()[name] = kernel_.register_count++;
    }
  }

  Instruction parse_instruction(const std::string& statement, Words words) {
    Instruction instruction;
    if (words[0][0] == '@') {
      const bool is_negated = words[0][1] == '!';
      instruction.guard = register_of(words[0].substr(is_negated ? 2 : 1));
      instruction.guard_flip = is_negated ? kAllLanes : 0;
      words.erase(words.begin());
    }
    std::string opcode = words[0];
    words.erase(words.begin());
    instruction.flow = flow_of(opcode);
    if (instruction.flow == Flow::kBranch) {
      branches_[kernel_.code.size()] = words[0];
      block_starts_.insert(kernel_.code.size() + 1);
      return instruction;
    }
    if (instruction.flow != Flow::kStraight) {
      if (instruction.guard >= 0) throw Fault("unknown use of a guard");
      block_starts_.insert(kernel_.code.size());
    }

    if (starts_with(opcode, "ld.") || starts_with(opcode, "st.")) {
      const bool is_load = opcode[0] == 'l';
      instruction.space = take_space(opcode);
      instruction.result_count = is_load ? words.size() - 1 : 0;
      std::string& address = is_load ? words.back() : words.front();
      const Words terms = split(address, "[+]");
      address = terms[0];
      instruction.offset = terms.size() > 1 ? std::stoll(terms[1]) : 0;
      if (instruction.space == Space::kParameters && symbols_.count(address) != 0) opcode += " by name";
    } else if (instruction.flow == Flow::kStraight) {
      instruction.result_count = 1;
      instruction.spare_lanes = instruction.guard < 0 ? kAllLanes : 0;
      if (starts_with(opcode, "mov.") && words.size() == 3) {
        instruction.result_count = statement.find('{') < statement.find(',') ? 2 : 1;
        opcode += instruction.result_count == 2 ? " to halves" : " from halves";
      } else if (statement.find_first_of("{|") != std::string::npos) {
        throw Fault("unknown form of operands");
      }
    } else if (starts_with(opcode, "shfl.")) {
      if (statement.find('|') == std::string::npos) words.insert(words.begin() + 1, "_");
      instruction.result_count = 2;
    } else if (instruction.flow == Flow::kExchange || instruction.flow == Flow::kVotingBarrier) {
      instruction.result_count = 1;
    }
    if (instruction.flow <= Flow::kExchange) instruction.execute = find_instruction(opcode);
    if (words.size() > Instruction::kMostOperands) throw Fault("unknown form of operands");
    for (const std::string& word : words)
      instruction.operands[instruction.operand_count++] = register_of(word);
    return instruction;
  }

  // Constants are registers too.
  int register_of(const std::string& word) {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (scope->count(word) != 0) return scope->at(word);
    }
    const auto [entry, is_new] = registers_.emplace(word, kernel_.register_count);
    if (!is_new) return entry->second;
    if (word != "_" && numbered_.count(word.substr(0, word.find_last_not_of("0123456789") + 1)) == 0)
      kernel_.constants.push_back({entry->second, value_of(word)});
    return kernel_.register_count++;
  }

  uint64_t value_of(const std::string& word) const {
    if (symbols_.count(word) != 0) return symbols_.at(word);
    if (word.size() > 2 && word[0] == '0' && std::strchr("fFdD", word[1]) != nullptr)
      return std::stoull(word.substr(2), nullptr, 16);
    char* end = nullptr;
    const uint64_t value = std::strtoull(word.c_str(), &end, 0);
    if (end == word.c_str() || (*end != '\0' && *end != 'U')) throw Fault("unknown operand");
    return value;
  }

  Kernel kernel_;
  std::unordered_map<std::string, int> registers_{{"%tid.x", kThread},
                                                  {"%ntid.x", kThreads},
                                                  {"%ctaid.x", kBlock},
                                                  {"%nctaid.x", kBlocks},
                                                  {"%laneid", kLane}};
  std::vector<std::map<std::string, int>> scopes_;  // of the registers that are declared one by one
  std::set<std::string> numbered_;                  // such as "%r", for %r0, %r1, ...
  std::map<std::string, uint64_t> symbols_{{"rnnt_shared_memory", kSharedAddress}};
  std::map<std::string, int64_t> labels_;
  std::map<size_t, std::string> branches_;
  std::set<size_t> block_starts_;  // the only places at which lanes wait for others
};

}  // namespace

Kernel parse_kernel(std::string_view ptx) { return Parser().parse(ptx); }

}  // namespace runner
