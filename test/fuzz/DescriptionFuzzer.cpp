// A device description is refused, or kernels can be chosen by it.

#include "Fuzzer.h"
#include "Products.h"

void fuzz(std::string_view input) { selectConfigs(holdInFile(input), ""); }
