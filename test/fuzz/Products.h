#ifndef SMALTI_TEST_FUZZ_PRODUCTS_H
#define SMALTI_TEST_FUZZ_PRODUCTS_H

#include <string>
#include <string_view>

/// The path of a file in memory that holds `contents` until the next call.
std::string holdInFile(std::string_view contents);

/// Chooses kernels for the products of products.mlir, as the compiler does with
/// these two files. Either may be refused.
void selectConfigs(const std::string &target, const std::string &tuning);

#endif // SMALTI_TEST_FUZZ_PRODUCTS_H
