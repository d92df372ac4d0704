#pragma once

#include <stdexcept>

#include "fdsc/export.h"

namespace fdsc {

/// The base of all that fdsc throws, std::bad_alloc and a callback's own exceptions aside.
class FDSC_EXPORT Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A wrong shape, value or option. The message names it.
class FDSC_EXPORT InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A dictionary that is damaged, is not a dictionary, or comes from a newer fdsc.
class FDSC_EXPORT FormatError : public Error {
 public:
  using Error::Error;
};

/// A file could not be read or written.
class FDSC_EXPORT FileError : public Error {
 public:
  FileError(const std::string& message, int error_number)
      : Error(message), error_number_(error_number) {}

  /// The system's errno.
  int error_number() const noexcept { return error_number_; }

 private:
  int error_number_;
};

/// The progress callback returned false. The output is partly written.
class FDSC_EXPORT Cancelled : public Error {
 public:
  Cancelled() : Error("cancelled") {}
};

}  // namespace fdsc
