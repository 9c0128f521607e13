#include "smalti/Target/KernelBinaries.h"
#include "ukernels/Bitcode.h"

#include "lld/Common/Driver.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

using namespace smalti;

static std::unique_ptr<llvm::TargetMachine>
createMachine(Location loc, plan::TargetAttr target) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeX86AsmParser();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
    LLVMInitializeAArch64AsmParser();
  });
  bool isArm = target.has("aarch64");
  if (isArm == target.has("x86_64")) {
    emitError(loc)
        << "expected a CPU with the feature \"x86_64\" or \"aarch64\"";
    return nullptr;
  }
  StringRef architecture = isArm ? "aarch64" : "x86_64";
  llvm::Triple triple(architecture + "-unknown-linux-gnu");
  std::string unused;
  const llvm::Target *backEnd =
      llvm::TargetRegistry::lookupTarget(triple, unused);
  std::unique_ptr<llvm::MCSubtargetInfo> baseline(
      backEnd->createMCSubtargetInfo(triple, "", ""));

  std::string features;
  for (StringRef name : target.getFeatures().getAsValueRange<StringAttr>()) {
    if (name == architecture)
      continue;
    if (llvm::none_of(baseline->getAllProcessorFeatures(),
                      [&](const auto &known) { return name == known.Key; })) {
      emitError(loc) << "there is no CPU feature named \"" << name << "\"";
      return nullptr;
    }
    features += (features.empty() ? "+" : ",+") + name.str();
  }
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      backEnd->createTargetMachine(triple, isArm ? "generic" : "x86-64",
                                   features, options, llvm::Reloc::PIC_));
}

/// Gives every function the target's features, so that ukernels inline, and
/// hides all but the kernels.
static void unifyFunctions(llvm::Module &module,
                           const llvm::StringSet<> &entries,
                           const llvm::TargetMachine &machine) {
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", machine.getTargetCPU());
    function.addFnAttr("tune-cpu", "generic");
    function.addFnAttr("target-features", machine.getTargetFeatureString());
    function.addFnAttr("min-legal-vector-width", "512");
    // There is no libc to turn loops into calls to.
    function.addFnAttr("no-builtins");
    function.addFnAttr(llvm::Attribute::NoUnwind);
    if (!entries.contains(function.getName())) {
      function.setLinkage(llvm::GlobalValue::InternalLinkage);
      function.addFnAttr(llvm::Attribute::AlwaysInline);
    }
  }
}

/// The kernels are already tiled and vectorized, so only the clean-up is run.
static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager calls;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(calls);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, calls, modules);

  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(
      passes,
      "always-inline,globaldce,function(simplifycfg,adce,early-cse<memssa>,"
      "instcombine<no-verify-fixpoint>,simplifycfg,"
      "loop-mssa(loop-rotate,licm),instcombine<no-verify-fixpoint>,"
      "simplifycfg)"));
  passes.run(module, modules);
}

static llvm::Expected<std::string> link(llvm::Module &module,
                                        llvm::TargetMachine &machine) {
  SmallString<128> objectPath, libraryPath;
  for (SmallString<128> *path : {&objectPath, &libraryPath})
    if (auto error = llvm::sys::fs::createTemporaryFile("smalti", "elf", *path))
      return llvm::createFileError("a temporary file", error);
  llvm::FileRemover objectRemover(objectPath), libraryRemover(libraryPath);

  SmallString<0> object;
  llvm::raw_svector_ostream objectStream(object);
  llvm::legacy::PassManager passes;
  machine.addPassesToEmitFile(passes, objectStream, nullptr,
                              llvm::CodeGenFileType::ObjectFile);
  passes.run(module);
  std::error_code error;
  llvm::raw_fd_ostream file(objectPath, error);
  if (!error) {
    file << object;
    file.close();
    error = file.error();
    // A stream that keeps its error aborts the process.
    file.clear_error();
  }
  if (error)
    return llvm::createFileError(objectPath, error);

  // lld keeps its state in globals.
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  std::string log;
  llvm::raw_string_ostream logStream(log);
  lld::Result result = lld::lldMain(
      {"ld.lld", "-shared", "--no-undefined", "--threads=1",
       "--no-mmap-output-file", objectPath.c_str(), "-o", libraryPath.c_str()},
      logStream, logStream, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0)
    return llvm::createStringError(log);
  auto library = llvm::MemoryBuffer::getFile(libraryPath);
  if (!library)
    return llvm::createFileError(libraryPath, library.getError());
  return (*library)->getBuffer().str();
}

FailureOr<std::string> smalti::linkSharedObject(ModuleOp module,
                                                plan::TargetAttr target) {
  std::unique_ptr<llvm::TargetMachine> machine =
      createMachine(module.getLoc(), target);
  if (!machine)
    return failure();
  llvm::LLVMContext context;
  llvm::Module linked("kernels", context);
  llvm::Linker linker(linked);
  auto add = [&](std::unique_ptr<llvm::Module> part, unsigned flags) {
    part->setDataLayout(machine->createDataLayout());
    part->setTargetTriple(machine->getTargetTriple());
    return !linker.linkInModule(std::move(part), flags);
  };

  llvm::StringSet<> entries;
  for (plan::VariantOp variant : plan::getVariants(module)) {
    auto body = dyn_cast<ModuleOp>(variant.getBody()->front());
    if (!body || !body.lookupSymbol(variant.getEntryName()))
      return variant.emitOpError("is not lowered to an LLVM function named ")
             << variant.getEntryName();
    std::unique_ptr<llvm::Module> part = translateModuleToLLVMIR(body, context);
    if (!part || !add(std::move(part), llvm::Linker::None))
      return variant.emitOpError("cannot be translated to LLVM IR");
    entries.insert(variant.getEntryName());
  }
  add(llvm::cantFail(llvm::getLazyBitcodeModule(
          {ukernel::getBitcode(machine->getTargetTriple().getArchName()),
           "ukernels"},
          context)),
      llvm::Linker::LinkOnlyNeeded);

  unifyFunctions(linked, entries, *machine);
  optimize(linked, *machine);
  llvm::Expected<std::string> library = link(linked, *machine);
  if (!library)
    return emitError(module.getLoc())
           << "cannot link the kernels: " << toString(library.takeError());
  return *library;
}
