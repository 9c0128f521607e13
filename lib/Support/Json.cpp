#include "smalti/Support/Json.h"

#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

static constexpr int kMaxDepth = 64;

Expected<json::Value> smalti::parseJson(StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    return createStringError("it is in UTF-16; save it as UTF-8");
  int depth = 0;
  bool isInString = false, isEscaped = false;
  for (char next : text) {
    if (std::exchange(isEscaped, false))
      continue;
    isEscaped = next == '\\';
    isInString ^= next == '"';
    if (!isInString)
      depth +=
          int{next == '[' || next == '{'} - int{next == ']' || next == '}'};
    if (depth > kMaxDepth)
      return createStringError(
          "it has too many brackets, nested past the limit of " +
          Twine(kMaxDepth) + " levels");
  }
  return json::parse(text);
}

Expected<json::Value> smalti::readJson(StringRef path) {
  auto file = MemoryBuffer::getFile(path);
  if (!file)
    return createStringError("it cannot be read: " + file.getError().message());
  return parseJson((*file)->getBuffer());
}
