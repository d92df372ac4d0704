// Chooses the kernels at run time.
#include <cstdlib>
#include <string>
#include <vector>

#include "fdsc/errors.hpp"
#include "fdsc/execution.hpp"
#include "kernels/kernels.hpp"

namespace fdsc {
namespace kernels {

#define FDSC_DECLARE_LEVEL(level) \
  namespace level {               \
  extern const Table table;       \
  }
FDSC_DECLARE_LEVEL(baseline)
FDSC_DECLARE_LEVEL(avx2)
FDSC_DECLARE_LEVEL(avx512)
FDSC_DECLARE_LEVEL(avx512vnni)
FDSC_DECLARE_LEVEL(neon)

namespace {

std::vector<const Table*> supported() {
#if defined(__aarch64__)
  return {&neon::table};
#else
  std::vector<const Table*> tables{&baseline::table};
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return tables;
  tables.push_back(&avx2::table);
  if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") ||
      !__builtin_cpu_supports("avx512vl")) {
    return tables;
  }
  tables.push_back(&avx512::table);
  if (__builtin_cpu_supports("avx512vnni")) tables.push_back(&avx512vnni::table);
#endif
  return tables;
#endif
}

const Table& choose() {
  const std::vector<const Table*> tables = supported();
  const char* forced = std::getenv("FDSC_SIMD");
  if (forced == nullptr || *forced == '\0') return *tables.back();
  std::string names;
  for (const Table* table : tables) {
    if (std::string(table->name) == forced) return *table;
    names += std::string(names.empty() ? "" : ", ") + table->name;
  }
  throw InvalidArgument("FDSC_SIMD is '" + std::string(forced) + "', but this CPU runs " + names);
}

}  // namespace

const Table& active() {
  static const Table& table = choose();
  return table;
}

}  // namespace kernels

const char* instruction_set() { return kernels::active().name; }

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const kernels::Table* table : kernels::supported()) names.emplace_back(table->name);
  return names;
}

}  // namespace fdsc
