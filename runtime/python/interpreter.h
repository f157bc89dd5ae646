// How calls into the library live with the interpreter's threads, its signals and its exit.
#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>

#include <exception>
#include <utility>

namespace tenon {

// Counts the thread as inside the library, so that the interpreter's exit can wait for it.
class LibraryCall {
 public:
  LibraryCall();
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;
  ~LibraryCall();
};

// Releases the GIL within a LibraryCall. Once another thread exits, this one goes no further:
// Python would end it by unwinding its stack, which aborts in C++.
class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* state_;
};

// Whether another thread is ending the interpreter. This one must then not take the GIL.
bool IsAbandoned();
// Leaves the library, and sleeps until the process ends.
[[noreturn]] void Park();

// For a callback, which may outlast the wait at exit.
template <class... Arguments>
nanobind::object CallPython(const nanobind::handle& function, Arguments&&... arguments) {
  try {
    return function(std::forward<Arguments>(arguments)...);
  } catch (const abi::__forced_unwind&) {
    Park();
  }
}

// The C++ API catches whatever a callback throws, so a KeyboardInterrupt or the like waits here
// until that returns.
void Interrupt(std::exception_ptr exception);
void RaiseInterruption();
// Whether no more callbacks may run on this thread, because it is interrupted or abandoned.
bool IsInterrupted();
// Runs Python's signal handlers first. It is called without the GIL.
bool ShouldCancel();

void BindInterpreter(nanobind::module_& module);

}  // namespace tenon
