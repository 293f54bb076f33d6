#include "targets.h"

#include <atomic>
#include <stdexcept>

namespace pixgraph {

// clang-format off
namespace baseline { extern const Kernels kKernels; }
namespace x86_64_v3 { extern const Kernels kKernels; }
#if defined(PIXGRAPH_SANITIZED)
namespace x86_64_v4 = x86_64_v3;  // They have the same source, and so the same faults.
#else
namespace x86_64_v4 { extern const Kernels kKernels; }
#endif
// clang-format on

namespace {

struct Target {
  const char* name;
  const Kernels* kernels;
  bool supported;
};

std::vector<Target> FindTargets() {
#if defined(PIXGRAPH_X86_TARGETS)
  // By feature, since Clang knows the levels' names only from version 18. Every processor with
  // these has the rest of the level.
  __builtin_cpu_init();
  const bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool v4 = v3 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
  return {{"x86-64", &baseline::kKernels, true},
          {"x86-64-v3", &x86_64_v3::kKernels, v3},
          {"x86-64-v4", &x86_64_v4::kKernels, v4}};
#elif defined(__aarch64__)
  return {{"neon", &baseline::kKernels, true}};
#else
  return {{"generic", &baseline::kKernels, true}};
#endif
}

// Never destroyed, since daemon threads may be in a kernel as the process exits.
const std::vector<Target>& targets = *new std::vector<Target>(FindTargets());

const Target* BestUpTo(const Target* target) {
  while (!target->supported) --target;
  return target;
}

std::atomic<const Target*> chosen = BestUpTo(&targets.back());

}  // namespace

std::vector<std::string> SupportedTargets() {
  std::vector<std::string> names;
  for (const Target& target : targets) {
    if (target.supported) names.push_back(target.name);
  }
  return names;
}

void CapTarget(const std::string& name) {
  std::string choices;
  for (const Target& target : targets) {
    if (name == target.name) {
      chosen = BestUpTo(&target);
      return;
    }
    choices += std::string(choices.empty() ? "" : ", ") + target.name;
  }
  throw std::invalid_argument("PIXGRAPH_ISA must be one of " + choices + "; got '" + name + "'.");
}

std::string TargetName() { return chosen.load()->name; }
const Kernels& TargetKernels() { return *chosen.load()->kernels; }

}  // namespace pixgraph
