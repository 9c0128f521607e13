// A user of the installed compiler library. It prints the type of each product
// in a program, and compiles the program to a file.

#include "smalti/Dialect/Smalti/IR/Smalti.h"
#include "smalti/Driver/Driver.h"
#include "smalti/Driver/Files.h"
#include "smalti/Pipelines/Pipelines.h"

#include "mlir/Parser/Parser.h"

int main(int argc, char **argv) {
  smalti::Source source{argv[1], smalti::readFile(argv[1])};
  mlir::DialectRegistry registry;
  smalti::registerDialects(registry);
  mlir::MLIRContext context(registry);
  mlir::parseSourceString(source.contents, &context)
      ->walk([](smalti::MatmulOp op) { llvm::outs() << op.getType() << "\n"; });
  smalti::writeFile(argv[2], smalti::compile(source, {}));
}
