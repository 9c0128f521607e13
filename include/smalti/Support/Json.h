#ifndef SMALTI_SUPPORT_JSON_H
#define SMALTI_SUPPORT_JSON_H

#include "llvm/Support/JSON.h"

namespace smalti {

/// Skips a byte-order mark, and refuses nesting that would overflow the stack.
llvm::Expected<llvm::json::Value> parseJson(llvm::StringRef text);
llvm::Expected<llvm::json::Value> readJson(llvm::StringRef path);

} // namespace smalti

#endif // SMALTI_SUPPORT_JSON_H
