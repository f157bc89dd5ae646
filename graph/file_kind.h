// Tells what a file is when it is not what it was taken for.
#pragma once

#include <string_view>

namespace tenon::core {

// From its first bytes: "a zip archive, such as...". Empty if they are not recognized.
std::string_view RecognizeForeignFile(std::string_view bytes);

bool IsLfsPointer(std::string_view bytes);

// Whether it starts with the header of a model in ONNX's text format.
bool IsOnnxText(std::string_view bytes);

}  // namespace tenon::core
