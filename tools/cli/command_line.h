// The command line. It ends with 0 when done, 1 when the model, an input or a check is at fault, 2
// on wrong usage, and 3 when `diff` could compare nothing.
#pragma once

#include <functional>
#include <span>

#include "tenon/options.h"

namespace tenon::cli {

// Adds what a file in Python offers. Gives an error, or an empty string.
using PythonLoader = std::function<std::string(const std::filesystem::path&, SessionOptions&)>;

// `words` start with the program's name. Gives the exit status.
int Main(std::span<const char* const> words, const PythonLoader& load_python = {});

}  // namespace tenon::cli
