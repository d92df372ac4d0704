#pragma once

namespace fdsc::system {

/// Each includes those before it.
enum class X86Level { baseline, avx2, avx512, avx512vnni };

/// The widest instructions that the CPU has and the system keeps registers for. Only on x86-64.
X86Level x86_level();

}  // namespace fdsc::system
