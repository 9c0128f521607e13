#include "smalti/Tools/Tools.h"

int main(int argc, char **argv) { return smalti::compileMain(argc, argv); }
