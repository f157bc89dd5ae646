// Allocators, and the description of a kind of memory. There is only the CPU's.
#pragma once

#include <memory>

#include "runtime/onnxruntime/boundary.h"

struct OrtMemoryInfo {
  OrtAllocatorType allocator_type = OrtDeviceAllocator;
  OrtMemType memory_type = OrtMemTypeDefault;
  int id = 0;

  friend bool operator==(const OrtMemoryInfo&, const OrtMemoryInfo&) = default;
};

namespace tenon::ort {

inline constexpr OrtMemoryInfo kCpuMemory;

OrtAllocator& DefaultAllocator();

// Keeps the function apart, since a program may release an allocator before its tensors.
struct Deallocate {
  explicit Deallocate(OrtAllocator& from) : allocator(&from), free(from.Free) {}
  void operator()(void* block) const { free(allocator, block); }

  OrtAllocator* allocator;
  decltype(OrtAllocator::Free) free;
};

// Memory from an allocator, until release() hands it to the caller.
template <class T>
using Allocation = std::unique_ptr<T[], Deallocate>;

// Never null, even for no bytes.
void* AllocateBytes(OrtAllocator& allocator, size_t bytes);

template <class T>
Allocation<T> Allocate(OrtAllocator& allocator, size_t count) {
  return {static_cast<T*>(AllocateBytes(allocator, count * sizeof(T))), Deallocate(allocator)};
}

// These are for the caller to free. The array is null if it is empty.
char* CopyString(OrtAllocator& allocator, std::string_view text);
char** CopyStrings(OrtAllocator& allocator, std::span<const std::string_view> texts);

}  // namespace tenon::ort
