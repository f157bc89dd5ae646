#include "graph/onnx/interface.h"

#include "runtime/api/conversions.h"

namespace tenon {

Result<Interface> ReadInterface(const Source& source) {
  return Guard([&]() -> core::StatusOr<Interface> {
    ASSIGN_OR_RETURN(const core::Interface declared,
                     Access::FormOf(source) == Access::Form::kFile
                         ? core::ReadInterface(Access::PathOf(source))
                         : core::ParseInterface(Access::ContentOf(source)));
    Interface interface;
    for (size_t i = 0; const core::Declaration& input : declared.inputs)
      interface.inputs.push_back({input.name, FromCore(input.type), declared.has_default[i++]});
    for (const core::Declaration& output : declared.outputs)
      interface.outputs.push_back({output.name, FromCore(output.type)});
    return interface;
  });
}

}  // namespace tenon
