// Code from GCC 13 and later calls a few functions that GCC 12's libstdc++ lacks. With its own
// copies of them, a binary from any of these compilers loads on a system as old as Debian 12.
#include <cxxabi.h>

#include <exception>
#include <ios>
#include <string>

#if defined(__GLIBCXX__) && _GLIBCXX_RELEASE >= 13

template void std::string::_M_replace_cold(char*, size_type, const char*, size_type, size_type);

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

// <iostream> refers to this only to make sure of a libstdc++ that initializes the streams itself.
void _ZSt21ios_base_library_initv() {}

[[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception) __cxxabiv1::__cxa_begin_catch(exception);
  std::terminate();
}
}
// NOLINTEND(readability-identifier-naming)

// An older one leaves that to its callers.
static const std::ios_base::Init streams;  // NOLINT(bugprone-throwing-static-initialization)

#endif
