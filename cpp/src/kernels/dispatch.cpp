// Chooses the kernels at run time.
#include <cstdlib>
#include <string>
#include <vector>

#include "fdsc/errors.hpp"
#include "fdsc/execution.hpp"
#include "kernels/kernels.hpp"
#include "system/cpu.hpp"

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
#elif defined(__x86_64__)
  std::vector<const Table*> tables{&baseline::table, &avx2::table, &avx512::table,
                                   &avx512vnni::table};
  tables.resize(static_cast<std::size_t>(system::x86_level()) + 1);
  return tables;
#else
  return {&baseline::table};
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
