#include "runtime/python/interpreter.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

namespace tenon {
namespace {

namespace nb = nanobind;

// A run ends at its next node, but loading a model cannot be cancelled.
constexpr std::chrono::seconds kPatienceAtExit{1};

std::atomic<int> threads_inside;
std::atomic<bool> is_exiting;
thread_local int call_depth = 0;
thread_local bool leads_exit = false;
thread_local std::exception_ptr interruption;

// In a forked child.
void ForgetOtherThreads() {
  threads_inside = call_depth > 0 ? 1 : 0;
  nb::set_leak_warnings(false);
}

// Waits for their runs to end, since Python is about to free memory that a run may be bound to.
void AbandonOtherThreads() {
  // What they hold is never freed, and that is no fault.
  nb::set_leak_warnings(false);
  leads_exit = true;
  is_exiting = true;
  const nb::gil_scoped_release released;
  const auto deadline = std::chrono::steady_clock::now() + kPatienceAtExit;
  while (threads_inside > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

LibraryCall::LibraryCall() {
  if (call_depth++ == 0) ++threads_inside;
}

LibraryCall::~LibraryCall() {
  if (--call_depth == 0) --threads_inside;
}

ReleasedGil::ReleasedGil() : state_(PyEval_SaveThread()) {
  if (IsAbandoned()) Park();
}

ReleasedGil::~ReleasedGil() {
  if (IsAbandoned()) Park();
  PyEval_RestoreThread(state_);
}

bool IsAbandoned() { return is_exiting && !leads_exit; }

void Park() {
  if (call_depth > 0) --threads_inside;
  while (true) pause();
}

void Interrupt(std::exception_ptr exception) { interruption = std::move(exception); }

void RaiseInterruption() {
  if (interruption) std::rethrow_exception(std::exchange(interruption, nullptr));
}

bool IsInterrupted() { return interruption != nullptr || IsAbandoned(); }

bool ShouldCancel() {
  // Handlers run only on the main thread, so the others need not wait for the GIL.
  if (!IsInterrupted() && syscall(SYS_gettid) == getpid()) {
    const nb::gil_scoped_acquire acquired;
    if (PyErr_CheckSignals() != 0) Interrupt(std::make_exception_ptr(nb::python_error()));
  }
  return IsInterrupted();
}

void BindInterpreter(nb::module_& module) {
  pthread_atfork(nullptr, nullptr, ForgetOtherThreads);
  module.def("abandon_other_threads", AbandonOtherThreads);
}

}  // namespace tenon
