#include "tools/cli/command_line.h"

int main(int argc, char** argv) { return tenon::cli::Main({argv, argv + argc}); }
