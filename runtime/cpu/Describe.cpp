#include "cpu/Cpu.h"
#include "cpu/Threads.h"

#include <sys/auxv.h>
#include <unistd.h>

#include <fstream>

using namespace smalti::runtime;

static std::string readModelName() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);)
    if (size_t colon = line.find(": ");
        line.starts_with("model name") && colon != std::string::npos)
      return line.substr(colon + 2);
  return "CPU";
}

/// Named as LLVM names them.
static std::set<std::string> detectFeatures() {
#ifdef __aarch64__
  std::set<std::string> features = {"aarch64"};
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
    features.insert("dotprod");
  if (getauxval(AT_HWCAP2) & HWCAP2_I8MM)
    features.insert("i8mm");
#else
  std::set<std::string> features = {"x86_64"};
  // The builtin takes only a literal.
#define SMALTI_DETECT(FEATURE)                                                 \
  if (__builtin_cpu_supports(FEATURE))                                         \
  features.insert(FEATURE)
  SMALTI_DETECT("sse4.2");
  SMALTI_DETECT("avx2");
  SMALTI_DETECT("fma");
  SMALTI_DETECT("f16c");
  SMALTI_DETECT("avxvnni");
  SMALTI_DETECT("avx512f");
  SMALTI_DETECT("avx512bw");
  SMALTI_DETECT("avx512dq");
  SMALTI_DETECT("avx512vl");
  SMALTI_DETECT("avx512vnni");
  SMALTI_DETECT("avx512bf16");
  SMALTI_DETECT("avx512vbmi");
#undef SMALTI_DETECT
#endif
  return features;
}

Description smalti::runtime::describeCpu() {
  Description cpu{"cpu", readModelName(), detectFeatures(), {}};
  cpu.limits = {{"cores", countThreads()},
                {"l1-bytes", sysconf(_SC_LEVEL1_DCACHE_SIZE)},
                {"l2-bytes", sysconf(_SC_LEVEL2_CACHE_SIZE)},
                {"l3-bytes", sysconf(_SC_LEVEL3_CACHE_SIZE)}};
  // Leave out what the system does not know.
  std::erase_if(cpu.limits, [](auto &limit) { return limit.second <= 0; });
  return cpu;
}
