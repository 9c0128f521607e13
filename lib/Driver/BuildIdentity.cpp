#include "BuildIdentity.h"

#include "DiskCache.h"

#include "mlir/IR/Verifier.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"
#include "llvm/TargetParser/Host.h"

#include <link.h>

using Parts = std::vector<std::string_view>;

static Parts getSegments(const dl_phdr_info &library, uint32_t type,
                         uint32_t excludedFlags = 0) {
  Parts segments;
  for (const auto &header : std::span(library.dlpi_phdr, library.dlpi_phnum))
    if (header.p_type == type && !(header.p_flags & excludedFlags))
      segments.emplace_back(
          // NOLINTNEXTLINE(performance-no-int-to-ptr)
          reinterpret_cast<const char *>(library.dlpi_addr + header.p_vaddr),
          header.p_filesz);
  return segments;
}

static bool hasBuildId(std::string_view notes) {
  for (ElfW(Nhdr) note; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    if (note.n_type == NT_GNU_BUILD_ID)
      return true;
    size_t bytes = sizeof note + llvm::alignTo(note.n_namesz, 4) +
                   llvm::alignTo(note.n_descsz, 4);
    notes.remove_prefix(std::min(bytes, notes.size()));
  }
  return false;
}

static bool holdsCompilerCode(std::string_view segment) {
  // A function each of Smalti, MLIR and LLVM, which may be one library or
  // three.
  std::array functions = {
      reinterpret_cast<const char *>(&hasBuildId),
      reinterpret_cast<const char *>(&mlir::verify),
      reinterpret_cast<const char *>(&llvm::sys::getProcessTriple)};
  return llvm::any_of(functions, [&](const char *function) {
    return !std::less()(function, segment.data()) &&
           std::less()(function, segment.data() + segment.size());
  });
}

static int addIfCompiler(dl_phdr_info *library, size_t, void *parts) {
  Parts code = getSegments(*library, PT_LOAD, /*excludedFlags=*/PF_W);
  if (llvm::none_of(code, holdsCompilerCode))
    return 0;
  // The linker's hash of the code, where it wrote one, saves reading it all.
  Parts notes = getSegments(*library, PT_NOTE);
  llvm::append_range(*static_cast<Parts *>(parts),
                     llvm::any_of(notes, hasBuildId) ? notes : code);
  return 0;
}

const std::string &smalti::getBuildIdentity() {
  static const std::string identity = [] {
    Parts parts;
    dl_iterate_phdr(addIfCompiler, &parts);
    return runtime::hash(parts);
  }();
  return identity;
}
