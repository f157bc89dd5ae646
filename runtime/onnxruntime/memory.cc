#include "runtime/onnxruntime/memory.h"

#include <cstdlib>
#include <vector>

// It only has to exist: tenon plans its memory itself.
struct OrtArenaCfg {};

namespace tenon::ort {
namespace {

constexpr std::string_view kCpu = "Cpu";
constexpr size_t kAlignment = 64;

void* AllocateAligned(OrtAllocator*, size_t bytes) {
  void* block = nullptr;
  return bytes > 0 && posix_memalign(&block, kAlignment, bytes) == 0 ? block : nullptr;
}

// Programs call the members of an OrtAllocator directly.
struct HeapAllocator : OrtAllocator {
  constexpr explicit HeapAllocator(const OrtMemoryInfo& memory) noexcept
      : OrtAllocator{}, info(memory) {
    version = ORT_API_VERSION;
    Alloc = Reserve = AllocateAligned;
    Free = [](OrtAllocator*, void* block) { std::free(block); };
    Info = [](const OrtAllocator* self) { return &static_cast<const HeapAllocator*>(self)->info; };
    GetStats = [](const OrtAllocator*, OrtKeyValuePairs**) noexcept {
      return NotImplemented("GetStats");
    };
  }

  OrtMemoryInfo info;
};

constinit HeapAllocator default_allocator(kCpuMemory);

void RequireCpu(bool is_cpu, std::string_view name) {
  if (!is_cpu) Fail(ORT_NOT_IMPLEMENTED, "tenon has only the CPU's memory, and not '", name, "'");
}

void RequireNoLimit(size_t max_bytes) {
  if (max_bytes != 0 && max_bytes != SIZE_MAX)
    Fail(ORT_NOT_IMPLEMENTED, "tenon cannot limit its memory to ", max_bytes, " bytes");
}

void DefineMemoryInfo(OrtApi& api) {
  SLOT(CreateCpuMemoryInfo) = [](OrtAllocatorType allocator, OrtMemType memory,
                                 OrtMemoryInfo*& out) {
    out = new OrtMemoryInfo{allocator, memory};
  };
  SLOT(CreateMemoryInfo) = [](std::string_view name, OrtAllocatorType allocator, int id,
                              OrtMemType memory, OrtMemoryInfo*& out) {
    RequireCpu(name == kCpu, name);
    out = new OrtMemoryInfo{allocator, memory, id};
  };
  SLOT(CreateMemoryInfo_V2) = [](std::string_view name, OrtMemoryInfoDeviceType device, uint32_t,
                                 int32_t id, OrtDeviceMemoryType, size_t alignment,
                                 OrtAllocatorType allocator, OrtMemoryInfo*& out) {
    RequireCpu(device == OrtMemoryInfoDeviceType_CPU, name);
    if (alignment > kAlignment)
      Fail(ORT_NOT_IMPLEMENTED, "tenon aligns to ", kAlignment, " bytes, and not to ", alignment);
    out = new OrtMemoryInfo{allocator, OrtMemTypeDefault, id};
  };
  api.ReleaseMemoryInfo = Delete;

  SLOT(CompareMemoryInfo) = [](const OrtMemoryInfo& a, const OrtMemoryInfo& b, int& out) {
    out = a == b ? 0 : -1;
  };
  SLOT(MemoryInfoGetName) = [](const OrtMemoryInfo&, const char*& out) { out = kCpu.data(); };
  SLOT(MemoryInfoGetId) = [](const OrtMemoryInfo& info, int& out) { out = info.id; };
  SLOT(MemoryInfoGetMemType) = [](const OrtMemoryInfo& info, OrtMemType& out) {
    out = info.memory_type;
  };
  SLOT(MemoryInfoGetType) = [](const OrtMemoryInfo& info, OrtAllocatorType& out) {
    out = info.allocator_type;
  };
  api.MemoryInfoGetDeviceType = [](const OrtMemoryInfo*, OrtMemoryInfoDeviceType* out) {
    if (out) *out = OrtMemoryInfoDeviceType_CPU;
  };
  api.MemoryInfoGetDeviceMemType = [](const OrtMemoryInfo*) noexcept {
    return OrtDeviceMemoryType_DEFAULT;
  };
  api.MemoryInfoGetVendorId = [](const OrtMemoryInfo*) noexcept { return uint32_t{0}; };
}

void DefineAllocators(OrtApi& api) {
  SLOT(GetAllocatorWithDefaultOptions) = [](OrtAllocator*& out) { out = &default_allocator; };
  SLOT(GetSharedAllocator) = [](OrtEnv&, const OrtMemoryInfo&, OrtAllocator*& out) {
    out = &default_allocator;
  };
  SLOT(CreateAllocator) = [](const OrtSession*, const OrtMemoryInfo& info, OrtAllocator*& out) {
    out = new HeapAllocator(info);
  };
  api.ReleaseAllocator = [](OrtAllocator* allocator) {
    if (allocator != &default_allocator) delete static_cast<HeapAllocator*>(allocator);
  };

  SLOT(AllocatorAlloc) = [](OrtAllocator& allocator, size_t bytes, void*& out) {
    out = bytes > 0 ? AllocateBytes(allocator, bytes) : nullptr;
  };
  SLOT(AllocatorFree) = [](OrtAllocator& allocator, void* block) {
    allocator.Free(&allocator, block);
  };
  SLOT(AllocatorGetInfo) = [](const OrtAllocator& allocator, const OrtMemoryInfo*& out) {
    out = allocator.Info(&allocator);
  };
}

void DefineArenas(OrtApi& api) {
  SLOT(CreateArenaCfg) = [](size_t max_bytes, int, int, int, OrtArenaCfg*& out) {
    RequireNoLimit(max_bytes);
    out = new OrtArenaCfg;
  };
  SLOT(CreateArenaCfgV2) = [](const char* const* keys, const size_t* values, size_t count,
                              OrtArenaCfg*& out) {
    const std::span sizes = ArrayOf(values, count, "values");
    for (size_t i = 0; const char* key : ArrayOf(keys, count, "keys")) {
      Require(key, "key ", i, " is null");
      if (key == std::string_view("max_mem")) RequireNoLimit(sizes[i]);
      ++i;
    }
    out = new OrtArenaCfg;
  };
  api.ReleaseArenaCfg = Delete;
  ACCEPT(CreateAndRegisterAllocator);
  ACCEPT(UnregisterAllocator);
}

}  // namespace

OrtAllocator& DefaultAllocator() { return default_allocator; }

void* AllocateBytes(OrtAllocator& allocator, size_t bytes) {
  void* block = allocator.Alloc(&allocator, std::max<size_t>(bytes, 1));
  if (!block) Fail(ORT_FAIL, "the allocator has no memory for ", bytes, " bytes");
  return block;
}

char* CopyString(OrtAllocator& allocator, std::string_view text) {
  char* copy = static_cast<char*>(AllocateBytes(allocator, text.size() + 1));
  *std::copy(text.begin(), text.end(), copy) = '\0';
  return copy;
}

char** CopyStrings(OrtAllocator& allocator, std::span<const std::string_view> texts) {
  if (texts.empty()) return nullptr;
  Allocation<char*> array = Allocate<char*>(allocator, texts.size());
  std::vector<Allocation<char>> copies;
  copies.reserve(texts.size());
  for (const std::string_view text : texts)
    copies.emplace_back(CopyString(allocator, text), Deallocate(allocator));
  for (size_t i = 0; i < copies.size(); ++i) array[i] = copies[i].release();
  return array.release();
}

void DefineMemory(OrtApi& api) {
  DefineMemoryInfo(api);
  DefineAllocators(api);
  DefineArenas(api);
}

}  // namespace tenon::ort
