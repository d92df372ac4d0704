// The files of cpp/data, which the assembler copies into the library.
#pragma once

#include <string_view>

namespace fdsc::detail {

std::string_view builtin_dictionary_file();
std::string_view networks_file();

}  // namespace fdsc::detail
