// MLIR's parser and printer recurse with no limit, so text is measured before
// they see it.

#include "smalti/Driver/SourceText.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

using namespace smalti;
using llvm::StringRef;

static constexpr size_t kMaxDepth = 1000, kMaxTermLength = 4096,
                        kMaxAliasUses = 1 << 16;

namespace {

/// What an alias comes to with the aliases in it written out.
struct Expansion {
  size_t depth = 0, aliasUses = 0;
};

class Scanner {
public:
  Scanner(StringRef name, StringRef text)
      : name(name), text(text), rest(text) {}

  void scan() {
    while (!rest.empty()) {
      char next = rest.front();
      if (rest.starts_with("//"))
        rest = rest.substr(rest.find_first_of("\r\n"));
      else if (llvm::isSpace(next))
        skipSpace();
      else if (next == '"')
        skipString();
      else if (next == '#' || next == '!')
        scanAlias();
      else if (!rest.consume_front("->"))
        scanCharacter();
    }
  }

private:
  void skipSpace() {
    if (rest.front() == '\n' && brackets.empty())
      defined = nullptr;
    rest = rest.drop_front();
  }

  void skipString() {
    // Constants are strings of any size, so this goes from quote to quote.
    for (bool isEscaped = true; isEscaped;) {
      StringRef part = rest.slice(1, rest.find('"', 1));
      isEscaped = (part.size() - part.rtrim('\\').size()) % 2 != 0;
      rest = rest.substr(1 + part.size());
    }
    rest = rest.substr(1);
  }

  void scanAlias() {
    StringRef alias =
        rest.take_front(1 + rest.drop_front()
                                .take_while([](char letter) {
                                  return llvm::isAlnum(letter) ||
                                         StringRef("$._-").contains(letter);
                                })
                                .size());
    StringRef after = rest.drop_front(alias.size()).ltrim();
    if (brackets.empty() && after.consume_front("=")) {
      defined = &aliases[alias];
      rest = after.ltrim();
      termLength = 0;
      return;
    }
    Expansion used = aliases.lookup(alias);
    reach(brackets.size() + used.depth);
    if (defined) {
      defined->aliasUses += 1 + used.aliasUses;
      if (defined->aliasUses > kMaxAliasUses)
        refuse("this alias stands for more than ", kMaxAliasUses, " others");
    }
    rest = rest.drop_front(alias.size());
  }

  void scanCharacter() {
    char next = rest.front();
    if (StringRef("([{<").contains(next)) {
      brackets += next;
      reach(brackets.size());
    } else if (next == '>' && brackets.ends_with('<')) {
      brackets.pop_back();
    } else if (StringRef(")]}").contains(next)) {
      // A '<' that is still open was a comparison.
      brackets.resize(StringRef(brackets).rtrim('<').size());
      if (!brackets.empty())
        brackets.pop_back();
    }
    // An affine expression nests without brackets, and a shape takes quadratic
    // time to read. Neither has any of these within it.
    if (StringRef(",:=<{}").contains(next))
      termLength = 0;
    else if (++termLength > kMaxTermLength)
      refuse("this expression, shape or name is past the limit of ",
             kMaxTermLength, " characters");
    rest = rest.drop_front();
  }

  void reach(size_t depth) {
    if (depth > kMaxDepth)
      refuse("this is nested past the limit of ", kMaxDepth, " levels");
    if (defined)
      defined->depth = std::max(defined->depth, depth);
  }

  [[noreturn]] void refuse(const char *before, size_t limit,
                           const char *after) const {
    StringRef read = text.drop_back(rest.size());
    throw DiagnosticError((name + ":" + llvm::Twine(read.count('\n') + 1) +
                           ":" + llvm::Twine(read.size() - read.rfind('\n')) +
                           ": error: " + before + llvm::Twine(limit) + after)
                              .str());
  }

  StringRef name, text, rest;
  /// Those that are open, outermost first.
  std::string brackets;
  size_t termLength = 0;
  llvm::StringMap<Expansion> aliases;
  /// The alias whose definition is being read, if any.
  Expansion *defined = nullptr;
};

} // namespace

std::unique_ptr<llvm::MemoryBuffer> smalti::getMlir(const Source &source) {
  if (source.isCompiled())
    throw Error(SMALTI_INVALID_ARGUMENT, source.name,
                " is already compiled; this needs the program's MLIR");
  StringRef text = source.contents;
  text.consume_front("\xEF\xBB\xBF");
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw Error(SMALTI_INVALID_ARGUMENT, source.name,
                " is in UTF-16; save it as UTF-8");
  if (!mlir::isBytecode({text, source.name}))
    Scanner(source.name, text).scan();
  return llvm::MemoryBuffer::getMemBufferCopy(text, source.name);
}
