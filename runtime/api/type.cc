#include "runtime/api/conversions.h"

namespace tenon {

static_assert(static_cast<int>(Type::Kind::kMapSequence) ==
              static_cast<int>(core::Kind::kMapSequence));

std::string ToString(const Type& type) {
  return *Guard([&]() -> core::StatusOr<std::string> { return core::ToString(ToCore(type)); });
}

Type FromCore(const core::Type& type) {
  if (type.kind == core::Kind::kNever) return {};
  Type outer{static_cast<Type::Kind>(type.kind), type.optional, type.dtype, {}, type.key};
  if (!type.shape) return outer;
  outer.shape.emplace();
  for (const auto& [size, name] : *type.shape)
    outer.shape->push_back(size >= 0 ? Extent(size) : name == "?" ? Extent() : Extent(name));
  return outer;
}

core::Type ToCore(const Type& type) {
  const auto kind = std::clamp(type.kind, Type::Kind::kUnknown, Type::Kind::kMapSequence);
  core::Type inner{
      static_cast<core::Kind>(kind), type.optional, ToCore(type.dtype), {}, ToCore(type.key)};
  if (!type.shape) return inner;
  inner.shape.emplace();
  for (const Extent& extent : *type.shape) inner.shape->push_back({extent.size, extent.name});
  return inner;
}

}  // namespace tenon
