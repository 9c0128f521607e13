#include "smalti/Driver/Files.h"

#include "smalti/error.hpp"

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace smalti;
using namespace llvm;

std::string smalti::readFile(StringRef path) {
  auto buffer = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!buffer)
    throw Error(SMALTI_NOT_FOUND, "cannot read ", path.str(), ": ",
                buffer.getError().message());
  return (*buffer)->getBuffer().str();
}

void smalti::writeFile(StringRef path, StringRef contents) {
  llvm::Error error = llvm::writeToOutput(path, [&](raw_ostream &out) {
    out << contents;
    out.flush();
    // A stream that keeps its error aborts the process.
    auto *file = dynamic_cast<llvm::raw_fd_ostream *>(&out);
    std::error_code code = file ? file->error() : std::error_code();
    if (file)
      file->clear_error();
    return llvm::errorCodeToError(code);
  });
  if (error)
    throw Error(SMALTI_INVALID_ARGUMENT, "cannot write ", path.str(), ": ",
                llvm::errorToErrorCode(std::move(error)).message());
}
