// __builtin_cpu_supports() would need a runtime library that Visual Studio does not link.
#include "system/cpu.hpp"

#ifdef __x86_64__
#include <cpuid.h>

namespace fdsc::system {
namespace {

struct Leaf {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

Leaf cpuid(unsigned number) {
  Leaf leaf;
  __get_cpuid_count(number, 0, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
  return leaf;
}

constexpr unsigned ymm_registers = 0x06;
constexpr unsigned zmm_registers = 0xe0;

/// The registers that the system saves when it switches threads.
unsigned saved_registers() {
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
#ifdef __APPLE__
  saved |= zmm_registers;  // macOS starts to save them when a thread first uses one
#endif
  return saved;
}

bool has(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

}  // namespace

X86Level x86_level() {
  if (!has(cpuid(1).ecx, bit_OSXSAVE | bit_AVX | bit_FMA)) return X86Level::baseline;
  const Leaf extended = cpuid(7);
  const unsigned saved = saved_registers();
  if (!has(saved, ymm_registers) || !has(extended.ebx, bit_AVX2)) return X86Level::baseline;
  constexpr unsigned avx512 = bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL;
  if (!has(saved, zmm_registers) || !has(extended.ebx, avx512)) return X86Level::avx2;
  return has(extended.ecx, bit_AVX512VNNI) ? X86Level::avx512vnni : X86Level::avx512;
}

}  // namespace fdsc::system
#endif
