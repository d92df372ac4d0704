#include "system/embedded.hpp"

#include <cstdint>

// Windows' object files have neither a stack of sections nor hidden symbols.
#if defined(_WIN32)
#define FDSC_CONSTANTS(lines) ".section .rdata,\"dr\"\n" lines ".text\n"
#define FDSC_HIDDEN
#elif defined(__APPLE__)
#define FDSC_CONSTANTS(lines) ".pushsection __TEXT,__const\n" lines ".popsection\n"
#define FDSC_HIDDEN [[gnu::visibility("hidden")]]
#else
#define FDSC_CONSTANTS(lines) ".pushsection .rodata\n" lines ".popsection\n"
#define FDSC_HIDDEN [[gnu::visibility("hidden")]]
#endif

// The size stands before the bytes, since Apple's linker may move a label at their end.
#define FDSC_EMBED(name, file)                                               \
  asm(FDSC_CONSTANTS(".balign 8\nfdsc_" #name ":\n.quad 2f - 1f\n"           \
                     "1:\n.incbin \"" FDSC_DATA "/" file "\"\n2:\n"));       \
  FDSC_HIDDEN extern const std::uint64_t name##_header[] asm("fdsc_" #name); \
  std::string_view name() {                                                  \
    return {reinterpret_cast<const char*>(name##_header + 1),                \
            static_cast<std::size_t>(name##_header[0])};                     \
  }

namespace fdsc::detail {

FDSC_EMBED(builtin_dictionary_file, "builtin.fdsc")
FDSC_EMBED(networks_file, "networks.bin")

}  // namespace fdsc::detail
