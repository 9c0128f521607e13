// Each tool's main function.

#ifndef SMALTI_TOOLS_TOOLS_H
#define SMALTI_TOOLS_TOOLS_H

namespace smalti {

int optMain(int argc, char **argv);
int compileMain(int argc, char **argv);
int runMain(int argc, char **argv);
int lspMain(int argc, char **argv);

} // namespace smalti

#endif // SMALTI_TOOLS_TOOLS_H
