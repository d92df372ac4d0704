// The built-in dictionary's file, which the assembler copies into the library.
#include "fdsc/dictionary.hpp"

#if defined(__APPLE__)
#define FDSC_BEGIN_CONSTANTS ".pushsection __TEXT,__const\n"
#else
#define FDSC_BEGIN_CONSTANTS ".pushsection .rodata\n"
#endif

asm(FDSC_BEGIN_CONSTANTS "fdsc_builtin_begin:\n.incbin \"" FDSC_BUILTIN_DICTIONARY
                         "\"\nfdsc_builtin_end:\n.popsection\n");

namespace fdsc {
namespace detail {

[[gnu::visibility("hidden")]] extern const char builtin_begin[] asm("fdsc_builtin_begin");
[[gnu::visibility("hidden")]] extern const char builtin_end[] asm("fdsc_builtin_end");

}  // namespace detail

Dictionary Dictionary::builtin() {
  static const Dictionary dictionary = from_bytes(
      detail::builtin_begin, reinterpret_cast<std::uintptr_t>(detail::builtin_end) -
                                 reinterpret_cast<std::uintptr_t>(detail::builtin_begin));
  return dictionary;
}

}  // namespace fdsc
