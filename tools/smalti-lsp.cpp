#include "smalti/Tools/Tools.h"

int main(int argc, char **argv) { return smalti::lspMain(argc, argv); }
