#include <fcntl.h>
#include <io.h>
#include <share.h>
#include <sys/stat.h>
#include <windows.h>

#include <bitset>
#include <cerrno>

#include "system/files.hpp"
#include "system/process.hpp"

namespace fdsc::system {
namespace {

/// A name that is not UTF-8 comes out empty, and so names no file.
std::wstring wide(const std::string& path) {
  std::wstring name(path.size(), L'\0');
  const int size = static_cast<int>(path.size());
  name.resize(
      MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path.data(), size, name.data(), size));
  return name;
}

// The C runtime that MinGW links has no fopen() mode for a file that must be new.
std::FILE* open_file(const std::string& path, int flags, const char* mode) {
  const int descriptor = _wsopen(wide(path).c_str(), flags | _O_BINARY | _O_NOINHERIT, _SH_DENYNO,
                                 _S_IREAD | _S_IWRITE);
  if (descriptor < 0) return nullptr;
  std::FILE* file = _fdopen(descriptor, mode);
  if (file == nullptr) _close(descriptor);
  return file;
}

int all_cores() { return static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS)); }

}  // namespace

std::FILE* open_to_read(const std::string& path) { return open_file(path, _O_RDONLY, "rb"); }

std::FILE* create_new(const std::string& path) {
  return open_file(path, _O_WRONLY | _O_CREAT | _O_EXCL, "wb");
}

bool sync(std::FILE* file) { return _commit(_fileno(file)) == 0; }

bool rename_over(const std::string& from, const std::string& to) {
  if (MoveFileExW(wide(from).c_str(), wide(to).c_str(), MOVEFILE_REPLACE_EXISTING)) return true;
  const DWORD error = GetLastError();
  errno = error == ERROR_ACCESS_DENIED || error == ERROR_SHARING_VIOLATION ? EACCES : EIO;
  return false;
}

void remove_file(const std::string& path) { _wunlink(wide(path).c_str()); }

int allowed_cores() {
  DWORD_PTR of_process = 0;
  DWORD_PTR of_system = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &of_process, &of_system);
  // A process that spans several groups of 64 cores has no mask.
  return of_process == 0 ? all_cores() : static_cast<int>(std::bitset<64>(of_process).count());
}

int quota_cores() {
  constexpr DWORD capped =
      JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  constexpr int whole_machine = 10000;
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION job{};
  QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &job, sizeof job, nullptr);
  if ((job.ControlFlags & capped) != capped) return no_quota;
  return (static_cast<int>(job.CpuRate) * all_cores() + whole_machine - 1) / whole_machine;
}

int forks() { return 0; }

bool forked_without_exec() { return false; }

void stay_loaded() {
  static const wchar_t within_module = 0;
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     &within_module, &module);
}

}  // namespace fdsc::system
