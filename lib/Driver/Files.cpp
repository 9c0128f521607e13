#include "smalti/Driver/Files.h"

#include "smalti/error.hpp"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <unistd.h>

#include <random>

using namespace smalti;
using namespace llvm;
namespace fs = llvm::sys::fs;

std::string smalti::readFile(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!buffer)
    throw Error(SMALTI_NOT_FOUND, "cannot read ", path.str(), ": ",
                buffer.getError().message());
  return (*buffer)->getBuffer().str();
}

static std::error_code writeAll(raw_fd_ostream &out, StringRef contents) {
  out << contents;
  out.flush();
  std::error_code error = out.error();
  // A stream that keeps its error aborts the process.
  out.clear_error();
  return error;
}

static std::error_code writeInPlace(StringRef path, StringRef contents) {
  std::error_code error;
  raw_fd_ostream out(path, error);
  return error ? error : writeAll(out, contents);
}

static std::error_code replace(StringRef path, StringRef contents) {
  SmallString<128> draft(sys::path::parent_path(path));
  sys::path::append(draft, ".smalti-" + utohexstr(std::random_device()()));
  int descriptor = -1;
  if (auto error = fs::openFileForWrite(draft, descriptor, fs::CD_CreateNew))
    return error;
  FileRemover remover(draft);
  raw_fd_ostream out(descriptor, /*shouldClose=*/true);
  if (ErrorOr<fs::perms> old = fs::getPermissions(path))
    std::ignore = fs::setPermissions(descriptor, *old & fs::all_all);
  if (std::error_code error = writeAll(out, contents))
    return error;
  // Some file systems report a full disk only now.
  if (fsync(descriptor) != 0)
    return errnoAsErrorCode();
  return fs::rename(draft, path);
}

static std::error_code write(StringRef path, StringRef contents) {
  SmallString<128> real;
  if (path == "-")
    return writeAll(outs(), contents);
  if (!fs::real_path(path, real) && fs::is_regular_file(real))
    return replace(real, contents);
  // Renaming would remove a pipe, a device, or a link to one.
  if (fs::exists(path) || fs::is_symlink_file(path))
    return writeInPlace(path, contents);
  return replace(path, contents);
}

void smalti::writeFile(StringRef path, StringRef contents) {
  if (std::error_code error = write(path, contents))
    throw Error(SMALTI_INVALID_ARGUMENT, "cannot write ", path.str(), ": ",
                error.message());
}
