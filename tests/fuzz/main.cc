// libFuzzer's entry points. TENON_FUZZ_TARGET names the target.
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <new>

#include "tests/fuzz/mutation.h"
#include "tests/fuzz/targets.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace tenon::core::test {
namespace {

struct Target {
  std::string_view name;
  Status (*run)(std::string_view);
  bool takes_models;
};

constexpr Target kTargets[] = {{"optimize", FuzzOptimize, true},
                               {"run", FuzzRun, true},
                               {"data", FuzzData, false},
                               {"arguments", FuzzArguments, false}};

const Target& ChosenTarget() {
  const char* name = std::getenv("TENON_FUZZ_TARGET");
  for (const Target& target : kTargets) {
    if (name && target.name == name) return target;
  }
  std::cerr << "TENON_FUZZ_TARGET must be optimize, run, data or arguments\n";
  std::_Exit(2);
}

std::string_view View(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

size_t Store(const std::string& bytes, uint8_t* data, size_t max_size) {
  return bytes.size() <= max_size ? bytes.copy(reinterpret_cast<char*>(data), max_size) : 0;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const Status status = ChosenTarget().run(View(data, size));
  if (status.ok()) return 0;
  std::cerr << "ERROR: " << status.message() << '\n';
  std::abort();
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  // Now and then the bytes themselves change, which tries the reader.
  const bool by_structure = ChosenTarget().takes_models && seed % 16 != 0;
  const size_t stored =
      by_structure ? Store(MutateModel(View(data, size), seed), data, max_size) : 0;
  return stored > 0 ? stored : LLVMFuzzerMutate(data, size, max_size);
}

extern "C" size_t LLVMFuzzerCustomCrossOver(const uint8_t* a, size_t a_size, const uint8_t* b,
                                            size_t b_size, uint8_t* data, size_t max_size,
                                            unsigned seed) {
  const std::string_view first = View(a, a_size);
  const std::string_view second = View(b, b_size);
  return Store(ChosenTarget().takes_models ? JoinModels(first, second, seed)
                                           : absl::StrCat(first, "\n", second),
               data, max_size);
}

}  // namespace tenon::core::test

// AddressSanitizer's own operator ends the process when it has no memory. tenon must get the
// exception that it gets in use.
void* operator new(size_t size) {
  void* block = std::malloc(size);
  if (!block) throw std::bad_alloc();
  return block;
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { std::free(block); }
