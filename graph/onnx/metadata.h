// What a model and its parts say of themselves, for people.
#pragma once

#include <map>
#include <string>

#include "graph/ir/graph.h"

namespace tenon::core {

Metadata ReadMetadata(const Model& model);
std::map<std::string, std::string> ReadMetadata(const Node& node);

// These give the `extras` of a node.

// Its own, with one more entry of metadata.
std::string WithMetadata(const Node& node, std::string_view key, std::string_view value);
// Its own, with the doc string and the metadata of `source` where it has none.
std::string WithInheritedMetadata(const Node& node, const Node& source);

// The `extras` of a graph that has just a name, as every graph must.
std::string GraphNamed(std::string_view name);

}  // namespace tenon::core
