// The operators that an application defines.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graph/ir/graph.h"
#include "runtime/api/conversions.h"

namespace tenon {

class Operators {
 public:
  core::Status Add(std::string_view domain, std::string_view type, ShapeRule rule, Kernel kernel);

  bool empty() const { return definitions_.empty(); }
  // Null leaves the operator to tenon.
  std::shared_ptr<const core::Definition> Define(const core::Op& op) const;
  // The operator of that name, at the version that `opset_of` gives for its domain, if not 0.
  core::Op Make(std::string_view name, core::Attributes attributes,
                absl::FunctionRef<int(std::string_view)> opset_of) const;
  std::vector<OperatorInfo> List() const;
  // Each once, and without the default domain.
  std::vector<std::string> Domains() const;

 private:
  struct Definition;
  std::shared_ptr<const Definition> Find(std::string_view name) const;

  std::vector<std::shared_ptr<const Definition>> definitions_;
};

}  // namespace tenon
