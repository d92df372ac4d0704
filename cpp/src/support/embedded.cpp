#include "support/embedded.hpp"

#include <cstdint>

#if defined(__APPLE__)
#define FDSC_BEGIN_CONSTANTS ".pushsection __TEXT,__const\n"
#else
#define FDSC_BEGIN_CONSTANTS ".pushsection .rodata\n"
#endif

#define FDSC_EMBED(name, file)                                                                \
  asm(FDSC_BEGIN_CONSTANTS "fdsc_" #name "_begin:\n.incbin \"" FDSC_DATA "/" file             \
                           "\"\n"                                                             \
                           "fdsc_" #name "_end:\n.popsection\n");                             \
  [[gnu::visibility("hidden")]] extern const char name##_begin[] asm("fdsc_" #name "_begin"); \
  [[gnu::visibility("hidden")]] extern const char name##_end[] asm("fdsc_" #name "_end");     \
  std::string_view name() {                                                                   \
    return {name##_begin, reinterpret_cast<std::uintptr_t>(name##_end) -                      \
                              reinterpret_cast<std::uintptr_t>(name##_begin)};                \
  }

namespace fdsc::detail {

FDSC_EMBED(builtin_dictionary_file, "builtin.fdsc")
FDSC_EMBED(networks_file, "networks.bin")

}  // namespace fdsc::detail
